"""What a camera sees of solids."""

import numpy as np

from ovt.rays.camera import DOWN, EYE, FOCAL, FORWARD, MIDDLE, RIGHT
from ovt.rays.compiling import compiled, inlined
from ovt.rays.lanes import WIDTH, Lanes, bits, load, spread, total, where
from ovt.rays.solids import centre, extreme_point, meet
from ovt.rays.vectors import Vector, dot, spread_vector, step, subtract, unit

_PIXEL_CENTRES = np.arange(WIDTH) + 0.5


@inlined
def vector_at(row: np.ndarray, start: int) -> Vector:
    return row[start], row[start + 1], row[start + 2]


@inlined
def camera_ray(view: np.ndarray, x: Lanes, y: Lanes) -> tuple[Vector, Vector]:
    """The origin and the unit direction of the rays through pixel coordinates."""
    direction = step(vector_at(view, FORWARD), vector_at(view, RIGHT), (x - view[MIDDLE]) * (1 / view[FOCAL]))
    direction = step(direction, vector_at(view, DOWN), (y - view[MIDDLE + 1]) * (1 / view[FOCAL]))
    return spread_vector(vector_at(view, EYE)), unit(direction)


@compiled
def project(view: np.ndarray, point: Vector) -> Vector:
    """A point's pixel coordinates, and its depth."""
    offset = subtract(point, vector_at(view, EYE))
    depth = dot(offset, vector_at(view, FORWARD))
    x = view[MIDDLE] + view[FOCAL] * dot(offset, vector_at(view, RIGHT)) / depth
    return x, view[MIDDLE + 1] + view[FOCAL] * dot(offset, vector_at(view, DOWN)) / depth, depth


@compiled
def find_box(view: np.ndarray, solid: np.ndarray, box: np.ndarray) -> None:
    """Write the pixel coordinates x0, y0, x1, y1 that bound a solid in front of the camera.

    Each side is a plane through the eye. It is moved to the solid's farthest point beyond it until it is tangent.
    """
    for side in range(4):
        axis, sign = side % 2, 1.0 if side >= 2 else -1.0
        edge = project(view, step(centre(solid), centre(solid), 0.0))[axis]
        for _ in range(4):
            tilt = (view[MIDDLE + axis] - edge) / view[FOCAL]
            x, y, z = step(vector_at(view, DOWN if axis else RIGHT), vector_at(view, FORWARD), tilt)
            edge = project(view, extreme_point(solid, (sign * x, sign * y, sign * z)))[axis]
        box[side] = edge


@inlined
def overlap(box: np.ndarray, x0: float, y0: float, x1: float, y1: float) -> bool:
    return box[0] < x1 and x0 < box[2] and box[1] < y1 and y0 < box[3]


@compiled
def count_pixels(view: np.ndarray, solids: np.ndarray, boxes: np.ndarray, index: int) -> tuple[float, float]:
    """How many pixel centres `solids[index]` covers, and at how many of them no other solid hides it."""
    covered = shown = spread(0.0)
    x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
    for row in range(int(y0 + 0.5), int(y1 + 0.5)):
        for column in range(int(x0 + 0.5), int(x1 + 0.5), WIDTH):
            x = load(_PIXEL_CENTRES, 0) + column
            origin, direction = camera_ray(view, x, spread(row + 0.5))
            hit, distance, _ = meet(solids[index], origin, direction, x < x1)
            covered = where(hit, covered + 1.0, covered)
            for other in range(len(solids)):
                if other != index and bits(hit) and overlap(boxes[other], column, row, column + WIDTH, row + 1):
                    blocked, other_distance, _ = meet(solids[other], origin, direction, hit)
                    hit &= ~(blocked & (other_distance < distance))
            shown = where(hit, shown + 1.0, shown)
    return total(covered), total(shown)
