"""From one picture's sightings to stacks on the ground."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from baselines.state_reader.cells import Sightings
from ovt.look import CAMERA
from ovt.sampling.sizes import SIZE
from ovt.scene import FRAME

ON_GROUND = -1

_DOUBTFUL = 3.0  # log-odds within which an object is tried both as there and as not
_MOST_DOUBTS = 2
_PIXEL_ERROR, _DEPTH_ERROR, _HEIGHT_ERROR = 2.0, 0.04, 0.08  # in pixels, as a share, and in world units

_OFFSET = np.subtract(CAMERA.position, CAMERA.target)
_DISTANCE, _TILT = np.linalg.norm(_OFFSET), np.arctan2(_OFFSET[2], np.hypot(*_OFFSET[:2]))
_DISTANCE_SPREAD, _TILT_SPREAD = 0.5, 0.05
_TILTS = (_TILT + np.linspace(-0.25, 0.25, 101))[:, None]


class Reading(NamedTuple):
    """One account of a picture."""

    score: float  # a log-likelihood, up to a constant
    identity: np.ndarray  # (objects, 48) log-probabilities
    support: np.ndarray  # (objects,) another object, or ON_GROUND
    stack: np.ndarray  # (objects,) a row of `spots`
    level: np.ndarray  # (objects,) from 0 on the ground
    spots: np.ndarray  # (stacks, 2) right of and beyond the point that the camera aims at, in world units


def readings(seen: Sightings) -> list[Reading]:
    """An account for each choice of the most doubtful objects."""
    doubtful = [index for index in np.argsort(abs(seen.found))[:_MOST_DOUBTS] if abs(seen.found[index]) < _DOUBTFUL]
    accounts = []
    for choice in itertools.product((True, False), repeat=len(doubtful)):
        kept = seen.found > 0
        kept[doubtful] = choice
        accounts.append(_read(Sightings(*(field[kept] for field in seen))))
    return accounts


def _read(seen: Sightings) -> Reading:
    support, cost = _supports(seen)
    base, level = np.arange(len(support)), np.zeros(len(support), int)
    while (raised := support[base] != ON_GROUND).any():
        base, level = np.where(raised, support[base], base), level + raised
    stack = np.unique(base, return_inverse=True)[1]
    # The ray to a high object meets its level at a shallow angle, which magnifies errors.
    weights = (stack == np.arange(stack.max(initial=-1) + 1)[:, None]) / (1.0 + level) ** 2
    spots = weights @ _ground_positions(seen, level) / weights.sum(1, keepdims=True)
    return Reading(seen.found.sum() - cost, seen.identity, support, stack, level, spots)


def _supports(seen: Sightings) -> tuple[np.ndarray, float]:
    """What each object likeliest stands on, given that an object carries at most one; and the cost of that."""
    count = len(seen.found)
    squares = np.square(seen.beneath[:, None] - seen.centre).sum(2) / _PIXEL_ERROR**2
    squares += np.square(np.log(seen.depth[:, None] / seen.depth) / _DEPTH_ERROR + 1)  # a supporter is a little deeper
    on_object = np.logaddexp(0, -seen.stacked)[:, None] + 3 * np.log1p(squares / 4) - 2
    on_object[seen.centre[:, None, 1] >= seen.centre[:, 1]] = np.inf
    costs = np.hstack([on_object, np.logaddexp(0, seen.stacked)[:, None].repeat(count, 1)])
    rows, columns = linear_sum_assignment(costs)
    return np.where(columns < count, columns, ON_GROUND), costs[rows, columns].sum()


def _ground_positions(seen: Sightings, level: np.ndarray) -> np.ndarray:
    """Find the camera that puts each object at its level's height, and follow each ray down to that height."""
    if not len(level):
        return np.zeros((0, 2))
    right, down = ((seen.centre - np.array(FRAME) / 2) / CAMERA.focal_pixels(FRAME)).T
    heights = (level + 0.5) * SIZE - CAMERA.target[2]
    falls = np.sin(_TILTS) + down * np.cos(_TILTS)  # (tilts, objects), for each unit of depth
    eyes = heights + seen.depth * falls  # the camera's height above its target, as each object has it
    eye = eyes.mean(1, keepdims=True)
    misfit = (
        np.square((eyes - eye) / _HEIGHT_ERROR).sum(1, keepdims=True)
        + np.square((_TILTS - _TILT) / _TILT_SPREAD)
        + np.square((eye / np.sin(_TILTS) - _DISTANCE) / _DISTANCE_SPREAD)
    )
    best = misfit.argmin()
    tilt = _TILTS[best]
    depth = (eye[best] - heights) / falls[best].clip(0.02)
    return np.stack([right * depth, depth * (np.cos(tilt) - down * np.sin(tilt)) - eye[best] / np.tan(tilt)], 1)
