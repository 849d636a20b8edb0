"""Metrics that are ratios of two counts, each summed over scenes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from leaderboard.bootstrap import Ratios

Definitions = Mapping[str, tuple[str, str]]  # each metric's part and whole, among the columns


def pooled(counts: np.ndarray, columns: Sequence[str], ratios: Definitions) -> dict[str, float]:
    """Percentages. 0/0 is 0."""
    total = dict(zip(columns, counts.sum(axis=0).tolist(), strict=True))
    return {name: 100 * total[part] / total[whole] if total[whole] else 0.0 for name, (part, whole) in ratios.items()}


def breakdown(
    counts: np.ndarray, keys: Sequence[Any], groups: Sequence[Any], metrics: Callable[[np.ndarray], dict[str, float]]
) -> dict[str, dict[str, float]]:
    """The metrics of each group that has scenes. `keys` gives each scene's group."""
    column = np.array(keys)
    rows = {str(group): counts[column == group] for group in groups}
    return {group: {"scenes": len(own), **metrics(own)} for group, own in rows.items() if len(own)}


def to_resample(counts: np.ndarray, columns: Sequence[str], ratios: Definitions) -> Ratios:
    parts, wholes = (counts[:, [*map(columns.index, own)]] for own in zip(*ratios.values(), strict=True))
    return Ratios(slice(None), parts, wholes)
