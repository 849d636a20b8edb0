"""The geometry of a board's plots, for the macro in `plot.html`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from leaderboard.board.entries import Entry
from leaderboard.result import OVT, PAIR_TASKS

MAX_SERIES = 8  # the best entries of a table


class Point(NamedTuple):
    x: float  # from 0 to 1
    y: float
    label: str


class Plot(NamedTuple):
    title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    series: list[list[Point]]
    joined: bool = False
    x_label: str = ""


def plotted(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda own: -own.score)[:MAX_SERIES]


def table_plots(entries: Sequence[Entry]) -> list[Plot]:
    best = plotted(entries)
    if (task := best[0].result.task) in PAIR_TASKS:
        by_size = _by_group("Per-scene accuracy by number of changes", best, "changes", "scene_accuracy")
        others = [_by_group("Per-scene accuracy by pattern", best, "pattern", "scene_accuracy")] if task == OVT else []
        return [by_size._replace(joined=True, x_label="Changes"), *others]
    counts = {name: own["relations"] for name, own in best[0].result.breakdowns["predicate"].items()}
    commonest = sorted(filter(counts.__getitem__, counts), key=lambda name: -counts[name])
    title = "R@100 of each predicate" if len(commonest) <= 25 else "R@100 of the 25 commonest predicates"
    return [_trade_off(best), _by_group(title, best, "predicate", "R@100", commonest[:25])]


def _by_group(title: str, entries: Sequence[Entry], grouping: str, metric: str, names: Sequence[str] = ()) -> Plot:
    names = names or list(entries[0].result.breakdowns[grouping])[:40]
    places = {name: (at + 0.5) / len(names) for at, name in enumerate(names)}
    series = [
        [
            Point(places[name], own[metric] / 100, f"{entry.method}, {name}: {own[metric]:.1f}")
            for name, own in entry.result.breakdowns[grouping].items()
            if name in places
        ]
        for entry in entries
    ]
    return Plot(title, [(x, name) for name, x in places.items()], _ticks(100), series)


def _trade_off(entries: Sequence[Entry]) -> Plot:
    scores = [(own.result.metrics["R@100"], own.result.metrics["mR@100"]) for own in entries]
    right, top = (max(10 * math.ceil(max(own) / 10), 10) for own in zip(*scores, strict=True))
    series = [
        [Point(x / right, y / top, f"{own.method}: R@100 {x:.1f}, mR@100 {y:.1f}")]
        for own, (x, y) in zip(entries, scores, strict=True)
    ]
    return Plot("mR@100 against R@100", _ticks(right), _ticks(top), series, x_label="R@100")


def _ticks(top: int) -> list[tuple[float, str]]:
    return [(value / top, str(value)) for value in range(0, top + 1, 20 if top == 100 else 10)]
