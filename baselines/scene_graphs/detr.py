"""Pretrained DETR (Carion et al. 2020): IS-GGT's global context, and the objects of any photo."""

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

from baselines.hardware import autocast
from baselines.hub import pretrained
from baselines.layers import imagenet_pixels
from leaderboard.scene_graphs.boxes import resized

NAME = "facebook/detr-resnet-50"
WIDTH = 256

_GRID = 7
_SIDES = (800, 1333)
_STRIDE = 32


class Detr:
    def __init__(self, device: torch.device) -> None:
        network = pretrained("DetrForObjectDetection", NAME, use_safetensors=True)
        self._network, self._device = network.to(device, memory_format=torch.channels_last).eval(), device

    @torch.inference_mode()
    def context(self, photo: Image.Image) -> np.ndarray:
        """(49, 256): the encoder's map, pooled."""
        pixels = self._pixels(photo)
        with autocast(self._device):
            tokens = self._network.model(pixels).encoder_last_hidden_state.float()
        grid = tokens.transpose(1, 2).unflatten(2, [-(-side // _STRIDE) for side in pixels.shape[2:]])
        return functional.adaptive_avg_pool2d(grid.cpu(), _GRID)[0].flatten(1).T.numpy()

    @torch.inference_mode()
    def detect(self, photo: Image.Image, least_score: float) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Boxes in the photo's pixels, their names in COCO, and their scores, surest first."""
        found = self._network(self._pixels(photo))
        scores, labels = found.logits[0].softmax(-1)[:, :-1].cpu().max(-1)
        kept = scores.argsort(descending=True, stable=True)[: int((scores >= least_score).sum())]
        centres, sizes = found.pred_boxes[0].cpu()[kept].split(2, -1)
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1) * torch.tensor(photo.size * 2)
        return (
            boxes.numpy(),
            [self._network.config.id2label[own] for own in labels[kept].tolist()],
            scores[kept].numpy(),
        )

    def _pixels(self, photo: Image.Image) -> torch.Tensor:
        scaled = photo.resize(resized(photo.size, *_SIDES), Image.Resampling.BILINEAR)
        return imagenet_pixels(torch.from_numpy(np.array(scaled))[None].to(self._device))
