"""From two pictures' sightings to the likeliest pair of scenes that the ordering rules allow."""

import itertools
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
from scipy.optimize import linear_sum_assignment

from baselines.state_reader.cells import Sightings
from baselines.state_reader.stacking import ON_GROUND, Reading, readings
from ovt.graph import Graph
from ovt.ordering import ImpossibleChange, Places, derive_graph, list_changes
from ovt.sampling.sizes import SPACING
from ovt.vocabulary import IDENTITIES

# How much likelier, in log-odds, two sightings are as one object than as a deleted and an added one.
_STAYED, _MOVED = 7.0, 3.0
_SPOT_ERROR = 0.2

# The second view may be turned about the camera's target, and the depth of that target is a little unsure.
_TURNS, _SHIFTS = (grid.ravel() for grid in np.meshgrid(np.radians(np.arange(-60, 61, 2)), np.arange(-2, 3) * 0.2))
_PRIOR = np.log(np.exp(-0.5 * (_TURNS / 0.06) ** 2) + 0.1) - 0.5 * (_SHIFTS / 0.2) ** 2


def likeliest_graph(before: Sightings, after: Sightings) -> Graph:
    """If no account of the two pictures is legal, the likeliest one's changes are given in no order."""
    accounts = [_join(*pair) for pair in itertools.product(readings(before), readings(after))]
    accounts.sort(key=lambda account: -account[0])
    for _, first, second in accounts:
        with suppress(ImpossibleChange):
            return derive_graph(first, second)
    return Graph(list_changes(*accounts[0][1:]))


def _join(before: Reading, after: Reading) -> tuple[float, Places, Places]:
    """Decide which sightings are one object, and name them. Returns a score and both scenes."""
    likeness = (before.identity[:, None] + after.identity).max(2)
    spots = _match_spots(before, after, np.exp(likeness))
    stayed = (before.stack[:, None] == spots[after.stack]) & (before.level[:, None] == after.level)
    gains = likeness - before.identity.max(1)[:, None] - after.identity.max(1) + np.where(stayed, _STAYED, _MOVED)
    rows, columns = _best_matches(gains)

    # Objects are numbered as in the first picture, and then come those that only the second has.
    count = len(before.level)
    numbers = np.full(len(after.level), -1)
    numbers[columns] = rows
    numbers[numbers < 0] = count + np.arange(len(numbers) - len(rows))
    evidence = np.zeros((count + len(numbers) - len(rows), len(IDENTITIES)))
    evidence[:count] = before.identity
    evidence[numbers] += after.identity
    objects, identities = linear_sum_assignment(evidence, maximize=True)
    names = np.array(IDENTITIES)[identities]
    bonus = np.where(stayed[rows, columns], _STAYED, _MOVED).sum()
    return (
        before.score + after.score + evidence[objects, identities].sum() + bonus,
        _places(names[:count].tolist(), before.support, before.stack),
        _places(names[numbers].tolist(), after.support, spots[after.stack]),
    )


def _match_spots(before: Reading, after: Reading, alike: np.ndarray) -> np.ndarray:
    """For each of the second picture's spots, the first picture's spot that it is, or a new number.

    The views are aligned so that spots either coincide, above all those with the same lowest object, or lie as far
    apart as the dataset's rules demand.
    """
    same = alike[np.ix_(before.level == 0, after.level == 0)]
    first, second = (reading.spots @ (1, 1j) for reading in (before, after))
    moved = second * np.exp(1j * _TURNS[:, None]) + 1j * _SHIFTS[:, None]
    gaps = abs(first[:, None] - moved[:, None])  # (alignments, first spots, second spots)
    together = (3 + 300 * same) * (1 + (gaps / _SPOT_ERROR) ** 2 / 6) ** -4
    apart = 1 / (1 + np.exp((SPACING - _SPOT_ERROR - gaps) / (_SPOT_ERROR / 2)))
    best = (np.log(together + apart).sum((1, 2)) + _PRIOR).argmax()
    rows, columns = _best_matches(np.log(together[best] / apart[best]))
    spots = len(first) + np.arange(len(second))
    spots[columns] = rows
    return spots


def _best_matches(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the one-to-one matches with the most gain. A match that gains nothing is not made."""
    rows, columns = linear_sum_assignment(gains.clip(0), maximize=True)
    made = gains[rows, columns] > 0
    return rows[made], columns[made]


def _places(names: list[str], support: np.ndarray, spots: np.ndarray) -> dict[str, Hashable]:
    rows = zip(names, support.tolist(), spots.tolist(), strict=True)
    return {name: spot if under == ON_GROUND else names[under] for name, under, spot in rows}
