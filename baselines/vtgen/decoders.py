"""The two kinds of decoder in the paper's Table 2. Each maps (pairs, items, width) to the same shape."""

from typing import Any

import torch
from torch import Tensor, nn

from baselines.attention import SquaredReLU
from baselines.vtgen.settings import VTGenSettings


def layer_options(settings: VTGenSettings) -> dict[str, Any]:
    return {
        "d_model": settings.width,
        "nhead": settings.heads,
        "dim_feedforward": 4 * settings.width,
        "dropout": settings.dropout,
        "activation": SquaredReLU() if settings.products else "relu",
        "batch_first": True,
        "norm_first": True,
    }


class Pairing(nn.Module):
    """From (pairs, queries, width) to one item for each ordered pair of queries, which is linear in the two."""

    def __init__(self, settings: VTGenSettings) -> None:
        super().__init__()
        self._width = settings.width
        self.norm = nn.LayerNorm(settings.width)
        self.linear = nn.Linear(settings.width, (4 if settings.products else 2) * settings.width)

    def forward(self, queries: Tensor, first: Tensor, second: Tensor) -> Tensor:
        roles = self.linear(self.norm(queries)).chunk(2, -1)
        (a, *factor_a), (b, *factor_b) = (
            role.index_select(1, own).split(self._width, -1) for role, own in zip(roles, (first, second), strict=True)
        )
        return a + b + factor_a[0] * factor_b[0] * 2 if factor_a else a + b


def self_attention(settings: VTGenSettings, layers: int) -> nn.Module:
    stack = [nn.TransformerEncoderLayer(**layer_options(settings)) for _ in range(layers)]
    return nn.Sequential(*stack, nn.LayerNorm(settings.width))


def decoder(settings: VTGenSettings) -> nn.Module:
    if settings.decoder == "transformer":
        return self_attention(settings, settings.layers)
    stack = [GraphConvolution(settings.width) for _ in range(settings.layers)]
    return nn.Sequential(*stack, nn.LayerNorm(settings.width))


class GraphConvolution(nn.Module):
    """An MLP on each ordered pair of items, joined end to end. An item gathers the pairs that it is part of.

    Both linear layers commute with the joining and the gathering, so only the ReLU is computed for every pair.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.hidden = nn.Linear(width, 2 * width)
        self.output = nn.Linear(2 * width, width)

    def forward(self, items: Tensor) -> Tensor:
        first, second = self.hidden(self.norm(items)).chunk(2, -1)
        pairs = (first[:, :, None] + second[:, None]).relu_()
        return items + self.output(torch.cat([pairs.mean(2), pairs.mean(1)], -1))
