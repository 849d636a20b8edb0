"""What the trainer asks of a dataset."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from lightning_fabric import Fabric
from torch.utils.data import DataLoader, Dataset

from baselines.model import Batch
from baselines.settings import BaseSettings
from sgbase.errors import UserError
from sgbase.threads import threaded_map

Batches = Generator[Batch]
Read = Callable[[Sequence[int]], Batch]


class Course(ABC):
    """What one kind of model learns from. Making one is quick, and `prepare` does any slow work."""

    settings: BaseSettings
    shape: dict[str, Any]  # what the model's class takes beside its settings
    entities: str | None = None  # where a detector's output came from

    def under(self, settings: BaseSettings) -> Self:
        """The same data for an earlier stage."""
        course = copy.copy(self)
        course.settings = settings
        return course

    @property
    @abstractmethod
    def training(self) -> range:
        """The numbers of the examples that train."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """For the run's record, with the number `held_out`. A run resumes only if this is the same."""

    def begin(self, learner: Any) -> None:  # noqa: B027
        """Give a new learner what it takes without a gradient."""

    @abstractmethod
    def prepare(self, learner: Any, fabric: Fabric, visits: int) -> None:
        """Get ready to give so many examples. Any checkpoint has been loaded by now."""

    @abstractmethod
    def batches(self, lists: Iterable[Sequence[int]], workers: int) -> Batches: ...

    @abstractmethod
    def validate(self, learner: Any, fabric: Fabric) -> dict[str, float]:
        """Metrics on the held-out examples. Every process calls this."""

    @abstractmethod
    def headline(self, metrics: dict[str, float]) -> str: ...

    def conclude(self, learner: Any, fabric: Fabric) -> None:  # noqa: B027
        """Settle what is chosen on held-out examples, after the last step."""


def read_ahead(
    read: Read, lists: Iterable[Sequence[int]], workers: int, finish: Callable[[Batch], Batch] = dict
) -> Batches:
    """`finish(read(indices))`, a little ahead, in another thread. Only `workers` processes can keep up with a GPU."""
    if not workers:
        return threaded_map(lambda indices: finish(read(indices)), lists, 1)

    def receive(batch: Batch | UserError) -> Batch:
        if isinstance(batch, UserError):
            raise batch
        return finish(batch)

    # Python's default would start each worker afresh, and run the user's script again in it.
    start = "fork" if sys.platform == "linux" else None
    loader = DataLoader(
        _Reading(read),
        None,
        sampler=lists,
        num_workers=workers,
        pin_memory=torch.cuda.is_available(),
        multiprocessing_context=start,
    )
    return threaded_map(receive, loader, 1)


class _Reading(Dataset[Batch | UserError]):
    def __init__(self, read: Read) -> None:
        self._read = read

    def __getitem__(self, indices: Sequence[int]) -> Batch | UserError:
        try:
            return self._read(indices)
        except UserError as error:  # which the loader would raise with a traceback in its message
            return error


def batch_indices(examples: range, batch: int, seed: int, step: int) -> list[int]:
    """The examples of one step. They depend on nothing else, so a run can resume anywhere, with any processes."""
    places = (divmod(place, len(examples)) for place in range(step * batch, (step + 1) * batch))
    return [examples[_shuffled(len(examples), seed, epoch)[place]] for epoch, place in places]


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng((seed, epoch)).permutation(count)
