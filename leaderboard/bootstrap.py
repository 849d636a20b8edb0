"""The bootstrap over a split's scenes or images. Every metric is made of ratios of sums over those items.

The resamples depend only on the number of items. So they are the same on every machine, and two models' are paired.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000

Interval = tuple[float, float]

_WEIGHTS_AT_ONCE = 1 << 21


class Ratios(NamedTuple):
    """Percentages that some of the items add to."""

    items: np.ndarray | slice
    parts: np.ndarray  # (those items, percentages)
    wholes: np.ndarray  # the same shape, or one column for all


class Group(NamedTuple):
    """A pattern or a predicate. The metric that is broken down is the sum over groups of `weight * values`."""

    size: int
    weight: float
    values: np.ndarray


class Resampled(NamedTuple):
    """Each array is (1 + RESAMPLES,), and starts with the value on the split itself."""

    metrics: dict[str, np.ndarray]
    groups: dict[str, Group]


def resample(count: int, ratios: Sequence[Ratios]) -> list[np.ndarray]:
    """For each of `ratios`, (1 + RESAMPLES, percentages). Where a resample has 0/0, the split's own value stands."""
    tables = [np.hstack([own.parts, own.wholes], dtype=np.float64) for own in ratios]
    sums = [[table.sum(0, keepdims=True)] for table in tables]
    bits = np.random.PCG64(0)  # numpy promises to keep its raw stream, and not that of `Generator.integers`
    step = max(_WEIGHTS_AT_ONCE // count, 1)
    for start in range(0, RESAMPLES, step):
        weights = np.empty((min(step, RESAMPLES - start), count), np.uint8)  # 256 draws of one item never happen
        for row in weights:
            drawn = (bits.random_raw(count) >> np.uint64(32)) * np.uint64(count) >> np.uint64(32)
            row[:] = np.bincount(drawn.view(np.int64), minlength=count)
        by_item = weights.T.copy()  # whole rows are quick to pick out
        for own, table, found in zip(ratios, tables, sums, strict=True):
            found.append((table.T @ by_item[own.items]).T)
    return [_percentages(np.vstack(found), own.parts.shape[1]) for own, found in zip(ratios, sums, strict=True)]


def interval(values: np.ndarray) -> Interval:
    """The central 95% of the resamples."""
    low, high = np.percentile(values[1:], [2.5, 97.5]).tolist()
    return low, high


def _percentages(sums: np.ndarray, columns: int) -> np.ndarray:
    parts, wholes = sums[:, :columns], sums[:, columns:]
    values = 100 * parts / np.where(wholes > 0, wholes, np.inf)
    return np.where(wholes > 0, values, values[0])
