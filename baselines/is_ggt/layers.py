"""What IS-GGT's two networks share."""

import torch
from torch import Tensor
from torch.nn import functional

from baselines.scene_graphs.scenes import Scenes

BOX_MEASURES, PAIR_MEASURES = 8, 20


def entity_inputs(scenes: Scenes) -> Tensor:
    """(images, entities, features + 8). Features are normalised, as each detector has its own scale."""
    features = scenes.features.float()
    corners, sizes = scenes.boxes, _sizes(scenes.boxes)
    measures = torch.cat([corners * 4 - 2, sizes * 4 - 1, sizes.log() + 1.5], -1)
    return torch.cat([functional.layer_norm(features, features.shape[-1:]), measures], -1)


def pair_measures(first: Tensor, second: Tensor) -> Tensor:
    """From two (..., 4) boxes to (..., 20) numbers near 0 that say how the first lies to the second."""
    first, second = torch.broadcast_tensors(first, second)
    a, b, shifts = _sizes(first), _sizes(second), first - second
    offset = (shifts[..., :2] + shifts[..., 2:]) / 2
    overlap = first[..., 2:].minimum(second[..., 2:]) - first[..., :2].maximum(second[..., :2])
    shared, area_a, area_b = (own.prod(-1, keepdim=True) for own in (overlap.clamp(min=0), a, b))
    distance = offset.norm(dim=-1, keepdim=True)
    ratios = torch.cat([shifts * 8, offset * 2 / a, offset * 2 / b, overlap / a.minimum(b), distance * 8], -1).asinh()
    shares = torch.cat([shared / area_a, shared / area_b, shared / (area_a + area_b - shared)], -1) * 2
    return torch.cat([ratios, shares, (a / b).log(), offset / (distance + 1e-3), overlap * 4], -1)


def _sizes(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)
