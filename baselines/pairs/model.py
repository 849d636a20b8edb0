"""A model of image pairs."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from torch import Tensor

from baselines.model import Learner
from baselines.pairs.tasks import TASKS, Answer
from sgbase.errors import UserError


class PairLearner(Learner, ABC):
    """Pictures go through `prepare`, `forward` and `loss`. The first axis always counts pairs."""

    def __init__(self, dataset: str = "ovt") -> None:
        super().__init__()
        if dataset not in TASKS:
            raise UserError(f"unknown dataset {dataset!r}: this release has {' and '.join(TASKS)}")
        self.task = TASKS[dataset]

    @property
    @abstractmethod
    def cache_key(self) -> str:
        """Names all that decides the results of `prepare` and `targets`, which are cached under it."""

    def prepare(self, images: Tensor) -> Tensor:
        """The part that does not learn. `images` is uint8, (pairs, 2, height, width, 3), on the CPU."""
        return images

    def targets(self, pair: Any) -> dict[str, np.ndarray]:
        """What the loss needs of a pair's labels, in arrays whose shapes never vary."""
        return self.task.targets(pair)


class PairModel(PairLearner):
    batch = 64  # pairs that are answered at once

    @abstractmethod
    def answer(self, inputs: Tensor) -> list[Answer]:
        """From what `prepare` gave, on the model's device."""
