"""The frozen backbones. Each turns pictures into patches: bfloat16, (pairs, 2, patches, channels)."""

import math
from typing import Self

import torch
from torch import Tensor, nn

from baselines.checkpoints import digest
from baselines.hardware import autocast, describe_arithmetic
from baselines.hub import make_resnet
from baselines.layers import imagenet_pixels, position_waves, wave_places
from baselines.pairs.namer import CHANNELS, Namer
from ovt.scene import Size
from sgbase.errors import UserError

_STRIDE = 16
_WAVES = 32
_SPREAD = 0.7  # patches, over which a named patch stands for its neighbours


class _Backbone(nn.Module):
    """`first_wave` is the channel from which a patch holds its place, as `position_waves`."""

    cells: Tensor

    def __init__(self, frame: Size, first_wave: int) -> None:
        super().__init__()
        self.grid, self._waves = (frame[1] // _STRIDE, frame[0] // _STRIDE), slice(first_wave, first_wave + _WAVES)
        self.register_buffer("cells", torch.cartesian_prod(*map(torch.arange, self.grid)).float(), persistent=False)

    def places(self, patches: Tensor) -> Tensor:
        """Each patch's row and column."""
        return wave_places(patches[..., self._waves]).minimum(self.cells[-1])

    def aligned(self, patches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """The `features` of both images' patches at the same places, and those places: (pairs, n, 2)."""
        return features, self.places(patches[:, 0])


class NamedPatches(_Backbone):
    """The patches of a trained `Namer` that likeliest show objects: their features, what it says, and their places."""

    def __init__(self, count: int, dataset: str) -> None:
        namer = Namer(dataset)
        super().__init__(namer.task.recipe.FRAME, CHANNELS)
        self.namer, self.count, self.channels = namer, count, CHANNELS + _WAVES + namer.head.out_features

    def aligned(self, patches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each image is read as a smooth map, at the places of both images' patches."""
        own = self.places(patches)
        places = own.flatten(1, 2)
        nearness = (-(places[:, None, :, None] - own[:, :, None]).square().sum(-1) / (2 * _SPREAD**2)).exp()
        return nearness / nearness.sum(-1, keepdim=True).clamp(min=1) @ features, places

    def train(self, mode: bool = True) -> Self:
        """The namer stays frozen, batch statistics included, whatever the rest of the model does."""
        return self

    @property
    def key(self) -> str:
        arithmetic = describe_arithmetic(self.namer.head.weight.device)
        return f"{self.count} named patches, {digest(self.namer).hex()}, {arithmetic}"

    @torch.no_grad()
    def prepare(self, images: Tensor) -> Tensor:
        # Kernels round differently for different shapes. Fixed ones keep patches from depending on the batch's size.
        halves = self.namer.eval().prepare(images)
        padded = torch.cat([halves, halves.new_zeros(-len(halves) % 8, *halves.shape[1:])])
        return torch.cat([self._patches(own) for own in padded.split(8)])[: len(images)]

    def _patches(self, halves: Tensor) -> Tensor:
        device = self.namer.head.weight.device
        with autocast(device):
            features = self.namer.features(halves.to(device))
            logits = self.namer.head(features).float()
        objects = self.namer.object_log_probabilities(logits)
        # Each identity puts forward its likeliest patch. Patches that none puts forward rank after all of those.
        scores, proposed = objects.max(2)
        own_scores, identities = objects.max(3)
        kept = (own_scores - 1000).scatter_reduce(2, proposed, scores, "amax").topk(self.count).indices

        def keep(values: Tensor) -> Tensor:
            return values.take_along_dim(kept[..., None], 2)

        # An object that several patches show lies between them.
        spread = objects.transpose(2, 3).take_along_dim(keep(identities[..., None]), 2)
        places = position_waves(spread.softmax(3) @ self.cells, _WAVES)
        groups = self.namer.task.fields.groups
        said = [own.softmax(-1) for own in keep(logits)[..., 1:].split([*groups, 3, *groups], -1)]
        sureness = (spread.logsumexp(3, keepdim=True).exp() * 8).clamp(max=1)  # an image holds about eight objects
        parts = [nn.functional.layer_norm(keep(features).float(), [CHANNELS]) / 4, places]
        return torch.cat([*parts, torch.cat([*said, sureness], -1) * math.sqrt(8)], -1).bfloat16()


class FrozenResNet(_Backbone):
    """Every patch of an ImageNet ResNet's `layer3`. A run stores the digest of its weights, and not the weights."""

    digest: Tensor

    def __init__(self, name: str, frame: Size) -> None:
        network = make_resnet(name, features_only=True, out_indices=(3,))
        super().__init__(frame, network.feature_info.channels()[0])
        # In a list, to stay out of the state and of `train()`.
        self._networks = [network.eval().to(memory_format=torch.channels_last)]
        self.channels = network.feature_info.channels()[0] + _WAVES
        self.name = name
        self.register_buffer("digest", torch.tensor(list(digest(network)), dtype=torch.uint8))
        self.register_load_state_dict_pre_hook(_check_digest)

    @property
    def key(self) -> str:
        return f"{self.name}, {bytes(self.digest.tolist()).hex()}, {describe_arithmetic(self.digest.device)}"

    @torch.no_grad()
    def prepare(self, images: Tensor) -> Tensor:
        device, network = self.digest.device, self._networks[0]
        if next(network.parameters()).device != device:
            network.to(device)
        pixels = imagenet_pixels(images.flatten(0, 1).to(device, non_blocking=True))
        with autocast(device):
            # On a CPU, one pair at a time keeps features from depending on the batch's size.
            features = [network(own)[0].bfloat16() for own in pixels.split(2 if device.type == "cpu" else 128)]
        patches = torch.cat(features).permute(0, 2, 3, 1).reshape(len(images), 2, len(self.cells), -1)
        return torch.cat([patches, position_waves(self.cells, _WAVES).bfloat16().expand(len(images), 2, -1, -1)], -1)


def _check_digest(backbone: FrozenResNet, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    if not state.get(f"{prefix}digest", backbone.digest).cpu().equal(backbone.digest.cpu()):
        raise UserError(f"the weights of {backbone.name} are not those that this run was trained on")
