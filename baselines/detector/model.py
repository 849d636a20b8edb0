"""A Faster R-CNN on one feature map. An entity's features are what its box head gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from timm.layers import freeze_batch_norm_2d
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import MultiScaleRoIAlign

from baselines.detector.settings import TINY, DetectorSettings
from baselines.hub import make_resnet
from baselines.layers import Residual, convolution, imagenet_pixels
from baselines.model import Learner, Tensors
from baselines.scene_graphs.entities import Entities
from leaderboard.scene_graphs.boxes import rescaled, resized

_PADDING = 16  # the largest stride


class Photos(NamedTuple):
    pixels: Tensor  # uint8, (photos, height, width, 3), scaled and padded
    sizes: list[tuple[int, int]]  # each one's height and width within that
    boxes: list[Tensor]  # the true ones, scaled
    labels: list[Tensor]


def scaled_photos(
    settings: DetectorSettings,
    photos: Sequence[Image.Image],
    boxes: Sequence[np.ndarray],
    labels: Sequence[np.ndarray] = (),
) -> Photos:
    sizes = [resized(photo.size, settings.short_side, settings.long_side) for photo in photos]
    width, height = -(-np.max(sizes, 0) // _PADDING) * _PADDING
    pixels = np.full((len(photos), height, width, 3), 115, np.uint8)
    scaled = []
    for frame, photo, size, own in zip(pixels, photos, sizes, boxes, strict=True):
        frame[: size[1], : size[0]] = photo.resize(size, Image.Resampling.BILINEAR)
        scaled.append(torch.from_numpy(rescaled(own, photo.size, size)))
        scaled[-1][:, 2:].clamp_(min=scaled[-1][:, :2] + 1)  # a box with no area has no logarithm
    return Photos(
        torch.from_numpy(pixels), [size[::-1] for size in sizes], scaled, [torch.tensor(own).long() for own in labels]
    )


class Detector(Learner):
    def __init__(self, settings: DetectorSettings, objects: Sequence[str]) -> None:
        super().__init__()
        self._settings = settings
        if settings.backbone == TINY:
            channels, self.width, pooled, anchors = 64, 256, 5, AnchorGenerator(((32, 64, 128),), ((1.0,),))
            stem = convolution(3, 32, 4, 4), convolution(32, channels, 3, 2)
            backbone = nn.Sequential(*stem, *(Residual(channels) for _ in range(3)))
            head: nn.Module = TwoMLPHead(channels * pooled**2, self.width)
        else:
            backbone, head, channels, self.width = _resnet_parts(settings.backbone, pretrained=False)
            pooled, anchors = 14, AnchorGenerator(((32, 64, 128, 256, 512),), ((0.5, 1.0, 2.0),))
        backbone.out_channels = channels  # type: ignore[assignment]
        self.network = FasterRCNN(
            backbone,
            rpn_anchor_generator=anchors,
            **{f"rpn_pre_nms_top_n_{mode}": 8 * settings.proposals for mode in ("train", "test")},
            **{f"rpn_post_nms_top_n_{mode}": settings.proposals for mode in ("train", "test")},
            box_roi_pool=MultiScaleRoIAlign(["0"], pooled, 1),
            box_head=head,
            box_predictor=FastRCNNPredictor(self.width, len(objects) + 1),
            box_batch_size_per_image=settings.regions,
            box_positive_fraction=0.5,
            box_score_thresh=settings.least_score,
            box_detections_per_img=settings.detections,
        )

    def load_pretrained(self) -> None:
        if self._settings.backbone != TINY:
            backbone, head, *_ = _resnet_parts(self._settings.backbone, pretrained=True)
            self.network.backbone.load_state_dict(backbone.state_dict())
            self.network.roi_heads.box_head.load_state_dict(head.state_dict())

    def forward(self, photos: Photos) -> Tensors:
        """The four terms of the loss."""
        targets = [{"boxes": own, "labels": labels} for own, labels in zip(photos.boxes, photos.labels, strict=True)]
        return self._run(photos, targets)[2]

    def entities(
        self, photos: Sequence[Image.Image], boxes: Sequence[np.ndarray]
    ) -> tuple[list[Entities], list[Entities]]:
        """Each photo's detections, and what it makes of the given boxes."""
        device, heads = next(self.parameters()).device, self.network.roi_heads
        scaled = scaled_photos(self._settings, photos, boxes)
        maps, found, _ = self._run(scaled._replace(pixels=scaled.pixels.to(device)), None)
        regions = [torch.cat([own["boxes"], given.to(device)]) for own, given in zip(found, scaled.boxes, strict=True)]
        with torch.autocast(device.type, enabled=False):
            features = heads.box_head(heads.box_roi_pool(maps, regions, scaled.sizes))
            scores, labels = heads.box_predictor(features)[0].softmax(1)[:, 1:].max(1)
        columns = (own.cpu().split(list(map(len, regions))) for own in (labels + 1, scores, features.clamp(max=6e4)))
        detected, true = [], []
        for photo, size, own, given, *said in zip(photos, scaled.sizes, found, boxes, *columns, strict=True):
            places, names, sureness = (own[key].cpu().numpy() for key in ("boxes", "labels", "scores"))
            count, originals = len(names), rescaled(places, size[::-1], photo.size)
            detected.append(Entities(originals, names, sureness, said[2][:count].numpy()))
            true.append(Entities(given, *(column[count:].numpy() for column in said)))
        return detected, true

    def _run(self, photos: Photos, targets: list[Tensors] | None) -> tuple[Tensors, list[Tensors], Tensors]:
        pixels = imagenet_pixels(photos.pixels)
        maps = {"0": self.network.backbone(pixels).float()}
        with torch.autocast(pixels.device.type, enabled=False):  # bfloat16 cannot hold a box's corners
            proposals, first = self.network.rpn(ImageList(pixels, photos.sizes), maps, targets)
            found, second = self.network.roi_heads(maps, proposals, photos.sizes, targets)
        return maps, found, first | second


def _resnet_parts(name: str, pretrained: bool) -> tuple[nn.Sequential, nn.Module, int, int]:
    """All up to `layer3`, and `layer4` as the box head, with their widths. The first layers stay frozen."""
    net = freeze_batch_norm_2d(make_resnet(name, pretrained))
    stem = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1).requires_grad_(False)
    head = nn.Sequential(net.layer4, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(stem, net.layer2, net.layer3), head, net.feature_info[3]["num_chs"], net.num_features
