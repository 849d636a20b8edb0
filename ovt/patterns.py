"""Patterns: the shapes that a graph can have, whatever its changes are.

A pattern is written as chains joined by `+`. In `a-b+a-c+d`, a precedes b and c, and d is free.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from string import ascii_lowercase as LETTERS
from typing import NamedTuple

from ovt import dag
from sgbase.errors import UserError

MAX_CHANGES = 10

# The rooted forests of one to four nodes with at most two children a node.
PAPER_PATTERNS = {
    "free1": "a",
    "free2": "a+b",
    "chain2": "a-b",
    "free3": "a+b+c",
    "chain2+1": "a-b+c",
    "fork": "a-b+a-c",
    "chain3": "a-b-c",
    "free4": "a+b+c+d",
    "chain2+2": "a-b+c+d",
    "chain2x2": "a-b+c-d",
    "fork+1": "a-b+a-c+d",
    "chain3+1": "a-b-c+d",
    "chain-fork": "a-b-c+b-d",
    "fork-chain": "a-b-d+a-c",
    "chain4": "a-b-c-d",
}


class Pattern(NamedTuple):
    """A shape in its one canonical numbering, in which every edge leads to a higher node."""

    changes: int
    edges: tuple[dag.Edge, ...]

    @property
    def name(self) -> str:
        """The name of one of the paper's patterns; the formula of any other."""
        return _paper_names().get(self, self.formula)

    @property
    def formula(self) -> str:
        chains = [[node] for node in range(self.changes) if all(node not in edge for edge in self.edges)]
        for first, second in self.edges:
            if chain := next((chain for chain in chains if chain[-1] == first), None):
                chain.append(second)
            else:
                chains.append([first, second])
        return "+".join("-".join(LETTERS[node] for node in chain) for chain in sorted(chains))

    @property
    def layers(self) -> int:
        return max(dag.depths(*self)) + 1

    def drawing(self) -> list[str]:
        """Lines of text with one tree after another. A change with two parents appears under both."""

        def draw(node: int) -> list[str]:
            children = [draw(second) for first, second in self.edges if first == node]
            starts = [("─→ ", "   ")] if len(children) == 1 else [("┬→ ", "│  "), ("└→ ", "   ")]
            lines = [
                (rest if row else head) + line
                for child, (head, rest) in zip(children, starts, strict=False)
                for row, line in enumerate(child)
            ]
            return [("   " if row else f"{LETTERS[node]} ─") + line for row, line in enumerate(lines)] or [
                LETTERS[node]
            ]

        return [line for node, depth in enumerate(dag.depths(*self)) if depth == 0 for line in draw(node)]


def pattern_names(patterns: str | Iterable[str]) -> tuple[str, ...]:
    """Canonical names, in canonical order, for names, formulas and `all`, in a list or separated by commas."""
    text = patterns if isinstance(patterns, str) else ",".join(patterns)
    items = [item.strip() for item in text.lower().split(",") if item.strip()]
    names = {parse_pattern(item).name for item in items if item != "all"}
    if "all" in items:
        names.update(PAPER_PATTERNS)
    if not names:
        raise UserError("no pattern was given. `ovt patterns` lists them")
    return (*(name for name in PAPER_PATTERNS if name in names), *sorted(names - PAPER_PATTERNS.keys()))


@lru_cache(maxsize=1024)
def parse_pattern(text: str) -> Pattern:
    """Read a name or a formula. `->`, `>` and `→` may stand for `-`, and a space for `+`."""
    formula = re.sub(r"\s*(->|[->→])\s*", "-", PAPER_PATTERNS.get(text, text).strip())
    chains = [chain.split("-") for chain in re.split(r"\s*\+\s*|\s+", formula)]
    letters = sorted({letter for chain in chains for letter in chain})
    if not set(letters) <= set(LETTERS):
        raise UserError(
            f"unknown pattern {text!r}. Give a name from `ovt patterns`, or chains of single letters such as a-c+b-c"
        )
    if len(letters) > MAX_CHANGES:
        raise UserError(f"pattern {text!r} has {len(letters)} changes, and the limit is {MAX_CHANGES}")
    edges = dag.reduction(len(letters), (edge for chain in chains for edge in pairwise(map(letters.index, chain))))
    if edges is None:
        raise UserError(f"pattern {text!r} has a cycle")
    for end, relatives in enumerate(("children", "parents")):
        for node, count in Counter(edge[end] for edge in edges).items():
            if count > 2:
                raise UserError(f"pattern {text!r}: {letters[node]} has {count} {relatives}; a change can have two")
    return pattern_of(len(letters), edges)


@lru_cache(maxsize=4096)
def pattern_of(changes: int, edges: tuple[dag.Edge, ...]) -> Pattern:
    """The pattern of an acyclic graph. Graphs of the same shape give equal patterns."""
    parts = sorted(
        (-len(nodes), min(_renumbered(own, order) for order in _orders(nodes, own)))
        for nodes, own in dag.components(changes, edges)
    )
    start = 0
    numbered = []
    for negative_size, own in parts:
        numbered += [(first + start, second + start) for first, second in own]
        start -= negative_size
    return Pattern(changes, tuple(numbered))


def _orders(nodes: list[int], edges: list[dag.Edge]) -> Iterator[list[int]]:
    """Every order of `nodes` that respects `edges`."""
    if not nodes:
        yield []
    blocked = {second for first, second in edges if first in nodes}
    for node in nodes:
        if node not in blocked:
            for rest in _orders([other for other in nodes if other != node], edges):
                yield [node, *rest]


def _renumbered(edges: list[dag.Edge], order: list[int]) -> list[dag.Edge]:
    return sorted((order.index(first), order.index(second)) for first, second in edges)


@cache
def _paper_names() -> dict[Pattern, str]:
    return {parse_pattern(name): name for name in PAPER_PATTERNS}
