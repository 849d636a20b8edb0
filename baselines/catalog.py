"""The list of models. Reading it does not import torch."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from baselines.settings import Settings
from baselines.state_reader import settings as state_reader
from baselines.vtgen import settings as vtgen
from sgbase.errors import UserError

if TYPE_CHECKING:
    from baselines.model import Model


class Entry(NamedTuple):
    title: str
    summary: str
    supervision: str  # "graph" if it learns from answers alone, "scene" if from every object's labels
    recipes: Mapping[str, Settings]
    location: str  # of its class
    weights: Path | None = None  # that ship in the package

    def build(self, settings: Settings) -> "Model":
        return resolve_name(self.location)(settings)


MODELS = {
    "vtgen": Entry(
        "VTGen",
        "The OVT paper's model: change queries attend to both images",
        "graph",
        vtgen.RECIPES,
        "baselines.vtgen.model:VTGen",
    ),
    "state-reader": Entry(
        "State reader",
        "Reads each scene's objects, and applies the ordering rules",
        "scene",
        state_reader.RECIPES,
        "baselines.state_reader.model:StateReader",
        Path(state_reader.__file__).with_name("weights.safetensors"),
    ),
}


def find_model(name: str) -> Entry:
    if name not in MODELS:
        raise UserError(f"unknown model {name!r}: choose one of {', '.join(MODELS)}")
    return MODELS[name]
