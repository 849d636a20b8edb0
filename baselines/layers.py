"""Pieces of networks that several models use."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ovt.vocabulary import COLORS, MATERIALS, SHAPES

_GROUPS = (len(COLORS), len(MATERIALS), len(SHAPES))
ATTRIBUTES = sum(_GROUPS)
_LONGEST_PERIOD = 40
_IMAGENET_LEVELS = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


def identity_log_probabilities(logits: Tensor, groups: Sequence[int] = _GROUPS) -> Tensor:
    """From the logits of each group of attributes to every combination of them: by default, from 13 to `IDENTITIES`."""
    joint, *others = (group.log_softmax(-1) for group in logits.split(list(groups), -1))
    for group in others:
        joint = (joint[..., None] + group[..., None, :]).flatten(-2)
    return joint


def working_type(device: torch.device) -> torch.dtype:
    """What matrix products are computed in at present."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32


def centred_pixels(images: Tensor) -> Tensor:
    """From uint8 (pairs, n, height, width, c) to (pairs * n, c, height, width) in about -2..2, channels last."""
    pixels = images.flatten(0, 1).permute(0, 3, 1, 2).to(working_type(images.device))
    return pixels.sub_(128).mul_(1 / 64)  # exact in bfloat16 too


def imagenet_pixels(images: Tensor) -> Tensor:
    """From uint8 (images, height, width, 3) to (images, 3, height, width), as ImageNet's networks take them."""
    mean, deviation = _IMAGENET_LEVELS.to(images.device, non_blocking=True)
    return ((images - mean) / deviation).permute(0, 3, 1, 2)


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, batch_norm: bool = True) -> nn.Module:
    """A convolution, a normalisation and a ReLU. A kernel as wide as its stride cuts the picture into patches."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, 0 if kernel == stride else kernel // 2, bias=False),
        nn.BatchNorm2d(outputs) if batch_norm else nn.GroupNorm(1, outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int, batch_norm: bool = True) -> None:
        super().__init__()
        self.layer = convolution(width, width, batch_norm=batch_norm)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layer(features)


def position_waves(places: Tensor, width: int) -> Tensor:
    """From (..., 2) rows and columns of patches to (..., width) sines and cosines, with periods from 3 to 40."""
    periods = torch.logspace(math.log10(3), math.log10(_LONGEST_PERIOD), width // 4, device=places.device)
    angles = (places[..., None] * math.tau / periods).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], -1)


def wave_places(waves: Tensor) -> Tensor:
    """The inverse of `position_waves`, for places from 0 to 19."""
    sines, cosines = waves.float().unflatten(-1, (2, 2, -1))[..., -1].unbind(-2)
    return (sines.atan2(cosines) * (_LONGEST_PERIOD / math.tau)).clamp(min=0)
