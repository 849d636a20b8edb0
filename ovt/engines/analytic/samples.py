"""Tables of well-spread sample points. They are fixed, so a scene always gives the same picture."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ovt import look
from ovt.rays.lanes import WIDTH
from ovt.sampling.draws import Draws

VARIANTS = 128  # neighbouring pixels use different ones
PACKETS = 8  # of `WIDTH` samples. Any power of two of them is evenly spread
# A packet's rows: the place in the pixel, then for each surface on a path the place on a light and the next direction.
PIXEL, SURFACES = 0, 2
LIGHT, HEIGHT, TURN, SURFACE_ROWS = 0, 2, 3, 5

_LATTICE_STEP = 27
_SPHERE_POINTS = 48


class Samples(NamedTuple):
    paths: np.ndarray  # (VARIANTS, PACKETS, rows, WIDTH): each lane is one sample of the same pixel
    shadows: np.ndarray  # (VARIANTS / WIDTH, PACKETS * WIDTH, 2, WIDTH): each lane is another pixel
    sphere: np.ndarray  # (3, points): even directions


@cache
def sample_tables() -> Samples:
    draws = Draws("analytic samples")
    rows = [_lattice(draws) - 0.5]
    for _ in range(look.BOUNCES + 1):
        height, turn = np.split(_lattice(draws), 2, axis=2)
        rows += [_lattice(draws) - 0.5, height, np.cos(2 * math.pi * turn), np.sin(2 * math.pi * turn)]
    shadows = (_lattice(draws) - 0.5).reshape(-1, WIDTH, PACKETS, 2, WIDTH).transpose(0, 2, 4, 3, 1)
    z = 1 - (2 * np.arange(_SPHERE_POINTS) + 1) / _SPHERE_POINTS
    angle = np.arange(_SPHERE_POINTS) * math.pi * (3 - math.sqrt(5))
    sphere = np.stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])
    tables = np.concatenate(rows, axis=2), shadows.reshape(-1, PACKETS * WIDTH, 2, WIDTH), sphere
    return Samples(*(np.ascontiguousarray(table, np.float32) for table in tables))


def _lattice(draws: Draws) -> np.ndarray:
    """Points in the unit square, (VARIANTS, PACKETS, 2, WIDTH): a lattice, shifted and shuffled for each variant."""
    count = PACKETS * WIDTH
    digits = count.bit_length() - 1
    order = np.array([int(f"{index:0{digits}b}"[::-1], 2) for index in range(count)]).reshape(PACKETS, WIDTH)
    noise = np.array([draws.fraction() for _ in range(VARIANTS * (WIDTH + 2))]).reshape(VARIANTS, -1)
    shuffled = order[:, noise[:, 2:].argsort(axis=1)].transpose(1, 0, 2) / count
    return (np.stack([shuffled, shuffled * _LATTICE_STEP], axis=2) + noise[:, None, :2, None]) % 1
