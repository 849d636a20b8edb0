"""A scored file with its counts for each item, from which intervals, comparisons and reports are made."""

from abc import ABC, abstractmethod
from functools import cached_property

from leaderboard.bootstrap import Resampled, interval
from leaderboard.result import Result


class Scored(ABC):
    result: Result

    @abstractmethod
    def resample(self) -> Resampled: ...

    @cached_property
    def resampled(self) -> Resampled:
        return self.resample()

    def with_intervals(self) -> Result:
        self.result.intervals = {name: interval(values) for name, values in self.resampled.metrics.items()}
        return self.result
