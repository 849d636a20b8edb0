"""The light that the ground and two walls get from the sky and from each other, by radiosity on coarse cells.

A point of plane i is placed by its distances from planes i + 1 and i + 2, so one table of form factors serves all.
"""

import math
from functools import cache, lru_cache

import numpy as np

from ovt import look
from ovt.engines.analytic.planes import BOUNCE_PLACES, Room
from ovt.engines.analytic.stage import ACROSS, AXIS, CENTRE, COLOR, INTENSITY, UP, light_rows, plane_rows
from ovt.scene import Light, Point

_EDGES = np.array([0, 1.5, 3, 4.5, 6, 7.5, 9, 10.5, 12, 14.5, 18, 24, 36, 70, 2000])
_CENTRES = np.append((_EDGES[:-2] + _EDGES[1:-1]) / 2, 120)
_CELLS = len(_CENTRES)
_MIDDLE = np.searchsorted(_CENTRES, look.WALL_DISTANCE)
_OPEN_SKY = Room(
    np.full((1, 3, len(BOUNCE_PLACES), len(BOUNCE_PLACES)), look.SKY, np.float32), np.zeros((1, 3), np.float32)
)


@lru_cache(maxsize=64)  # a pair's images share their lights
def light_room(lights: tuple[Light, ...], walls: tuple[Point, Point] | None) -> Room:
    if walls is None:
        return _OPEN_SKY
    points, normals, to_columns, to_rows = _cells()
    lamps, albedos = light_rows(lights), plane_rows(walls)[:, COLOR : COLOR + 3, None, None]
    offsets = lamps[:, CENTRE : CENTRE + 3] - points[..., None, :]  # (planes, cells, cells, lamps, 3)
    facing = np.einsum("puvlx,px->puvl", offsets, normals)
    aimed = np.maximum(-np.einsum("puvlx,lx->puvl", offsets, lamps[:, AXIS : AXIS + 3]), 0)
    falloff = facing * aimed / np.einsum("puvlx,puvlx->puvl", offsets, offsets) ** 2
    direct = np.einsum("puvl,lc->pcuv", falloff, lamps[:, INTENSITY : INTENSITY + 3] / math.pi)
    ambient = np.zeros_like(direct)
    for _ in range(look.BOUNCES):
        glow = albedos * (direct + ambient) - look.SKY  # a wall hides the sky behind it
        from_next, from_last = _gather(np.stack([glow[[1, 2, 0]].swapaxes(2, 3), glow[[2, 0, 1]]]))
        ambient = look.SKY + from_next + from_last.swapaxes(2, 3)
    maps = to_rows[:, None] @ (to_columns[:, None] @ ambient).swapaxes(2, 3)
    return Room(np.ascontiguousarray(maps), np.ascontiguousarray(glow[..., _MIDDLE, _MIDDLE] + look.SKY))


def _gather(glow: np.ndarray) -> np.ndarray:
    return np.einsum("ne,re->nr", glow.reshape(-1, _CELLS**2), _form_factors()).reshape(glow.shape)


@cache
def _form_factors() -> np.ndarray:
    """From cells' centres to the cells of another plane. Both count away from the shared edge, then along it."""
    away, along, height, end = np.ix_(_CENTRES, _CENTRES, _EDGES, _EDGES)
    slant = np.hypot(away, height)
    corners = -away / slant * np.arctan((end - along) / slant) / math.tau
    return np.diff(np.diff(corners, axis=2), axis=3).reshape(_CELLS**2, -1).astype(np.float32)


@cache
def _cells() -> tuple[np.ndarray, ...]:
    """Each cell's centre, each plane's normal, and the matrices that interpolate cells to a map's columns and rows."""
    planes = plane_rows(((0, 0, 0), (0, 0, 0)))
    origins, normals = planes[:, CENTRE : CENTRE + 3], planes[:, AXIS : AXIS + 3]
    corner, points, matrices = origins.sum(axis=0), [], []
    for number, plane in enumerate(planes):
        first, second = normals[(number + 1) % 3], normals[(number + 2) % 3]
        points.append(corner + _CENTRES[:, None, None] * first + _CENTRES[:, None] * second)
        for axis, normal in ((ACROSS, first), (UP, second)):
            distances = (origins[number] - corner + BOUNCE_PLACES[:, None] * plane[axis : axis + 3]) @ normal
            matrices.append(np.transpose([np.interp(distances, _CENTRES, own) for own in np.eye(_CELLS)]))
    return tuple(np.array(own, np.float32) for own in (points, normals, matrices[::2], matrices[1::2]))
