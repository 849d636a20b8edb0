"""What the network says in each 8 x 8 cell of a picture about the object whose centre is near."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from baselines.layers import ATTRIBUTES, identity_log_probabilities
from baselines.model import Tensors
from ovt.rays.camera import project_points
from ovt.scene import Scene
from ovt.vocabulary import GROUND, IDENTITIES

STRIDE = 8
# Channels. CENTRE is measured from the cell, and BENEATH, the place of a supporter's centre, from the centre.
FOUND, STACKED, CENTRE, BENEATH, DEPTH, IDENTITY = 0, 1, slice(2, 4), slice(4, 6), 6, slice(7, 7 + ATTRIBUTES)
CHANNELS = IDENTITY.stop
_MEASURES = slice(CENTRE.start, DEPTH + 1)

# Measures are shifted and scaled to be near 0 and within about 1.
_USUAL_BENEATH = np.array([0.0, 26.0])
_USUAL_DEPTH, _DEPTH_SCALE = 11.0, 5.0

# In pixels. Cells this near a centre learn to find it, and those this far learn not to.
_NEAR, _FAR = 7.0, 10.0
_AGREEING, _APART = 3.0, 12.0  # as objects are half visible, their centres are about 14 apart or more
_FAINTEST = 0.1
_MOST_OBJECTS = 24


class Sightings(NamedTuple):
    """The objects that one picture may hold, surest first."""

    found: np.ndarray  # (n,) log-odds of being there
    stacked: np.ndarray  # (n,) log-odds of standing on an object
    centre: np.ndarray  # (n, 2) pixels
    beneath: np.ndarray  # (n, 2) pixels
    depth: np.ndarray  # (n,) along the camera's axis
    identity: np.ndarray  # (n, 48) log-probabilities


def object_rows(scene: Scene) -> np.ndarray:
    """(48, 8): each object's first seven channels, with its centre in pixels, and then its identity's number."""
    centres = np.array([item.position for item in scene.objects]).reshape(-1, 3)
    lowered = centres - np.outer([item.size for item in scene.objects], (0, 0, 1))
    pixels, depth = project_points(scene.camera, centres)
    rows = np.zeros((len(IDENTITIES), IDENTITY.start + 1), np.float32)
    own = rows[: len(centres)]
    own[:, FOUND], own[:, STACKED] = 1, [item.on != GROUND for item in scene.objects]
    own[:, CENTRE] = pixels
    own[:, BENEATH] = (project_points(scene.camera, lowered)[0] - pixels - _USUAL_BENEATH) / STRIDE
    own[:, DEPTH] = np.log(depth / _USUAL_DEPTH) * _DEPTH_SCALE
    own[:, -1] = [IDENTITIES.index(item.name) for item in scene.objects]
    return rows


def cell_losses(cells: Tensor, objects: Tensor) -> Tensors:
    """cells: (images, rows, columns, channels). objects: (images, 48, 8). Each term is a mean over images."""
    objects = objects[:, : max(int(objects[..., FOUND].sum(1).max()), 1)]
    y, x = ((torch.arange(size, device=cells.device) + 0.5) * STRIDE for size in cells.shape[1:3])
    centres = objects[..., CENTRE] + (1 - objects[..., FOUND, None]) * 1e4
    across, down = ((own[:, None] - centres[:, None, :, axis]).square() for axis, own in enumerate((x, y)))
    squares, nearest = (across[:, None] + down[:, :, None]).min(-1)
    near = squares < _NEAR**2
    finding = functional.binary_cross_entropy_with_logits(cells[..., FOUND], near.float(), reduction="none")

    image, row, column = near.nonzero().unbind(1)
    said, true = cells[image, row, column], objects[image, nearest[image, row, column]]
    true[:, CENTRE] = (true[:, CENTRE] - torch.stack([x[column], y[row]], 1)) / STRIDE
    terms = {
        "found": (finding * (near | (squares > _FAR**2))).sum(),
        "stacked": functional.binary_cross_entropy_with_logits(said[:, STACKED], true[:, STACKED], reduction="sum"),
        "measures": functional.smooth_l1_loss(said[:, _MEASURES], true[:, _MEASURES], reduction="sum", beta=0.05),
        "identity": functional.nll_loss(
            identity_log_probabilities(said[:, IDENTITY]), true[:, -1].long(), reduction="sum"
        ),
    }
    return {name: value / len(cells) for name, value in terms.items()}


def find_objects(cells: np.ndarray) -> Sightings:
    """Cells that point at one centre are averaged into one object. cells: (rows, columns, channels)."""
    row, column = np.nonzero(cells[..., FOUND] > np.log(_FAINTEST / (1 - _FAINTEST)))
    surest = np.argsort(-cells[row, column, FOUND], kind="stable")[: 16 * _MOST_OBJECTS]
    votes = cells[row[surest], column[surest]].astype(np.float64)
    votes[:, CENTRE] = (votes[:, CENTRE] + np.stack([column[surest], row[surest]], 1) + 0.5) * STRIDE
    squares = np.square(votes[:, None, CENTRE] - votes[:, CENTRE]).sum(2)
    agree, sureness = squares < _AGREEING**2, 1 / (1 + np.exp(-votes[:, FOUND]))
    # A cell midway between two objects may point at neither, and be sure of it. So the most agreed-on come first.
    backing = (agree * sureness).sum(1)
    free = np.ones(len(votes), bool)
    groups: list[np.ndarray] = []
    while free.any() and len(groups) < _MOST_OBJECTS:
        leader = (backing * free).argmax()
        groups.append(agree[leader] & free)
        free &= squares[leader] >= _APART**2
    members = np.array(groups, bool).reshape(len(groups), len(votes))
    weights = members * sureness
    means = np.einsum("gv,vc->gc", weights / weights.sum(1, keepdims=True), votes)
    return Sightings(
        found=np.where(members, votes[:, FOUND], -np.inf).max(1, initial=-np.inf),
        stacked=means[:, STACKED],
        centre=means[:, CENTRE],
        beneath=means[:, CENTRE] + means[:, BENEATH] * STRIDE + _USUAL_BENEATH,
        depth=_USUAL_DEPTH * np.exp(means[:, DEPTH].clip(-10, 10) / _DEPTH_SCALE),
        identity=identity_log_probabilities(torch.from_numpy(means[:, IDENTITY])).numpy(),
    )
