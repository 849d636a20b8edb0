"""An OVT dataset's train split, for the trainer."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric

from baselines.course import Batches, Course, in_chunks
from baselines.hardware import reading_processes
from baselines.model import INPUTS
from baselines.pairs.examples import Examples
from baselines.pairs.images import check_has_images
from baselines.pairs.model import PairLearner, PairModel
from baselines.settings import BaseSettings
from leaderboard.ovt.metrics import Counts, count_scene, percentages
from ovt.dataset import Split
from ovt.presets import preset_name
from sgbase.files import StrPath

_EPOCHS_TO_CACHE = 2  # a shorter run would spend more on writing a cache than it saves
_VALIDATION_BATCH = 32


class PairCourse(Course):
    def __init__(self, data: StrPath | None, settings: BaseSettings) -> None:
        self.settings, self.shape = settings, {}
        self._split = Split(data, "train")
        check_has_images(self._split)
        self._fingerprint = self._split.fingerprint()
        self._held_out = range(min(settings.held_out, len(self._split) // 10))

    @property
    def training(self) -> range:
        return range(len(self._held_out), len(self._split))[: self.settings.examples or None]

    def describe(self) -> dict[str, Any]:
        return {
            "preset": preset_name(self._fingerprint),
            "fingerprint": self._fingerprint,
            "pairs": len(self.training),
            "held_out": len(self._held_out),
            "size": list(self._split.manifest.size),
            "engine": msgspec.to_builtins(self._split.manifest.engine),
        }

    def prepare(self, learner: PairLearner, fabric: Fabric, visits: int) -> None:
        self._examples = Examples(learner, self._split, self.training.stop)
        if fabric.is_global_zero and visits >= _EPOCHS_TO_CACHE * len(self.training):
            self._examples.fill_cache(reading_processes(fabric))
        fabric.barrier()
        self._examples.use_cache()

    def batches(self, lists: Iterable[Sequence[int]], workers: int) -> Batches:
        return self._examples.batches(lists, workers)

    def validate(self, learner: PairModel, fabric: Fabric) -> dict[str, float]:
        total = np.zeros(len(Counts._fields), np.int64)
        chunks = in_chunks(self._held_out[fabric.global_rank :: fabric.world_size], _VALIDATION_BATCH)
        for indices, batch in zip(chunks, self.batches(chunks, 0), strict=True):
            for index, graph in zip(indices, learner.answer(batch[INPUTS].to(fabric.device)), strict=True):
                total += count_scene(self._split[index].graph, graph)
        summed = fabric.strategy.all_reduce(torch.from_numpy(total).to(fabric.device), reduce_op="sum")
        return percentages(summed.cpu().numpy()[None])

    def headline(self, metrics: dict[str, float]) -> str:
        scenes, changes = metrics["scene_accuracy"], metrics["unordered_accuracy"]
        return f"{scenes:.1f}% of held-out scenes and {changes:.1f}% of changes are right"
