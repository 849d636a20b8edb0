"""A transformer layer, and the ways in which a decoder attends to its own past."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.layers import working_type

# From (..., 3, heads, d) queries, keys and values to (..., heads, d).
Attend = Callable[[Tensor], Tensor]


class SquaredReLU(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        positive = values.relu()
        return positive * positive


class Layer(nn.Module):
    """A transformer layer whose caller decides what attends to what."""

    def __init__(self, width: int, heads: int, dropout: float, squared: bool = False) -> None:
        super().__init__()
        self.width, self.heads = width, heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            SquaredReLU() if squared else nn.ReLU(inplace=True),
            nn.Linear(4 * width, width),
            nn.Dropout(dropout),
        )

    def forward(self, items: Tensor, attend: Attend, consult: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """`consult` gives what else is added to the items, after they have attended to each other."""
        items = items + self.merge(attend(self.project(items).unflatten(-1, (3, self.heads, -1))).flatten(-2))
        if consult:
            items = items + consult(items)
        return items + self.feed(items)

    def new_cache(self, rows: int, steps: int) -> Tensor:
        """Room for keys and values: (rows, 2, heads, steps, d)."""
        device = self.merge[0].weight.device
        shape = (rows, 2, self.heads, steps, self.width // self.heads)
        return torch.empty(shape, dtype=working_type(device), device=device)  # type: ignore[arg-type]


def attend_to_all(projected: Tensor, causal: bool = False) -> Tensor:
    queries, keys, values = projected.permute(2, 0, 3, 1, 4)
    return functional.scaled_dot_product_attention(queries, keys, values, is_causal=causal).transpose(1, 2)


def attend_causally(projected: Tensor) -> Tensor:
    return attend_to_all(projected, causal=True)


def attend_to_cache(cache: Tensor, step: int, projected: Tensor) -> Tensor:
    """One token of each row, whose keys and values join the cache."""
    cache[:, :, :, step] = projected[:, 0, 1:]
    keys, values = cache[:, :, :, : step + 1].unbind(1)
    return functional.scaled_dot_product_attention(projected[:, :, 0].transpose(1, 2), keys, values).transpose(1, 2)
