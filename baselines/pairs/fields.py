"""Changes as class numbers, and a head's outputs as log-probabilities of them."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from baselines.layers import identity_log_probabilities
from ovt.graph import Change, Graph
from ovt.patterns import MAX_CHANGES
from ovt.vocabulary import GROUND, NONE


class Fields:
    """A change's type, object, from and to. An object has one word from each of `groups`."""

    def __init__(self, types: Sequence[str], groups: Sequence[Sequence[str]]) -> None:
        self.types, self.no_change = tuple(types), len(types)
        self.identities = tuple(map(" ".join, product(*groups)))
        self.names = (*self.identities, GROUND, NONE)
        self.groups = [len(group) for group in groups]
        self.attributes = sum(self.groups)
        # A place has logits for being an object, the ground or none, and then for that object's attributes.
        self.place_logits = 3 + self.attributes
        self.logits = [len(types) + 1, self.attributes, self.place_logits, self.place_logits]

    def encode(self, graph: Graph) -> dict[str, np.ndarray]:
        """`changes` is (10, 4), sorted, with `no_change` as the type of unused rows. `order` is (10, 10)."""
        graph = graph.canonical()
        changes, order = np.zeros((MAX_CHANGES, 4), np.int64), np.zeros((MAX_CHANGES, MAX_CHANGES), np.uint8)
        changes[:, 0] = self.no_change
        for row, own in enumerate(graph.changes):
            changes[row] = self.types.index(own.type), *map(self.names.index, (own.object, own.source, own.target))
        for edge in graph.order:
            order[edge] = 1
        return {"changes": changes, "order": order}

    def most_changes(self, changes: Tensor) -> int:
        """In any pair of a batch."""
        return int((changes[..., 0] != self.no_change).sum(1).max())

    def place_log_probabilities(self, logits: Tensor) -> Tensor:
        """In the order of `names`."""
        kinds = logits[..., :3].log_softmax(-1)
        return torch.cat(
            [kinds[..., :1] + identity_log_probabilities(logits[..., 3:], self.groups), kinds[..., 1:]], -1
        )

    def log_probabilities(self, logits: Tensor) -> list[Tensor]:
        """Of type, object, from and to."""
        kind, identity, *places = logits.split(self.logits, -1)
        objects = identity_log_probabilities(identity, self.groups)
        return [kind.log_softmax(-1), objects, *map(self.place_log_probabilities, places)]

    def decode(self, nodes: Tensor, edges: Tensor) -> list[Graph]:
        """The queries that likelier hold a change than not. Of two that name one object, the surer stays."""
        fields = self.log_probabilities(nodes)
        sureness = 1 - fields[0][..., self.no_change].exp()
        fields[0] = fields[0][..., : self.no_change]
        classes = torch.stack([field.argmax(-1) for field in fields], -1)
        graphs = []
        for rows, sure, linked in zip(classes.tolist(), sureness.tolist(), (edges > 0).tolist(), strict=True):
            rising = sorted(range(len(rows)), key=sure.__getitem__)
            kept = sorted({rows[query][1]: query for query in rising if sure[query] > 0.5}.values())
            changes = [Change(self.types[rows[at][0]], *map(self.names.__getitem__, rows[at][1:])) for at in kept]
            order = [(a, b) for a, i in enumerate(kept) for b, j in enumerate(kept) if i != j and linked[i][j]]
            graphs.append(Graph(tuple(changes), tuple(order)))
        return graphs
