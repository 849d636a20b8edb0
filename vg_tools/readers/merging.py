"""Xu et al.'s clean-up of raw Visual Genome: spelling names one way, and merging boxes that show one thing."""

import string
from pathlib import Path

import numpy as np

from sgbase.errors import UserError

SAME_BOX = 0.9
SAME_THING = 0.6

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Spellings(dict[str, str]):
    """Maps a name as typed to its one spelling, working each out once."""

    def __init__(self, aliases: dict[str, str]) -> None:
        self.aliases = aliases

    def __missing__(self, typed: str) -> str:
        plain = typed.strip().lower().translate(_NO_PUNCTUATION)
        self[typed] = name = self.aliases.get(plain, plain)
        return name


def read_aliases(path: Path) -> dict[str, str]:
    """Map each term of a comma-separated line to the line's first, or to what an earlier line made of that."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text ({error})") from error
    aliases: dict[str, str] = {}
    for line in lines:
        if terms := [term.strip() for term in line.split(",") if term.strip()]:
            aliases |= dict.fromkeys(terms, aliases.get(terms[0], terms[0]))
    return aliases


def merge_boxes(boxes: np.ndarray, first_names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge each box into the earliest unmerged box that it duplicates.

    Takes one image's (n, 4) integer corners and (n,) ids of their first names. Returns the box that each has joined
    (itself, if none), and (n, 4) x, y, w, h in which those boxes have become their groups' mean or enclosing box.
    """
    same_box, same_thing = _duplicates(boxes, first_names)
    leaders = np.arange(len(boxes))
    merged = boxes.astype(np.float64)
    later = np.triu(same_box | same_thing, 1)
    free = np.ones(len(boxes), bool)
    for leader in np.flatnonzero(later.any(axis=1)).tolist():
        if free[leader] and len(members := np.flatnonzero(later[leader] & free)):
            free[members], leaders[members] = False, leader
            group = boxes[[leader, *members]]
            if same_box[leader, members].all():
                merged[leader] = group.sum(axis=0) / len(group)
            else:
                merged[leader] = *group[:, :2].min(axis=0), *group[:, 2:].max(axis=0)
    merged[:, 2:] -= merged[:, :2]
    return leaders, merged.astype(np.int64)


def _duplicates(boxes: np.ndarray, first_names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, n) whether two boxes all but coincide, and whether they are one named thing boxed twice."""
    x1, y1, x2, y2 = boxes.T.astype(np.float64)
    low, high = np.minimum.outer, np.maximum.outer
    shared = np.maximum(low(x2, x2) - high(x1, x1), 0) * np.maximum(low(y2, y2) - high(y1, y1), 0)
    overlap = shared / ((high(x2, x2) - low(x1, x1)) * (high(y2, y2) - low(y1, y1)))
    areas = (x2 - x1) * (y2 - y1)
    nested = shared == low(areas, areas)
    return overlap > SAME_BOX, np.equal.outer(first_names, first_names) & (nested | (overlap > SAME_THING))
