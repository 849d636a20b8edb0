"""A graph as class numbers, and the heads' outputs as log-probabilities of them."""

import numpy as np
import torch
from torch import Tensor

from baselines.layers import ATTRIBUTES, identity_log_probabilities
from ovt.graph import Change, Graph
from ovt.patterns import MAX_CHANGES
from ovt.vocabulary import CHANGE_TYPES, IDENTITIES, NAMES

NO_CHANGE = len(CHANGE_TYPES)
# A place has logits for being an object, the ground or none, and then for that object's attributes.
PLACE_LOGITS = 3 + ATTRIBUTES
FIELD_LOGITS = (NO_CHANGE + 1, ATTRIBUTES, PLACE_LOGITS, PLACE_LOGITS)  # type, object, from, to


def encode(graph: Graph) -> dict[str, np.ndarray]:
    """`changes` is (10, 4), sorted, with `NO_CHANGE` as the type of unused rows. `order` is (10, 10)."""
    graph = graph.canonical()
    changes, order = np.zeros((MAX_CHANGES, 4), np.int64), np.zeros((MAX_CHANGES, MAX_CHANGES), np.uint8)
    changes[:, 0] = NO_CHANGE
    for row, own in enumerate(graph.changes):
        changes[row] = CHANGE_TYPES.index(own.type), *map(NAMES.index, (own.object, own.source, own.target))
    for edge in graph.order:
        order[edge] = 1
    return {"changes": changes, "order": order}


def most_changes(changes: Tensor) -> int:
    """In any pair of a batch."""
    return int((changes[..., 0] != NO_CHANGE).sum(1).max())


def place_log_probabilities(logits: Tensor) -> Tensor:
    """(..., 50), in the order of `NAMES`."""
    kinds = logits[..., :3].log_softmax(-1)
    return torch.cat([kinds[..., :1] + identity_log_probabilities(logits[..., 3:]), kinds[..., 1:]], -1)


def field_log_probabilities(logits: Tensor) -> list[Tensor]:
    """Of type, object, from and to."""
    kind, identity, source, target = logits.split(FIELD_LOGITS, -1)
    return [kind.log_softmax(-1), identity_log_probabilities(identity), *map(place_log_probabilities, (source, target))]


def decode(nodes: Tensor, edges: Tensor) -> list[Graph]:
    """The queries that likelier hold a change than not. Of two that name one object, the surer stays."""
    fields = field_log_probabilities(nodes)
    sureness = 1 - fields[0][..., NO_CHANGE].exp()
    fields[0] = fields[0][..., :NO_CHANGE]
    classes = torch.stack([field.argmax(-1) for field in fields], -1)
    graphs = []
    for rows, sure, linked in zip(classes.tolist(), sureness.tolist(), (edges > 0).tolist(), strict=True):
        rising = sorted(range(len(rows)), key=sure.__getitem__)
        kept = sorted({rows[query][1]: query for query in rising if sure[query] > 0.5}.values())
        changes = [
            Change(CHANGE_TYPES[kind], IDENTITIES[identity], NAMES[source], NAMES[target])
            for kind, identity, source, target in (rows[query] for query in kept)
        ]
        order = [(a, b) for a, i in enumerate(kept) for b, j in enumerate(kept) if i != j and linked[i][j]]
        graphs.append(Graph(tuple(changes), tuple(order)))
    return graphs
