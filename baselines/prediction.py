"""Answers from a trained model: for arrays, for two image files, or for a whole split."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from baselines import checkpoints
from baselines.catalog import MODELS, find_model
from baselines.checkpoints import CHECKPOINT, WEIGHTS
from baselines.hardware import choose_device, choose_precision, keep_freed_memory
from baselines.images import check_has_images, read_image, read_pairs
from baselines.settings import checked
from leaderboard.ovt.submission import write_submission
from ovt.dataset import Split
from ovt.graph import Graph
from ovt.recipe import pair_id
from ovt.scene import FRAME
from ovt.sheet import write_pair
from sgbase import __version__
from sgbase.console import note, progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath

_BATCH = 16  # pairs. Larger batches are no faster on a CPU


class Predictor:
    """A trained model. `run` is a run's folder, its weights file, or the name of a model whose weights ship."""

    def __init__(self, run: StrPath = "state-reader", device: str = "auto") -> None:
        self.path = _weights_file(run)
        self.record, tensors = checkpoints.read(self.path)
        self._entry = find_model(self.record.model)
        settings = checked(self.record.settings, type(self._entry.recipes["small"]))
        if self.record.step < settings.steps:
            note(f"{self.path} is from an unfinished run: step {self.record.step:,} of {settings.steps:,}.")
        keep_freed_memory()
        self._device = choose_device(device)
        self._precision = choose_precision("float32" if settings.precision == "float32" else "auto", self._device)
        self._model = self._entry.build(settings)
        checkpoints.restore(self.path, tensors, self._model)
        self._model.to(self._device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, images: np.ndarray | torch.Tensor) -> list[Graph]:
        """Each pair's graph. `images` is uint8, (pairs, 2, 240, 320, 3): before, then after."""
        pixels = images if isinstance(images, torch.Tensor) else torch.from_numpy(np.array(images))
        if pixels.dtype != torch.uint8 or pixels.shape[1:] != (2, FRAME[1], FRAME[0], 3):
            raise UserError(f"images must be uint8, (pairs, 2, 240, 320, 3), not {pixels.dtype}, {tuple(pixels.shape)}")
        graphs = []
        for start in range(0, len(pixels), _BATCH):
            inputs = self._model.prepare(pixels[start : start + _BATCH].cpu()).to(self._device)
            with torch.autocast(self._device, torch.bfloat16, enabled=self._precision == "bfloat16"):
                outputs = self._model(inputs)
            graphs += self._model.decode({name: value.float().cpu() for name, value in outputs.items()})
        return graphs

    @property
    def method(self) -> str:
        return f"{self._entry.title} ({self.record.recipe})"

    @property
    def provenance(self) -> dict[str, Any]:
        record = self.record
        return {
            "model": record.model,
            "recipe": record.recipe,
            "settings": record.settings,
            "steps": record.step,
            "seed": record.seed,
            "data": record.data,
            "supervision": self._entry.supervision,
            "compute": record.compute,
            "prediction": {"device": self._device, "precision": self._precision, "version": __version__},
        }


def predict(
    run: StrPath,
    data: StrPath | None = None,
    out: StrPath = "preds.json",
    *,
    split: str = "test",
    device: str = "auto",
    method: str | None = None,
) -> dict[str, Graph]:
    """Answer a split from its images alone, and write a submission. Returns the graphs by scene id."""
    pairs = Split(data, split)
    check_has_images(pairs)
    if pairs.has_labels:
        pairs[-1]  # an unfinished split is an error that says so
    predictor = Predictor(run, device)
    _check_not_input(out, predictor.path)
    answers: dict[str, Graph] = {}
    with progress_bar("Predicting", len(pairs)) as advance:
        for start in range(0, len(pairs), 4 * _BATCH):
            indices = range(len(pairs))[start : start + 4 * _BATCH]
            graphs = predictor(read_pairs(pairs, indices))
            answers |= {pair_id(split, index): graph for index, graph in zip(indices, graphs, strict=True)}
            advance(len(indices))
    write_submission(out, answers, pairs, method or predictor.method, predictor.provenance)
    return answers


def explain(
    before: StrPath, after: StrPath, out: StrPath | None = None, *, run: StrPath = "state-reader", device: str = "auto"
) -> Graph:
    """The graph between two image files. With `out`, also draws it beside them, as a PNG."""
    images = np.stack([read_image(before), read_image(after)])
    predictor = Predictor(run, device)
    graph = predictor(images[None])[0]
    if out is not None:
        _check_not_input(out, before, after, predictor.path)
        write_pair(out, images, graph, predictor.method)
    return graph


def _weights_file(run: StrPath) -> Path:
    if run in MODELS and (shipped := MODELS[str(run)].weights):
        return shipped
    for path in (Path(run, WEIGHTS), Path(run, CHECKPOINT), Path(run)):
        if path.is_file():
            return path
    names = ", ".join(name for name, entry in MODELS.items() if entry.weights)
    raise UserError(f"{run} is neither a run's folder with weights in it, nor a model whose weights ship ({names})")


def _check_not_input(out: StrPath, *inputs: StrPath) -> None:
    if Path(out).exists() and any(map(Path(out).samefile, inputs)):
        raise UserError(f"--out {out} would overwrite one of the inputs")
