"""What the trainer asks of a model."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from baselines.settings import Settings
from ovt.graph import Graph
from ovt.scene import Pair

Tensors = dict[str, Tensor]


class Learner(nn.Module, ABC):
    """Pictures go through `prepare`, `forward` and `loss`. The first axis always counts pairs."""

    @property
    @abstractmethod
    def cache_key(self) -> str:
        """Names all that decides the results of `prepare` and `targets`, which are cached under it."""

    def prepare(self, images: Tensor) -> Tensor:
        """The part that does not learn. `images` is uint8, (pairs, 2, 240, 320, 3), on the CPU."""
        return images

    @staticmethod
    @abstractmethod
    def targets(pair: Pair) -> dict[str, np.ndarray]:
        """What the loss needs of a pair's labels, in arrays whose shapes never vary."""

    @abstractmethod
    def forward(self, inputs: Tensor) -> Tensors: ...

    @abstractmethod
    def loss(self, outputs: Tensors, targets: Tensors) -> Tensors:
        """Terms to add up. Each is a mean over pairs, so that processes that share a batch train as one does."""


class Stage(NamedTuple):
    """A part of a model that is trained first, by itself, and then frozen."""

    name: str
    part: Learner
    settings: Settings


class Model(Learner):
    def earlier_stages(self) -> list[Stage]:
        return []

    @abstractmethod
    def decode(self, outputs: Tensors) -> list[Graph]:
        """Each pair's answer, from float32 outputs on the CPU."""
