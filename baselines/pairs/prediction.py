"""Answers to OVT from a trained model: for arrays, for two image files, or for a whole split."""

from functools import partial

import numpy as np
import torch

from baselines.catalog import MODELS, OVT
from baselines.course import in_chunks
from baselines.pairs.images import check_has_images, read_image, read_pairs
from baselines.trained import Trained, check_not_input
from leaderboard.ovt.submission import write_submission
from ovt.dataset import Split
from ovt.graph import Graph
from ovt.recipe import pair_id
from ovt.running.threads import threaded_map
from ovt.scene import FRAME
from ovt.sheet import write_pair
from sgbase.console import progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath

_BATCH = 16  # pairs. Larger batches are no faster on a CPU


class Predictor(Trained):
    """A trained model of OVT: a run's folder, its weights file, or the name of a model whose weights ship."""

    def __init__(self, run: StrPath = "state-reader", device: str = "auto") -> None:
        super().__init__(run, device)
        self.expect(*(name for name, entry in MODELS.items() if entry.benchmark == OVT))

    def __call__(self, images: np.ndarray | torch.Tensor) -> list[Graph]:
        """Each pair's graph. `images` is uint8, (pairs, 2, 240, 320, 3): before, then after."""
        pixels = images if isinstance(images, torch.Tensor) else torch.from_numpy(np.array(images))
        if pixels.dtype != torch.uint8 or pixels.shape[1:] != (2, FRAME[1], FRAME[0], 3):
            raise UserError(f"images must be uint8, (pairs, 2, 240, 320, 3), not {pixels.dtype}, {tuple(pixels.shape)}")
        graphs = []
        for start in range(0, len(pixels), _BATCH):
            inputs = self.model.prepare(pixels[start : start + _BATCH].cpu()).to(self.device)
            with self.inferring():
                graphs += self.model.answer(inputs)
        return graphs


def predict_pairs(
    predictor: Predictor, data: StrPath | None, out: StrPath, split: str, method: str | None
) -> dict[str, Graph]:
    """Answer a split from its images alone, and write a submission."""
    pairs = Split(data, split)
    check_has_images(pairs)
    if pairs.has_labels:
        pairs[-1]  # an unfinished split is an error that says so
    answers: dict[str, Graph] = {}
    with progress_bar("Predicting", len(pairs)) as advance:
        chunks = in_chunks(range(len(pairs)), 4 * _BATCH)
        for indices, images in zip(chunks, threaded_map(partial(read_pairs, pairs), chunks, 1), strict=True):
            graphs = predictor(images)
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
        check_not_input(out, before, after, predictor.path)
        write_pair(out, images, graph, predictor.method)
    return graph
