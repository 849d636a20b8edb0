"""A dataset's statistics, in the form of the OVT paper's Table 1."""

from collections import Counter
from typing import NamedTuple

from ovt.dataset import MultiChangeSplit, Split, fingerprint
from ovt.multi_change import records
from ovt.patterns import parse_pattern
from ovt.scene import Answer
from ovt.vocabulary import CHANGE_TYPES


class Means(NamedTuple):
    """A row of Table 1. All but `pairs` are means over pairs."""

    pairs: int
    changes: float
    layers: float
    add: float
    delete: float
    move: float


# As published, for the authors' own unreleased data.
PAPER = {"train": Means(120_000, 3.26, 2.13, 1.35, 0.76, 1.15), "test": Means(30_000, 3.26, 2.13, 1.35, 0.75, 1.16)}


class Stats(NamedTuple):
    means: Means
    patterns: Counter[str]
    fingerprint: str


def split_stats(split: Split) -> Stats:
    patterns: Counter[str] = Counter()
    types: Counter[str] = Counter()

    def counted(answer: Answer) -> Answer:
        patterns[answer.pattern] += 1
        for change in answer.changes:
            types[change.type] += 1
        return answer

    digest = fingerprint(map(counted, split.answers()))
    layers = sum(parse_pattern(name).layers * count for name, count in patterns.items())
    totals = (types.total(), layers, *(types[kind] for kind in CHANGE_TYPES))
    return Stats(Means(len(split), *(total / len(split) for total in totals)), patterns, digest)


def multi_change_means(split: MultiChangeSplit) -> dict[str, float]:
    types = Counter(change.type for answer in split.answers() for change in answer.changes)
    return {"changes": types.total() / len(split), **{kind: types[kind] / len(split) for kind in records.CHANGE_TYPES}}
