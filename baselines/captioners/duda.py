"""DUDA (Park et al., ICCV 2019): attention on each image, guided by their difference."""

import torch
from torch import Tensor, nn

from baselines.captioners.model import Captioner
from baselines.captioners.recurrent import TwoLSTMs, patch_network
from baselines.captioners.settings import DUDASettings
from baselines.model import Tensors
from baselines.pairs.patches import PatchModel

_HIDDEN = 128


class DUDA(PatchModel, Captioner):
    def __init__(self, settings: DUDASettings, dataset: str = "ovt") -> None:
        super().__init__(settings, dataset)
        self._sparsity, channels = settings.sparsity, (settings.patch_width or self.backbone.channels) + 2
        self.patches = patch_network(self.backbone.channels, settings.patch_width)
        self.hidden = nn.Linear(2 * channels, _HIDDEN)
        self.attention = nn.Sequential(nn.GroupNorm(32, _HIDDEN), nn.ReLU(), nn.Conv1d(_HIDDEN, 1, 1), nn.Sigmoid())
        self.decoder = _Speaker(settings, len(self.task.vocabulary), channels)

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        maps, places = self.backbone.aligned(inputs, self.patches(inputs.float()))
        coordinates = 2 * places / places.new_tensor(self.backbone.grid) - 1
        images = torch.cat([maps, coordinates[:, None].expand(-1, 2, -1, -1)], -1)
        difference = (images[:, 1:] - images[:, :1]).expand_as(images)
        hidden = self.hidden(torch.cat([images, difference], -1))
        attention = self.attention(hidden.flatten(0, 1).transpose(1, 2)).unflatten(0, (-1, 2))
        before, after = (attention @ images)[:, :, 0].unbind(1)
        sparsity = self._sparsity * attention.float().sum(-1).mean()
        return torch.stack([before, after - before, after], 1), {"attention": sparsity}


class _Speaker(TwoLSTMs):
    def __init__(self, settings: DUDASettings, words: int, channels: int) -> None:
        super().__init__(settings, words, 3, channels)
        self.weights = nn.Linear(settings.width, 3)

    def weigh(self, hidden: Tensor, vectors: Tensor) -> Tensor:
        return self.weights(hidden)
