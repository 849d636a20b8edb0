"""A graph's geometry, for the macros in `pair.html`."""

from collections.abc import Collection
from typing import NamedTuple

from ovt.dag import Edge
from ovt.graph import Change, Graph
from ovt.graph_layout import grid_cells

MAX_CHANGES = 20

_NODE = (202, 56)
_CELL = (_NODE[0] + 28, _NODE[1] + 10)


class Node(NamedTuple):
    change: Change
    x: int
    y: int
    faulty: bool


class Arrow(NamedTuple):
    path: str
    faulty: bool


class Drawing(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]
    size: tuple[int, int]
    left_out: int  # changes past `MAX_CHANGES`
    node_size: tuple[int, int] = _NODE


def draw_graph(graph: Graph, faulty_nodes: Collection[int] = (), faulty_edges: Collection[Edge] = ()) -> Drawing:
    """Any graph, however impossible."""
    shown = Graph(graph.changes[:MAX_CHANGES], tuple(sorted({edge for edge in graph.order if max(edge) < MAX_CHANGES})))
    corners = [(column * _CELL[0], line * _CELL[1]) for column, line in grid_cells(shown)]
    width, height = (max((own[axis] for own in corners), default=0) + _NODE[axis] for axis in (0, 1))
    arrows = [Arrow(_path(corners[a], corners[b]), (a, b) in faulty_edges) for a, b in shown.order]
    nodes = [Node(change, *corners[at], at in faulty_nodes) for at, change in enumerate(shown.changes)]
    loops = any(corners[a][0] >= corners[b][0] for a, b in shown.order)
    return Drawing(nodes, arrows, (width + 24 * loops, height), len(graph.changes) - len(nodes))


def _path(first: tuple[int, int], second: tuple[int, int]) -> str:
    (x0, y0), (x1, y1) = (first[0] + _NODE[0], first[1] + _NODE[1] // 2), (second[0], second[1] + _NODE[1] // 2)
    if x1 > x0:
        return f"M{x0} {y0}H{x1 - 28}C{x1 - 12} {y0} {x1 - 22} {y1} {x1 - 8} {y1}H{x1 - 1}"
    x1 += _NODE[0]  # an edge of a cycle comes back round the right side
    return f"M{x0} {y0 + 10}C{x0 + 28} {y0 + 10} {x1 + 28} {y1 - 10} {x1 + 1} {y1 - 10}"
