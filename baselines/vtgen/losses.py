"""VTGen's node and edge losses."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional

from baselines.model import Tensors
from baselines.pairs.fields import Fields


def graph_losses(
    fields: Fields, nodes: Tensor, edges: Tensor, changes: Tensor, order: Tensor, matching: bool
) -> Tensors:
    """With `matching`, each pair's changes go to the queries by the cheapest permutation; without, in sorted order.

    nodes: (pairs, queries, logits). edges: (pairs, queries, queries). The targets are `fields.encode`'s.
    """
    count = nodes.shape[1]
    spare = max(count - changes.shape[1], 0)
    changes = torch.cat([changes, changes.new_tensor([fields.no_change, 0, 0, 0]).expand(len(changes), spare, 4)], 1)[
        :, :count
    ]
    order = functional.pad(order, (0, spare, 0, spare))[:, :count, :count]
    real = changes[..., 0] != fields.no_change
    kind, *contents = (
        -field.gather(2, classes[:, None].expand(-1, count, -1))
        for field, classes in zip(fields.log_probabilities(nodes), changes.unbind(-1), strict=True)
    )
    costs = (kind + sum(contents) * real[:, None]).transpose(1, 2)  # (pairs, changes, queries)
    queries = cheapest_permutations(costs) if matching else torch.arange(count).expand(len(nodes), -1)
    queries = queries.to(nodes.device)
    pairs = torch.arange(len(nodes), device=nodes.device)[:, None, None]
    logits = edges[pairs, queries[:, :, None], queries[:, None]]
    counted = real[:, :, None] & real[:, None] & ~torch.eye(count, dtype=torch.bool, device=nodes.device)
    edge_costs = functional.binary_cross_entropy_with_logits(logits, order.float(), reduction="none")
    return {
        "nodes": costs.gather(2, queries[..., None]).sum() / len(nodes),
        "edges": (edge_costs * counted).sum() / len(nodes),
    }


def cheapest_permutations(costs: Tensor) -> Tensor:
    """For each square matrix, the column of each row. A NaN is left for the trainer to find in the loss."""
    matrices = costs.detach().nan_to_num(0, 0, 0).cpu().numpy()
    return torch.from_numpy(np.array([linear_sum_assignment(matrix)[1] for matrix in matrices]))
