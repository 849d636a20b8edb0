"""OVT's metrics. Each scene gives a row of counts, and every figure is a ratio of two column sums."""

from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from leaderboard.ratios import pooled
from ovt import dag
from ovt.graph import Graph
from ovt.vocabulary import ADD, DELETE, MOVE

_PLACES = attrgetter("source", "target")


class Counts(NamedTuple):
    scenes: int
    exact: int
    exact_reduced: int
    true: int
    predicted: int
    ordered: int
    right: int
    adds: int
    deletes: int
    moves: int
    right_adds: int
    right_deletes: int
    right_moves: int
    objects: int
    locations: int
    types: int


RATIOS = {
    "scene_accuracy": ("exact", "scenes"),
    "reduced_scene_accuracy": ("exact_reduced", "scenes"),
    "ordered_accuracy": ("ordered", "predicted"),
    "ordered_recall": ("ordered", "true"),
    "unordered_accuracy": ("right", "predicted"),
    "unordered_recall": ("right", "true"),
    "add_accuracy": ("right_adds", "adds"),
    "delete_accuracy": ("right_deletes", "deletes"),
    "move_accuracy": ("right_moves", "moves"),
    "object_accuracy": ("objects", "predicted"),
    "location_accuracy": ("locations", "predicted"),
    "type_accuracy": ("types", "predicted"),
}


def count_scene(truth: Graph, prediction: Graph) -> Counts:
    """Compare any graph, however impossible, with a true one: one that is reduced and repeats no change."""
    true, predicted = truth.changes, prediction.changes
    node_of = {change: node for node, change in enumerate(true)}
    match = [node_of.get(change, -1) for change in predicted]
    right = [true[node].type for node in set(match) if node >= 0]
    types = [change.type for change in predicted]
    same_changes = len(right) == len(true) == len(predicted)
    edges = {(match[first], match[second]) for first, second in prediction.order}
    exact = same_changes and edges == set(truth.order)
    return Counts(
        1,
        exact,
        exact or (same_changes and dag.reduction(len(true), edges) == tuple(sorted(truth.order))),
        len(true),
        len(predicted),
        len(true) if exact else _in_true_components(truth, match, prediction.order) if right else 0,
        len(right),
        types.count(ADD),
        types.count(DELETE),
        types.count(MOVE),
        right.count(ADD),
        right.count(DELETE),
        right.count(MOVE),
        len(true) if same_changes else _overlap([c.object for c in true], [c.object for c in predicted]),
        len(true) if same_changes else _overlap([*map(_PLACES, true)], [*map(_PLACES, predicted)]),
        len(true) if same_changes else _overlap([c.type for c in true], types),
    )


def percentages(counts: np.ndarray) -> dict[str, float]:
    """Every metric, pooled over rows of `Counts`."""
    return pooled(counts, Counts._fields, RATIOS)


def _in_true_components(truth: Graph, match: list[int], order: Sequence[dag.Edge]) -> int:
    """The number of changes in the true components that some predicted component equals."""
    predicted = [
        (sorted([match[node] for node in nodes]), {(match[first], match[second]) for first, second in edges})
        for nodes, edges in dag.components(len(match), order)
    ]
    true = dag.components(len(truth.changes), truth.order)
    return sum([len(nodes) for nodes, edges in true if (sorted(nodes), set(edges)) in predicted])


def _overlap(true: list[Hashable], predicted: Sequence[Hashable]) -> int:
    """The size of the multiset intersection. Empties `true` of what it finds."""
    size = len(true)
    for value in predicted:
        if value in true:
            true.remove(value)
    return size - len(true)
