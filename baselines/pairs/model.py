"""A model of OVT."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor

from baselines.model import Learner, Tensors
from ovt.graph import Graph
from ovt.scene import Pair


class PairLearner(Learner, ABC):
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


class PairModel(PairLearner):
    @abstractmethod
    def decode(self, outputs: Tensors) -> list[Graph]:
        """Each pair's answer, from float32 outputs on the CPU."""

    def answer(self, inputs: Tensor) -> list[Graph]:
        return self.decode({name: value.float().cpu() for name, value in self(inputs).items()})
