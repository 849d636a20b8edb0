"""MCCFormers (Qiu et al., ICCV 2021): transformers relate the two images' patches, and another emits the words."""

from functools import partial

import torch
from torch import Tensor, nn

from baselines.attention import Layer, attend_to_all
from baselines.captioners.model import Captioner
from baselines.captioners.settings import MCCFormersSettings
from baselines.captioners.transformer import TransformerDecoder
from baselines.model import Tensors
from baselines.pairs.patches import PatchModel


class _MCCFormers(PatchModel, Captioner):
    def __init__(self, settings: MCCFormersSettings, dataset: str = "ovt") -> None:
        super().__init__(settings, dataset)
        width, self._on_channels = settings.width, settings.join == "channels"
        self.projection = nn.Linear(self.backbone.channels, width)
        self.places = nn.ParameterList(torch.randn(side, width) / 10 for side in self.backbone.grid)
        self.moments = nn.Parameter(torch.randn(2, 1, width) / 2)
        layer = partial(Layer, heads=settings.heads, dropout=settings.dropout, squared=settings.products)
        self.encoder = nn.ModuleList(layer(width) for _ in range(settings.encoder_layers))
        self.norm = nn.LayerNorm(width)
        layers = [layer(width * (1 + self._on_channels)) for _ in range(settings.layers)]
        self.decoder = TransformerDecoder(layers, len(self.task.vocabulary), self.task.shapes[self.form][0])

    def embed(self, inputs: Tensor) -> Tensor:
        cells = self.backbone.places(inputs).round().long().unbind(-1)
        rows, columns = (nn.functional.embedding(at, table) for at, table in zip(cells, self.places, strict=True))
        return self.projection(inputs.float()) + rows + columns

    def join(self, images: Tensor) -> tuple[Tensor, Tensors]:
        return torch.cat(images.unbind(1), 2 if self._on_channels else 1), {}


class MCCFormersD(_MCCFormers):
    """Each image attends to the other, by the same weights."""

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        images = self.embed(inputs)
        for layer in self.encoder:
            images = layer(images, _attend_across)
        return self.join(self.norm(images) + self.moments)


class MCCFormersS(_MCCFormers):
    """Both images' patches attend to each other, as one sequence."""

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        patches = (self.embed(inputs) + self.moments).flatten(1, 2)
        for layer in self.encoder:
            patches = layer(patches, attend_to_all)
        return self.join(self.norm(patches).unflatten(1, (2, -1)))


def _attend_across(projected: Tensor) -> Tensor:
    crossed = torch.cat([projected[:, :, :, :1], projected[:, :, :, 1:].flip(1)], 3)
    return attend_to_all(crossed.flatten(0, 1)).unflatten(0, (-1, 2))
