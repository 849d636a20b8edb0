"""Exact change accuracy, which n-gram metrics hide: a caption that names the wrong colour scores well there."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leaderboard.ratios import pooled
from ovt.multi_change import Change


class Counts(NamedTuple):
    scenes: int
    exact: int
    true: int
    predicted: int
    right: int


RATIOS = {
    "scene_accuracy": ("exact", "scenes"),
    "change_accuracy": ("right", "predicted"),
    "change_recall": ("right", "true"),
}


def count_changes(true: Sequence[Change], predicted: Sequence[Change] | None) -> Counts:
    """A caption that did not parse predicts nothing."""
    right, said = (Counter(true) & Counter(predicted)).total(), len(predicted or ())
    return Counts(1, right == said == len(true), len(true), said, right)


def percentages(counts: np.ndarray) -> dict[str, float]:
    return pooled(counts, Counts._fields, RATIOS)
