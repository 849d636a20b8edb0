"""Answers to image pairs from a trained model: for arrays, for two image files, or for a whole split."""

from functools import partial

import numpy as np
import torch

from baselines.catalog import MODELS, OVT
from baselines.pairs.images import check_has_images, read_image, read_pairs
from baselines.pairs.tasks import Answer
from baselines.trained import Trained, check_not_input
from ovt.dataset import MultiChangeSplit, Split
from ovt.recipe import pair_id
from ovt.sentence import parse_sentence
from ovt.sheet import write_pair
from sgbase.console import progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.threads import in_chunks, threaded_map

_CHUNK = 64  # pairs read at once


class Predictor(Trained):
    """A trained model of image pairs: a run's folder, its weights file, or the name of a model whose weights ship."""

    def __init__(self, run: StrPath = "state-reader", device: str = "auto") -> None:
        super().__init__(run, device)
        self.expect(*(name for name, entry in MODELS.items() if OVT in entry.benchmarks))

    def __call__(self, images: np.ndarray | torch.Tensor) -> list[Answer]:
        """Each pair's graph or text. `images` is uint8, (pairs, 2, height, width, 3): before, then after."""
        pixels = images if isinstance(images, torch.Tensor) else torch.from_numpy(np.array(images))
        width, height = self.model.task.recipe.FRAME
        if pixels.dtype != torch.uint8 or pixels.shape[1:] != (2, height, width, 3):
            raise UserError(
                f"images must be uint8, (pairs, 2, {height}, {width}, 3), not {pixels.dtype}, {tuple(pixels.shape)}"
            )
        answers = []
        for start in range(0, len(pixels), self.model.batch):
            inputs = self.model.prepare(pixels[start : start + self.model.batch].cpu()).to(self.device)
            with self.inferring():
                answers += self.model.answer(inputs)
        return answers


def predict_pairs(
    predictor: Predictor, data: StrPath | None, out: StrPath, split: str, method: str | None
) -> dict[str, Answer]:
    """Answer a split from its images alone, and write a submission."""
    task = predictor.model.task
    pairs = (Split if task.recipe is Split.RECIPE else MultiChangeSplit)(data, split)
    check_has_images(pairs)
    if pairs.has_labels:
        pairs[-1]  # an unfinished split is an error that says so
    answers: dict[str, Answer] = {}
    with progress_bar("Predicting", len(pairs)) as advance:
        chunks = in_chunks(range(len(pairs)), _CHUNK)
        for indices, images in zip(chunks, threaded_map(partial(read_pairs, pairs), chunks, 1), strict=True):
            answers |= {pair_id(split, index): own for index, own in zip(indices, predictor(images), strict=True)}
            advance(len(indices))
    task.write(out, answers, pairs, method or predictor.method, predictor.provenance)
    return answers


def explain(
    before: StrPath, after: StrPath, out: StrPath | None = None, *, run: StrPath = "state-reader", device: str = "auto"
) -> Answer:
    """The graph between two image files, or their caption. With `out`, also draws it beside them, as a PNG."""
    predictor = Predictor(run, device)
    images = np.stack([read_image(path, predictor.model.task.recipe.FRAME) for path in (before, after)])
    (answer,) = predictor(images[None])
    if isinstance(answer, str):
        answer = parse_sentence(answer) or answer
    if out is not None:
        check_not_input(out, before, after, predictor.path)
        write_pair(out, images, answer, predictor.method)
    return answer
