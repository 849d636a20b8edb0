"""A train split of image pairs, for the trainer."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric

from baselines.course import Batches, Course
from baselines.hardware import reading_processes
from baselines.model import INPUTS
from baselines.pairs.examples import Examples
from baselines.pairs.images import check_has_images
from baselines.pairs.model import PairLearner, PairModel
from baselines.settings import BaseSettings
from ovt.dataset import AnySplit, Split, open_split
from ovt.presets import preset_name
from sgbase.files import StrPath
from sgbase.threads import in_chunks

_EPOCHS_TO_CACHE = 2  # a shorter run would spend more on writing a cache than it saves


class PairCourse(Course):
    def __init__(self, data: StrPath | None, settings: BaseSettings) -> None:
        self._split = self._open(data)
        self.settings, dataset = settings, self._split.manifest.dataset
        self.shape = {} if isinstance(self._split, Split) else {"dataset": dataset}
        check_has_images(self._split)
        self._fingerprint = self._split.fingerprint()
        self._held_out = range(min(settings.held_out, len(self._split) // 10))

    def _open(self, data: StrPath | None) -> AnySplit:
        return open_split(data, "train")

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
        total = np.zeros(learner.task.counts, np.int64)
        chunks = in_chunks(self._held_out[fabric.global_rank :: fabric.world_size], learner.batch)
        for indices, batch in zip(chunks, self.batches(chunks, 0), strict=True):
            for index, answer in zip(indices, learner.answer(batch[INPUTS].to(fabric.device)), strict=True):
                total += learner.task.count(self._split[index], answer)
        summed = fabric.strategy.all_reduce(torch.from_numpy(total).to(fabric.device), reduce_op="sum")
        return learner.task.percentages(summed.cpu().numpy()[None])

    def headline(self, metrics: dict[str, float]) -> str:
        scenes, changes = metrics["scene_accuracy"], metrics.get("unordered_accuracy", metrics.get("change_accuracy"))
        return f"{scenes:.1f}% of held-out scenes and {changes:.1f}% of changes are right"


class OVTCourse(PairCourse):
    def _open(self, data: StrPath | None) -> Split:
        return Split(data, "train")
