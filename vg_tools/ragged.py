"""Index arithmetic for rows of many images that lie end to end in one array.

`offsets` has one entry more than there are images: image i owns rows `offsets[i]:offsets[i + 1]`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def offsets_of(counts: ArrayLike) -> np.ndarray:
    """(n + 1,) offsets for n row counts."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """The image that owns each row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def locate(offsets: np.ndarray, row: int) -> tuple[int, int]:
    """The image that owns one row, and the row's place within it."""
    image = int(np.searchsorted(offsets, row, side="right")) - 1
    return image, row - int(offsets[image])


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges `starts[i]:starts[i] + counts[i]`, end to end."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def select(offsets: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that `images` own, and their offsets once gathered."""
    starts = offsets[images]
    counts = offsets[images + 1] - starts
    return spans(starts, counts), offsets_of(counts)


def joined(parts: Sequence[np.ndarray], empty_shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """`parts` end to end, even when there are none."""
    return np.concatenate([np.empty(empty_shape, dtype), *parts]).astype(dtype, copy=False)


def batches(costs: Sequence[int], budget: int) -> list[range]:
    """Consecutive runs of items, each ending as soon as its cost reaches `budget`."""
    runs, start, spent = [], 0, 0
    for stop, cost in enumerate(costs, 1):
        spent += cost
        if spent >= budget or stop == len(costs):
            runs.append(range(start, stop))
            start, spent = stop, 0
    return runs
