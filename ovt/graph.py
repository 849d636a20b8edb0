"""OVT's answer: a set of changes, and the order that they need."""

from typing import TYPE_CHECKING

import msgspec

from ovt import dag
from ovt.vocabulary import NONE

if TYPE_CHECKING:
    import networkx


class Change(msgspec.Struct, frozen=True, order=True, gc=False, rename={"source": "from", "target": "to"}):
    """One object added, deleted or moved. `source` and `target` (`from` and `to` in files) name what is underneath."""

    type: str
    object: str
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.type} {self.object} {self.source} {self.target}"

    def ends(self) -> list[str]:
        """Such as `["from ground", "to red metal cube"]`. An add has no from, and a delete no to."""
        return [f"{word} {name}" for word, name in (("from", self.source), ("to", self.target)) if name != NONE]


class Graph(msgspec.Struct, frozen=True, gc=False):
    """Changes in no particular order. An edge (a, b) in `order` says that `changes[a]` must precede `changes[b]`."""

    changes: tuple[Change, ...] = ()
    order: tuple[dag.Edge, ...] = ()

    @property
    def layers(self) -> int:
        """The number of changes in the longest chain."""
        return max(dag.depths(len(self.changes), self.order), default=-1) + 1

    def canonical(self) -> "Graph":
        """The same graph with sorted changes and edges, so that `==` ignores list order if no change is repeated."""
        ranking = sorted(range(len(self.changes)), key=self.changes.__getitem__)
        return self.reordered(ranking)

    def reordered(self, indices: list[int]) -> "Graph":
        """The same graph with its changes listed as the permutation `indices` says."""
        place = {old: new for new, old in enumerate(indices)}
        order = sorted({(place[first], place[second]) for first, second in self.order})
        return Graph(tuple([self.changes[index] for index in indices]), tuple(order))

    def describe(self) -> str:
        """One numbered line for each change, which names the changes that it waits for."""
        lines = []
        for node, change in enumerate(self.changes):
            waits = " and ".join(str(first) for first, second in self.order if second == node)
            lines.append(
                ", ".join([f"{node} {change.type} {change.object}", *change.ends(), *[f"after {waits}"] * bool(waits)])
            )
        return "\n".join(lines) or "No change"

    def to_networkx(self) -> "networkx.DiGraph":
        """Node i is `changes[i]`, with the attributes `type`, `object`, `from` and `to`."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(enumerate(map(msgspec.to_builtins, self.changes)))
        graph.add_edges_from(self.order)
        return graph
