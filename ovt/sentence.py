"""The sentence form of a graph: each tree in preorder, each change followed by a mark that counts its children."""

import re

from ovt.graph import Change, Graph
from ovt.vocabulary import CHANGE_TYPES, COLORS, GROUND, MATERIALS, NONE, SHAPES, plain_words
from sgbase.errors import UserError

MARKS = ";,:"
_NAME = f"((?:{'|'.join(COLORS)}) (?:{'|'.join(MATERIALS)}) (?:{'|'.join(SHAPES)})|{GROUND}|{NONE})"
_CLAUSE = re.compile(f"({'|'.join(CHANGE_TYPES)}) {_NAME} {_NAME} {_NAME} ([{MARKS}]) ")


def to_sentence(graph: Graph) -> str:
    """Write trees and siblings in sorted order. Only a forest with at most two children a change has a sentence."""
    graph = graph.canonical()
    nodes = range(len(graph.changes))
    children = [[second for first, second in graph.order if first == node] for node in nodes]
    followers = {second for _, second in graph.order}
    refusal = UserError("a graph with a join, a cycle or a change with three children has no sentence form")
    if len(followers) < len(graph.order) or any(len(own) >= len(MARKS) for own in children):
        raise refusal
    clauses = []
    waiting = [node for node in reversed(nodes) if node not in followers]
    while waiting:
        node = waiting.pop()
        clauses.append(f"{graph.changes[node]}{MARKS[len(children[node])]}")
        waiting.extend(reversed(children[node]))
    if len(clauses) < len(nodes):
        raise refusal
    return " ".join(clauses)


def parse_sentence(sentence: str) -> Graph | None:
    """The graph that a sentence states, or None. The last `;` may be a full stop, or be left out."""
    sentence = sentence.strip().removesuffix(".").rstrip().removesuffix(";") + ";"
    for mark in MARKS:
        sentence = sentence.replace(mark, f" {mark} ")
    sentence = " ".join(plain_words(sentence)) + " "
    changes: list[Change] = []
    order = []
    parents: list[int] = []  # one entry for each child still to come
    position = 0
    while clause := _CLAUSE.match(sentence, position):
        kind, name, source, target, mark = clause.groups()
        if parents:
            order.append((parents.pop(), len(changes)))
        parents += [len(changes)] * MARKS.index(mark)
        changes.append(Change(kind, name, source, target))
        position = clause.end()
    return Graph(tuple(changes), tuple(order)) if position == len(sentence) and not parents else None
