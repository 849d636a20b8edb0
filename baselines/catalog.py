"""The list of models. Reading it does not import torch."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from baselines.captioners import settings as captioners
from baselines.detector import settings as detector
from baselines.frequency import settings as frequency
from baselines.is_ggt import settings as is_ggt
from baselines.settings import BaseSettings, Settings, changed
from baselines.state_reader import settings as state_reader
from baselines.vtgen import settings as vtgen
from sgbase.console import note
from sgbase.errors import UserError
from sgbase.files import StrPath

if TYPE_CHECKING:
    from baselines.course import Course

OVT, MULTI_CHANGE, SCENE_GRAPHS = "OVT", "multi-change", "scene graphs"

_PAIRS = "baselines.pairs.course:PairCourse"


class Entry(NamedTuple):
    title: str
    summary: str
    benchmarks: tuple[str, ...]
    supervision: str  # "graph" if it learns from answers alone, "scene" if from labels that answers lack
    recipes: Mapping[str, BaseSettings]
    location: str  # of its class
    course: str  # and of its `Course`'s
    weights: Path | None = None  # that ship in the package
    takes_entities: bool = False  # in training

    def settings(self, recipe: str, changes: Mapping[str, object]) -> Any:
        if recipe not in self.recipes:
            raise UserError(f"{self.title} has no recipe {recipe!r}: choose {' or '.join(self.recipes)}")
        if "steps" in changes and not isinstance(self.recipes[recipe], Settings):
            note(f"{self.title} is counted, and takes no steps.")
            changes = {name: value for name, value in changes.items() if name != "steps"}
        return changed(self.recipes[recipe], changes)

    def open_course(self, data: StrPath | None, settings: BaseSettings, entities: StrPath | None = None) -> "Course":
        if entities is not None and not self.takes_entities:
            raise UserError(f"{self.title} does not train on a detector's entities. Leave out --entities")
        return resolve_name(self.course)(data, settings, *([entities] if self.takes_entities else []))

    def build(self, settings: BaseSettings, shape: Mapping[str, Any] | None = None) -> Any:
        return resolve_name(self.location)(settings, **shape or {})


def _captioner(title: str, summary: str, recipes: Mapping[str, BaseSettings], location: str) -> Entry:
    return Entry(title, summary, (OVT, MULTI_CHANGE), "graph", recipes, f"baselines.captioners.{location}", _PAIRS)


MODELS = {
    "vtgen": Entry(
        "VTGen",
        "The OVT paper's model: change queries attend to both images",
        (OVT, MULTI_CHANGE),
        "graph",
        vtgen.RECIPES,
        "baselines.vtgen.model:VTGen",
        _PAIRS,
    ),
    "state-reader": Entry(
        "State reader",
        "Reads each scene's objects, and applies the ordering rules",
        (OVT,),
        "scene",
        state_reader.RECIPES,
        "baselines.state_reader.model:StateReader",
        "baselines.pairs.course:OVTCourse",
        Path(state_reader.__file__).with_name("weights.safetensors"),
    ),
    "duda": _captioner("DUDA", "Attends to each image by their difference", captioners.DUDA, "duda:DUDA"),
    "mccformers-d": _captioner(
        "MCCFormers-D", "Each image attends to the other", captioners.MCCFORMERS, "mccformers:MCCFormersD"
    ),
    "mccformers-s": _captioner(
        "MCCFormers-S", "Both images attend as one sequence", captioners.MCCFORMERS, "mccformers:MCCFormersS"
    ),
    "trancenet": _captioner(
        "TranceNet", "A ResNet on the stacked pair, and a GRU", captioners.TRANCENET, "trancenet:TranceNet"
    ),
    "m-vam": _captioner("M-VAM", "Matches patches across the views", captioners.M_VAM, "m_vam:MVAM"),
    "is-ggt": Entry(
        "IS-GGT",
        "Samples a graph's edges entity by entity, then names them",
        (SCENE_GRAPHS,),
        "graph",
        is_ggt.RECIPES,
        "baselines.is_ggt.model:ISGGT",
        "baselines.is_ggt.course:ISGGTCourse",
        Path(is_ggt.__file__).with_name("weights.safetensors"),
        takes_entities=True,
    ),
    "frequency": Entry(
        "Frequency prior",
        "Counts each pair of classes' predicates",
        (SCENE_GRAPHS,),
        "graph",
        frequency.RECIPES,
        "baselines.frequency.model:FrequencyPrior",
        "baselines.scene_graphs.course:RelationCourse",
    ),
    "detector": Entry(
        "Faster R-CNN",
        "Finds the entities that the other two relate",
        (SCENE_GRAPHS,),
        "graph",
        detector.RECIPES,
        "baselines.detector.model:Detector",
        "baselines.detector.course:DetectorCourse",
    ),
}


def find_model(name: str) -> Entry:
    if name not in MODELS:
        raise UserError(f"unknown model {name!r}: choose one of {', '.join(MODELS)}")
    return MODELS[name]
