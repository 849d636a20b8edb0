"""A transformer that emits words, and keeps its keys and values from step to step."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from baselines.attention import Attend, Layer, attend_causally, attend_to_cache
from baselines.captioners.model import Decoder, State


class TransformerDecoder(Decoder):
    def __init__(self, layers: list[Layer], words: int, steps: int) -> None:
        super().__init__()
        width = layers[0].width
        self._stack = [(layer, _Reader(width, layer.heads)) for layer in layers]
        self.layers = nn.ModuleList(nn.ModuleList(own) for own in self._stack)
        self.embedding = nn.Embedding(words, width)
        self.positions = nn.Parameter(torch.randn(steps, width) / 2)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, words))

    def forward(self, memory: Tensor, previous: Tensor, going: list[int]) -> Tensor:
        items = self.embedding(previous[..., 0]) + self.positions[: len(going)]
        return self._read(items, self._remember(memory), [attend_causally] * len(self._stack))[:, :, None]

    def start(self, memory: Tensor, steps: int) -> State:
        return [*self._remember(memory), *(layer.new_cache(len(memory), steps) for layer, _ in self._stack)]

    def step(self, state: State, previous: Tensor, step: int) -> Tensor:
        memories, caches = state[: len(self._stack)], state[len(self._stack) :]
        attends: list[Attend] = [partial(attend_to_cache, cache, step) for cache in caches]
        return self._read(self.embedding(previous) + self.positions[step], memories, attends)

    def _remember(self, memory: Tensor) -> list[Tensor]:
        return [reader.remember(memory) for _, reader in self._stack]

    def _read(self, items: Tensor, memories: list[Tensor], attends: list[Attend]) -> Tensor:
        for (layer, reader), memory, attend in zip(self._stack, memories, attends, strict=True):
            items = layer(items, attend, partial(reader, memory))
        return self.head(items)


class _Reader(nn.Module):
    """Attention from words to the memory."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.Unflatten(-1, (heads, -1)))
        self.project = nn.Sequential(nn.Linear(width, 2 * width), nn.Unflatten(-1, (2, heads, -1)))
        self.merge = nn.Linear(width, width)

    def remember(self, memory: Tensor) -> Tensor:
        """Keys and values: (pairs, 2, heads, items, d)."""
        return self.project(memory).permute(0, 2, 3, 1, 4).contiguous()

    def forward(self, remembered: Tensor, items: Tensor) -> Tensor:
        keys, values = remembered.unbind(1)
        read = functional.scaled_dot_product_attention(self.query(items).transpose(1, 2), keys, values)
        return self.merge(read.transpose(1, 2).flatten(2))
