"""Overlap between true and predicted boxes, and the frames that detectors resize photos to.

Boxes here are (4, ...) arrays of x1, y1, x2, y2. A box covers both its end pixels, so sides have 1 added.
"""

from typing import NamedTuple

import numpy as np

from vg_tools import SceneGraphs, ragged


class Objects(NamedTuple):
    """The predicted objects of a batch, which are partly the true ones outside sgdet."""

    offsets: np.ndarray
    boxes: np.ndarray  # (4, objects) float32
    labels: np.ndarray


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, in the boxes' own precision and in the reference's order of operations."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        sides = np.maximum(np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2]) + 1, 0)
        shared = sides[0] * sides[1]
        return shared / (_area(first) + _area(second) - shared)


def _area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[2] - boxes[0] + 1) * (boxes[3] - boxes[1] + 1)


def near_pairs(truth: SceneGraphs, chosen: np.ndarray, objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (true box among `chosen`, predicted box of its image) whose IoU may reach a half, in that order.

    Such a true box covers half of the predicted one, and so its centre: a far cheaper test than the IoU.
    """
    images = ragged.owners(truth.box_offsets)[chosen]
    predicted, offsets = ragged.select(objects.offsets, images)
    true = np.repeat(chosen, np.diff(offsets))
    for axis in (0, 1):
        centres = objects.boxes[axis] / 2 + objects.boxes[axis + 2] / 2
        low, high = truth.boxes[:, axis], truth.boxes[:, axis + 2]
        near = np.flatnonzero(np.abs(centres[predicted] - ((low + high) / 2)[true]) <= ((high - low) / 2 + 1)[true])
        true, predicted = true[near], predicted[near]
    return true, predicted


def resized(size: tuple[int, int], short: int, longest: int) -> tuple[int, int]:
    """The width and height of a photo whose short side is scaled to `short`, or less to keep within `longest`."""
    low, high = sorted(size)
    if high / low * short > longest:
        short = max(round(longest * low / high), 1)
    long = int(short * high / low)
    return (short, long) if size[0] < size[1] else (long, short)


def rescaled(boxes: np.ndarray, frame: tuple[int, int] | np.ndarray, size: tuple[int, int] | np.ndarray) -> np.ndarray:
    """(n, 4) boxes moved from one frame to another, in float32 as the reference moves them."""
    with np.errstate(over="ignore", invalid="ignore"):  # `checks` names a box that is not finite
        return boxes.astype(np.float32) * np.array([size[0] / frame[0], size[1] / frame[1]] * 2, np.float32)
