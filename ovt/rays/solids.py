"""Where a ray meets a cube, cylinder or sphere. Compiled in float64 for labels, and in float32 for pictures.

Each shape is a core (a smaller cube, a smaller cylinder, or a point) grown by a ball, which rounds its edges.
"""

import math

import numpy as np

from ovt.look import EDGE_RADIUS
from ovt.rays.compiling import compiled, inlined
from ovt.rays.lanes import Lanes, bits, where
from ovt.rays.vectors import Vector, dot, scale, step, subtract
from ovt.vocabulary import SHAPES

# A solid is one row of an array, with these columns.
X, Y, Z, COS, SIN, HALF, SHAPE = range(7)
CUBE, CYLINDER, SPHERE = map(SHAPES.index, ("cube", "cylinder", "sphere"))

MISS = 1e9
_TOLERANCE = 1e-3  # a thirtieth of a pixel
_NEWTON_STEPS = 8
_SHRINK = (0.55, 0.25)  # what rounding takes from the outline of a cube and of a cylinder, on average


def cos_sin(angle: float) -> tuple[float, float]:
    """Rounded, because maths libraries differ in the last bit."""
    return round(math.cos(angle), 7), round(math.sin(angle), 7)


def solid_row(name: str, position: tuple[float, float, float], rotation: float, size: float) -> tuple[float, ...]:
    return (*position, *cos_sin(rotation), size / 2, SHAPES.index(name.rpartition(" ")[2]))


@inlined
def centre(solid: np.ndarray) -> Vector:
    return solid[X], solid[Y], solid[Z]


@inlined
def bounding_radius(solid: np.ndarray) -> float:
    return solid[HALF] * (1.7321 if solid[SHAPE] == CUBE else 1.4143 if solid[SHAPE] == CYLINDER else 1.0)


@inlined
def meet(solid: np.ndarray, origin: Vector, direction: Vector, wanted: Lanes) -> tuple[Lanes, Lanes, Vector]:
    """Which of the `wanted` rays hit and, for those, the distance and the normal. Directions have unit length.

    Rays enter the sharp shape first. The distance to a convex shape is convex along a ray, so Newton's method
    from there never oversteps the rounded one, and a slope that turns upward proves a miss.
    """
    origin, direction = _in_own_frame(solid, origin, direction)
    near, far = _sharp_span(solid, solid[HALF], origin, direction)
    distance = max(near, 0.0)
    hit, normal = wanted & (distance < far), direction
    if bits(hit):
        radius = _rounding(solid)
        for _ in range(_NEWTON_STEPS):
            offset = _from_core(solid, step(origin, direction, distance))
            length = max(math.sqrt(dot(offset, offset)), 1e-9)
            normal = scale(offset, 1.0 / length)
            outside = hit & (length > radius + _TOLERANCE)
            if not bits(outside):
                break
            slope = dot(normal, direction)
            distance = where(outside, distance - (length - radius) / min(slope, -1e-6), distance)
            hit &= distance < far
    return hit, distance, _turn(normal, solid[COS], solid[SIN])


@inlined
def rough_span(solid: np.ndarray, origin: Vector, direction: Vector) -> tuple[Lanes, Lanes]:
    """Where rays enter and leave a slightly smaller shape with sharp edges: near enough for a soft shadow, and fast."""
    origin, direction = _in_own_frame(solid, origin, direction)
    half = solid[HALF] * (
        1.0 if solid[SHAPE] == SPHERE else 1 - _SHRINK[0 if solid[SHAPE] == CUBE else 1] * EDGE_RADIUS
    )
    return _sharp_span(solid, half, origin, direction)


@compiled
def extreme_point(solid: np.ndarray, direction: Vector) -> Vector:
    """The point of the solid that lies farthest along a scalar direction."""
    x, y, z = _turn(direction, solid[COS], -solid[SIN])
    radius = _rounding(solid)
    core = solid[HALF] - radius
    if solid[SHAPE] == CYLINDER:
        across = core / max(math.sqrt(x * x + y * y), 1e-12)
        corner = (x * across, y * across, math.copysign(core, z))
    else:
        corner = (math.copysign(core, x), math.copysign(core, y), math.copysign(core, z))
    point = step(centre(solid), _turn(corner, solid[COS], solid[SIN]), 1.0)
    return step(point, direction, radius / math.sqrt(dot(direction, direction)))


@inlined
def _in_own_frame(solid: np.ndarray, origin: Vector, direction: Vector) -> tuple[Vector, Vector]:
    return _turn(subtract(origin, centre(solid)), solid[COS], -solid[SIN]), _turn(direction, solid[COS], -solid[SIN])


@inlined
def _turn(vector: Vector, cos: float, sin: float) -> Vector:
    return vector[0] * cos - vector[1] * sin, vector[0] * sin + vector[1] * cos, vector[2]


@inlined
def _rounding(solid: np.ndarray) -> float:
    return solid[HALF] * (1.0 if solid[SHAPE] == SPHERE else 2 * EDGE_RADIUS)


@inlined
def _sharp_span(solid: np.ndarray, half: float, origin: Vector, direction: Vector) -> tuple[Lanes, Lanes]:
    """Where a ray in the solid's own frame enters and leaves the unrounded shape. A miss leaves first."""
    if solid[SHAPE] == SPHERE:
        return _round_span(origin, direction, half)
    if solid[SHAPE] == CYLINDER:
        near, far = _round_span((origin[0], origin[1], 0.0), (direction[0], direction[1], 0.0), half)
    else:
        near, far = _slab_span(origin[0], direction[0], half)
        other_near, other_far = _slab_span(origin[1], direction[1], half)
        near, far = max(other_near, near), min(other_far, far)
    other_near, other_far = _slab_span(origin[2], direction[2], half)
    return max(other_near, near), min(other_far, far)


@inlined
def _slab_span(origin: Lanes, direction: Lanes, half: float) -> tuple[Lanes, Lanes]:
    inverse = 1.0 / direction
    first, second = (-half - origin) * inverse, (half - origin) * inverse
    return min(first, second), max(first, second)


@inlined
def _round_span(origin: Vector, direction: Vector, radius: float) -> tuple[Lanes, Lanes]:
    inverse = 1.0 / max(dot(direction, direction), 1e-12)
    middle = -dot(origin, direction) * inverse
    closest = step(origin, direction, middle)
    reach = math.sqrt(max((radius * radius - dot(closest, closest)) * inverse, 0.0))
    return middle - reach, where(reach > 0.0, middle + reach, -MISS)


@inlined
def _from_core(solid: np.ndarray, point: Vector) -> Vector:
    """From the nearest point of the core to a point in the solid's own frame."""
    x, y, z = point
    core = solid[HALF] - _rounding(solid)
    z = z - min(max(z, -core), core)
    if solid[SHAPE] == CYLINDER:
        share = max(1.0 - core / math.sqrt(x * x + y * y), 0.0)
        return x * share, y * share, z
    return x - min(max(x, -core), core), y - min(max(y, -core), core), z
