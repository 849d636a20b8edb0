"""Which entries are ranked together, and in what order."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from leaderboard.board import SUPERVISIONS
from leaderboard.board.entries import UNDECLARED, Entry, entry_folders, read_entry
from leaderboard.result import PAIR_TASKS, Result
from sgbase.files import StrPath

Cell = str | int | float | None  # floats are percentages
Rows = tuple[Sequence[str], list[Sequence[Cell]]]  # a header, and the rest

_TASKS = {"ovt": "OVT", "captions": "CLEVR-Multi-Change", "predcls": "PredCls", "sgcls": "SGCls", "sgdet": "SGDet"}
_KINDS = {**SUPERVISIONS, UNDECLARED: "Supervision not declared"}


class Ranked(NamedTuple):
    rank: int  # shared by equal scores
    entry: Entry


class Table(NamedTuple):
    name: str  # for files and links
    title: str
    about: str
    sections: dict[str, list[Ranked]]  # by supervision, best first

    @property
    def entries(self) -> list[Entry]:
        return [own.entry for section in self.sections.values() for own in section]

    @property
    def columns(self) -> dict[str, str]:
        return {name: label for own in self.entries for name, label in own.columns.items()}

    def rows(self) -> Rows:
        """The headline figures."""
        first, *others = self.columns
        header = (
            "Method",
            "Supervision",
            "Rank",
            self.columns[first],
            "95% interval",
            *map(self.columns.__getitem__, others),
        )
        return (*header, "Training"), [
            (
                own.method,
                own.supervision,
                rank,
                own.score,
                "{:.1f} to {:.1f}".format(*own.interval),
                *map(own.result.metrics.get, others),
                own.compute[0],
            )
            for section in self.sections.values()
            for rank, own in section
        ]

    def all_rows(self) -> Rows:
        """Every metric, with the ends of the first one's interval."""
        first, entries = next(iter(self.columns)), self.entries
        names = list(dict.fromkeys([first, *(name for own in entries for name in own.result.metrics)]))
        header = ("method", "supervision", "rank", f"{first}_low", f"{first}_high", *names, "training", "data")
        return header, [
            (
                own.method,
                own.supervision,
                rank,
                *own.interval,
                *map(own.result.metrics.get, names),
                own.compute[0],
                self.about,
            )
            for section in self.sections.values()
            for rank, own in section
        ]


def board_tables(board: StrPath = "board") -> list[Table]:
    """One table for each test that a board's entries took: the same task, fingerprint, images and protocol."""
    tests = defaultdict[str, list[Entry]](list)
    for entry in map(read_entry, entry_folders(board)):
        tests[_test_key(entry.result)].append(entry)
    tables = [_table(key, entries) for key, entries in tests.items()]
    return sorted(
        tables,
        key=lambda own: ((*PAIR_TASKS, task := own.entries[0].result.task).index(task), own.title, own.about),
    )


def title_of(result: Result) -> str:
    split = f", {result.split} split" * (result.split != "test")
    if result.task == "captions" and not result.data.get("recipe"):
        return "Captions"
    if result.task in PAIR_TASKS:
        return f"{_TASKS[result.task]} {result.data.get('preset') or '(no preset)'}{split}"
    return f"{result.data.get('name')}, {_TASKS[result.task]}{split}"


def about_test(result: Result) -> str:
    unit = "scenes" if result.task in PAIR_TASKS else "images"
    parts = [f"{result.counts.get(unit, 0):,} {result.split} {unit}", f"fingerprint {result.fingerprint}"]
    if result.pictures or result.data.get("recipe"):
        parts.append(f"regenerated data, drawn by {result.pictures or 'an unrecorded engine'}")
    elif str(result.data.get("name")).startswith("vg") and not result.data.get("canonical_vg150"):
        parts.append("not the canonical VG150")
    if tokenizer := result.protocol.get("tokenizer"):
        parts.append(f"tokenizer: {tokenizer}")
    return "; ".join([*parts, f"protocol {result.protocol.get('version')}"])


def _test_key(result: Result) -> str:
    """The fingerprint already tells a split from its first items."""
    protocol = result.protocol | {"first": None}
    if isinstance(zero_shot := protocol.get("zero_shot"), dict):
        protocol["zero_shot"] = zero_shot.get("fingerprint")
    test = result.task, result.split, result.fingerprint, result.pictures, sorted(protocol.items())
    return hashlib.sha256(repr(test).encode()).hexdigest()[:8]


def _table(key: str, entries: list[Entry]) -> Table:
    first, sections = entries[0], {}
    for kind, label in _KINDS.items():
        members = sorted((own for own in entries if own.supervision == kind), key=lambda own: -own.score)
        ranks = dict[float, int]()
        if members:
            sections[label] = [Ranked(ranks.setdefault(own.score, at), own) for at, own in enumerate(members, 1)]
    name = "-".join([first.folder.parent.name, *[first.result.task] * (first.result.task not in PAIR_TASKS), key])
    return Table(name, title_of(first.result), about_test(first.result), sections)
