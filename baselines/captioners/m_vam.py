"""A reconstruction of M-VAM (Shi et al., ECCV 2020), which matches patches and so allows for a camera that moves."""

import math

import torch
from torch import Tensor, nn

from baselines.captioners.model import Captioner
from baselines.captioners.recurrent import TwoLSTMs, patch_network
from baselines.captioners.settings import LSTMSettings
from baselines.model import Tensors
from baselines.pairs.patches import PatchModel

_VECTORS = 6


class MVAM(PatchModel, Captioner):
    def __init__(self, settings: LSTMSettings, dataset: str = "ovt") -> None:
        super().__init__(settings, dataset)
        channels = settings.patch_width or self.backbone.channels
        self.patches = patch_network(self.backbone.channels, settings.patch_width)
        self.matching = nn.Sequential(nn.Linear(channels, settings.width), nn.LayerNorm(settings.width))
        self.change = nn.Linear(settings.width + 1, 1)
        self.norm = nn.LayerNorm(channels)
        self.decoder = _TopDown(settings, len(self.task.vocabulary), channels)

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        """For each image: its changed patches, its unchanged ones, and what the other image cannot account for."""
        patches = self.patches(inputs.float())
        keys = self.matching(patches)
        likeness = keys @ keys.flip(1).transpose(2, 3) / math.sqrt(keys.shape[-1])
        matches = likeness.softmax(-1)
        best = likeness.amax(-1, keepdim=True) / math.sqrt(keys.shape[-1])
        changed = self.change(torch.cat([(keys - matches @ keys.flip(1)).abs(), best], -1)).sigmoid()
        pooled = [changed * patches, (1 - changed) * patches, changed * (patches - matches @ patches.flip(1))]
        return self.norm(torch.cat([own.sum(2) for own in pooled], 1)), {}


class _TopDown(TwoLSTMs):
    def __init__(self, settings: LSTMSettings, words: int, channels: int) -> None:
        super().__init__(settings, words, _VECTORS, channels)
        self.query = nn.Linear(settings.width, channels)
        self.roles = nn.Parameter(torch.randn(_VECTORS, channels) / 2)
        self.score = nn.Linear(channels, 1, bias=False)

    def weigh(self, hidden: Tensor, vectors: Tensor) -> Tensor:
        return self.score((self.query(hidden)[:, None] + vectors + self.roles).tanh())[..., 0]
