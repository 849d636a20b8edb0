"""TranceNet (Hong et al., CVPR 2021): a ResNet on the stacked pair, and a GRU that emits a whole change a step."""

import torch
from torch import Tensor, nn

from baselines.captioners.model import Captioner, State
from baselines.captioners.recurrent import Recurrent
from baselines.captioners.settings import TranceNetSettings
from baselines.layers import centred_pixels, convolution
from baselines.model import Tensors
from baselines.pairs.images import HALVED, halved

_EMBEDDING = 16


class TranceNet(Captioner):
    form = "rows"

    def __init__(self, settings: TranceNetSettings, dataset: str = "ovt") -> None:
        super().__init__(dataset)
        self._blind, channels = settings.blind, settings.channels
        if settings.stem == "resnet":
            layers = [convolution(6, channels, 7, 2), nn.MaxPool2d(3, 2, 1)]
        else:
            layers = [convolution(6, channels, 4, 4)]
        for stage in range(4):
            wide = settings.channels << stage
            layers += [_Block(channels, wide), *(_Block(wide, wide) for _ in range(settings.blocks - 1))]
            channels = wide
        self.encoder = nn.Sequential(
            *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, settings.width)
        )
        self.decoder = _Steps(settings, len(self.task.vocabulary), self.task.shapes[self.form][1])

    @property
    def cache_key(self) -> str:
        return HALVED + ", blind" * self._blind

    def prepare(self, images: Tensor) -> Tensor:
        return halved(torch.zeros_like(images) if self._blind else images)

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensors]:
        return self.encoder(centred_pixels(torch.cat(inputs.split(1, 1), -1))), {}


class _Block(nn.Module):
    """ResNet's basic block. One that widens also halves the picture."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        last = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.layers = nn.Sequential(convolution(inputs, outputs, 3, stride), *last)
        shortcut = (nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)) if stride > 1 else ()
        self.shortcut = nn.Sequential(*shortcut)

    def forward(self, features: Tensor) -> Tensor:
        return (self.layers(features) + self.shortcut(features)).relu_()


class _Steps(Recurrent):
    def __init__(self, settings: TranceNetSettings, words: int, per_step: int) -> None:
        super().__init__(words, settings.width, _EMBEDDING, settings.dropout, per_step)
        self.cell = nn.GRUCell(settings.width + per_step * _EMBEDDING, settings.width)

    def start(self, memory: Tensor, steps: int) -> State:
        return [memory, torch.zeros_like(memory, dtype=torch.float32)]

    def advance(self, state: State, embedded: Tensor) -> Tensor:
        state[1] = self.cell(torch.cat([state[0], embedded], 1), state[1])
        return state[1]
