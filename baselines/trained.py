"""A run's model, loaded to predict."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch

from baselines import checkpoints
from baselines.catalog import MODELS, find_model
from baselines.checkpoints import CHECKPOINT, WEIGHTS
from baselines.hardware import autocast, choose_device, choose_precision, keep_freed_memory
from baselines.settings import changed, checked
from sgbase import __version__
from sgbase.console import note
from sgbase.errors import UserError
from sgbase.files import StrPath


class Trained:
    """`run` is a run's folder, its weights file, or the name of a model whose weights ship.

    `settings` may change those of the run's settings that act only when predicting.
    """

    def __init__(self, run: StrPath, device: str = "auto", settings: Mapping[str, object] | None = None) -> None:
        self.path = weights_file(run)
        self.record, tensors = checkpoints.read(self.path)
        self.entry = find_model(self.record.model)
        stored = checked(self.record.settings, type(self.entry.recipes["small"]))
        if fixed := sorted(set(settings or ()) - set(stored.LATE)):
            raise UserError(f"{fixed[0]} cannot be set after training. These can: {', '.join(stored.LATE) or 'none'}")
        self.settings: Any = changed(stored, settings or {})
        if self.record.step < (steps := getattr(stored, "steps", 0)):
            note(f"{self.path} is from an unfinished run: step {self.record.step:,} of {steps:,}.")
        keep_freed_memory()
        try:
            self.model = self.entry.build(self.settings, self.record.shape)
        except TypeError as error:
            raise UserError(f"{self.path} does not describe a model of its kind ({error})") from error
        checkpoints.restore(self.path, tensors, self.model)
        self.move_to(torch.device(choose_device(device)))

    def move_to(self, device: torch.device) -> None:
        self.device = device
        self.precision = choose_precision("float32" if self.settings.precision == "float32" else "auto", device.type)
        self.model.to(device, memory_format=torch.channels_last).eval()

    def expect(self, *models: str) -> None:
        if self.record.model not in models:
            raise UserError(f"{self.path} holds {self.record.model}, and this needs {' or '.join(models)}")

    @contextmanager
    def inferring(self) -> Iterator[None]:
        with torch.inference_mode(), autocast(self.device, self.precision):
            yield

    @property
    def method(self) -> str:
        return f"{self.entry.title} ({self.record.recipe}{', blind' * getattr(self.settings, 'blind', False)})"

    @property
    def provenance(self) -> dict[str, Any]:
        record = self.record
        return {
            "model": record.model,
            "recipe": record.recipe,
            "settings": msgspec.structs.asdict(self.settings),
            "steps": record.step,
            "seed": record.seed,
            "data": record.data,
            "supervision": self.entry.supervision,
            "compute": record.compute,
            "prediction": {"device": self.device.type, "precision": self.precision, "version": __version__},
        }


def weights_file(run: StrPath) -> Path:
    if run in MODELS and (shipped := MODELS[str(run)].weights):
        return shipped
    for path in (Path(run, WEIGHTS), Path(run, CHECKPOINT), Path(run)):
        if path.is_file():
            return path
    names = ", ".join(name for name, entry in MODELS.items() if entry.weights)
    raise UserError(f"{run} is neither a run's folder with weights in it, nor a model whose weights ship ({names})")


def check_not_input(out: StrPath, *inputs: StrPath) -> None:
    if Path(out).exists() and any(map(Path(out).samefile, inputs)):
        raise UserError(f"--out {out} would overwrite one of the inputs")
