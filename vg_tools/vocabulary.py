"""Class names and their numbering."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sgbase.jsonio import read_json

BACKGROUND = "__background__"


@dataclass(frozen=True)
class Vocabulary:
    """Names for class ids 1 upward: class c is `objects[c - 1]`. Id 0 is left to a model's background class."""

    objects: tuple[str, ...]
    predicates: tuple[str, ...]


@dataclass(frozen=True)
class _Shipped:
    objects: dict[str, list[str]]
    predicates: dict[str, list[str]]


@cache
def _shipped() -> _Shipped:
    return read_json(Path(__file__).with_name("vg150.json"), _Shipped)


def vg150() -> Vocabulary:
    """The 150 objects and 50 predicates that Xu et al. (2017) chose from Visual Genome, in their standard order."""
    return Vocabulary(tuple(_shipped().objects), tuple(_shipped().predicates))


def vg150_aliases() -> tuple[dict[str, str], dict[str, str]]:
    """Other spellings of VG150's object names, and of its predicate names, each mapped to the name."""
    objects, predicates = (
        {alias: name for name, aliases in table.items() for alias in aliases}
        for table in (_shipped().objects, _shipped().predicates)
    )
    return objects, predicates


def name_key(name: str) -> str:
    """The form in which names are compared: case, spacing, underscores and the encoding of accents do not count."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").lower().split())


def numbering(names: Iterable[str]) -> dict[str, int]:
    """The class id of each name's key."""
    return {name_key(name): number for number, name in enumerate(names, 1)}
