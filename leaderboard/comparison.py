"""The paired difference of two files on one split."""

import msgspec
import numpy as np

from leaderboard.bootstrap import Interval, interval
from leaderboard.result import CAPTIONS, OVT, PAIR_TASKS
from leaderboard.scored import Scored
from sgbase.console import print_table
from sgbase.errors import UserError

_GROUPS_SHOWN = 15
_GROUPINGS = {OVT: ("Pattern", "Scenes"), CAPTIONS: ("Changes", "Scenes")}


class Difference(msgspec.Struct):
    first: float
    second: float
    difference: float  # the first less the second
    interval: Interval


class GroupDifference(Difference):
    size: int  # scenes, or true relations
    contribution: float  # in points. These add up to the difference in the metric that is broken down


class Comparison(msgspec.Struct, kw_only=True):
    format: int = 1
    task: str
    fingerprint: str
    methods: tuple[str | None, str | None]
    metrics: dict[str, Difference]
    broken_down: str
    groups: dict[str, GroupDifference]  # patterns or predicates, largest contribution first
    notes: list[str]


def compare_scored(first: Scored, second: Scored) -> Comparison:
    a, b = first.result, second.result
    for name in ("task", "fingerprint"):
        if getattr(a, name) != getattr(b, name):
            raise UserError(
                f"the two files are not for the same test: one's {name} is {getattr(a, name)}, and the other's "
                f"{getattr(b, name)}"
            )
    groups = {}
    for name, own in first.resampled.groups.items():
        found = msgspec.structs.asdict(_difference(own.values, second.resampled.groups[name].values))
        groups[name] = GroupDifference(**found, size=own.size, contribution=own.weight * found["difference"])
    notes = [
        f"{own.counts['missing']:,} items are missing from {label}, and count as wrong."
        for label, own in (("A", a), ("B", b))
        if own.counts["missing"]
    ]
    if a.pictures != b.pictures:
        notes.append(f"A saw {a.pictures or 'unrecorded images'}, and B {b.pictures or 'unrecorded images'}.")
    ours, theirs = first.resampled.metrics, second.resampled.metrics
    return Comparison(
        task=a.task,
        fingerprint=a.fingerprint,
        methods=(a.method, b.method),
        metrics={name: _difference(values, theirs[name]) for name, values in ours.items() if name in theirs},
        broken_down="scene_accuracy" if a.task in PAIR_TASKS else "mR@100",
        groups=dict(sorted(groups.items(), key=lambda item: -abs(item[1].contribution))),
        notes=notes,
    )


def print_comparison(comparison: Comparison) -> None:
    header = ("A", "B", "A - B", "95% interval")
    shown = list(comparison.groups.items())[:_GROUPS_SHOWN]
    rows = [(name, f"{own.size:,}", *_cells(own), f"{own.contribution:+.2f}") for name, own in shown]
    grouping = _GROUPINGS.get(comparison.task, ("Predicate", "Relations"))
    title = f"What accounts for the difference in {comparison.broken_down}"
    title += f" ({len(shown)} of {len(comparison.groups)})" * (len(shown) < len(comparison.groups))
    if rows:
        print_table(title, (*grouping, *header, "Contribution"), rows)
    title = "A: {}\nB: {}".format(*(method or "unnamed" for method in comparison.methods))
    print_table(title, ("Metric", *header), [(name, *_cells(own)) for name, own in comparison.metrics.items()])


def _difference(first: np.ndarray, second: np.ndarray) -> Difference:
    return Difference(float(first[0]), float(second[0]), float(first[0] - second[0]), interval(first - second))


def _cells(own: Difference) -> tuple[str, ...]:
    return f"{own.first:.2f}", f"{own.second:.2f}", f"{own.difference:+.2f}", "{:+.2f} to {:+.2f}".format(*own.interval)
