"""Light straight from the lamps, and the shadows in it. A set of solids is an integer with one bit for each."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ovt.engines.analytic.materials import sheen
from ovt.engines.analytic.stage import ACROSS, AXIS, CENTRE, INTENSITY, SIDE, UP, Stage
from ovt.look import HIGHLIGHT
from ovt.rays.compiling import compiled, inlined
from ovt.rays.lanes import Lanes, bits, spread, where
from ovt.rays.solids import bounding_radius, centre, meet, rough_span
from ovt.rays.vectors import Vector, dot, multiply, scale, spread_vector, step, subtract
from ovt.rays.views import vector_at

# This close to a solid its shadow is sharp, and shows the rounding of its edges.
_TOUCHING = 0.08


@inlined
def place_on(light: np.ndarray, u: Lanes, v: Lanes) -> Vector:
    """A point on a light, where u and v run from -0.5 to 0.5; or on a plane."""
    return step(step(vector_at(light, CENTRE), vector_at(light, ACROSS), u), vector_at(light, UP), v)


@inlined
def towards(light: np.ndarray, place: Vector, point: Vector) -> tuple[Vector, Lanes]:
    """The direction from a point to a place on a light, and the solid angle of each unit of area there."""
    offset = subtract(place, point)
    inverse = 1.0 / math.sqrt(dot(offset, offset))
    direction = scale(offset, inverse)
    return direction, max(-dot(direction, vector_at(light, AXIS)), 0.0) * inverse * inverse


@inlined
def possible_shaders(solids: np.ndarray, among: int, light: np.ndarray, point: Vector, radius: float) -> int:
    """Those of `among` that may stand between a light and the ball of this radius about a point in any lane."""
    offset = subtract(vector_at(light, CENTRE), point)
    inverse = 1.0 / math.sqrt(dot(offset, offset))
    found = 0
    while among:
        index = trailing_zeros(among)
        among &= among - 1
        reach = bounding_radius(solids[index]) + radius
        to_solid = subtract(centre(solids[index]), point)
        along = max(dot(to_solid, offset) * inverse, 0.0)
        width = reach + (along + reach) * inverse * (0.6 * light[SIDE])
        if bits(dot(to_solid, to_solid) - along * along < width * width):
            found |= 1 << index
    return found


@compiled
def find_shaders(stage: Stage, shaders: np.ndarray) -> None:
    """Fill `shaders[i, j]` with the solids that may shade solid i from light j."""
    everything = (1 << len(stage.solids)) - 1
    for index in range(len(stage.solids)):
        solid = stage.solids[index]
        for number in range(len(stage.lights)):
            point, light = spread_vector(centre(solid)), stage.lights[number]
            others = everything ^ 1 << index
            shaders[index, number] = possible_shaders(stage.solids, others, light, point, bounding_radius(solid))


@inlined
def unshaded(solids: np.ndarray, among: int, point: Vector, direction: Vector, own: Lanes, wanted: Lanes) -> Lanes:
    """Which `wanted` rays pass all the solids of `among`. The solid that a ray starts on, `own`, is no obstacle."""
    while among:
        index = trailing_zeros(among)
        among &= among - 1
        near, far = rough_span(solids[index], point, direction)
        blocked = wanted & (own != index) & (max(near, 0.0) < far)
        touching = blocked & (abs(near) < _TOUCHING)
        if bits(touching):
            blocked &= ~touching | meet(solids[index], point, direction, touching)[0]
        wanted &= ~blocked
    return wanted


@compiled
def direct_light(
    stage: Stage,
    shaders: np.ndarray,
    touched: int,
    own: Lanes,
    point: Vector,
    normal: Vector,
    outward: Vector,
    tint: Vector,
    metal: Lanes,
    wanted: Lanes,
    u: Lanes,
    v: Lanes,
) -> Vector:
    """The radiance that points on the `touched` solids reflect from the lamps, times `tint`, by one shadow ray each."""
    zero = spread(np.float32(0))
    radiance = (zero, zero, zero)
    for number in range(len(stage.lights)):
        light = stage.lights[number]
        direction, falloff = towards(light, place_on(light, u, v), point)
        cos = dot(normal, direction)
        lit = wanted & (cos > 0.0)
        if not bits(lit):
            continue
        reflected = cos * (1 / math.pi)
        if bits(lit & metal):
            reflected = where(metal, sheen(normal, outward, direction), reflected)
        among, left = 0, touched
        while left:
            among |= shaders[trailing_zeros(left), number]
            left &= left - 1
        if among:
            lit = unshaded(stage.solids, among, point, direction, own, lit)
        color = multiply(tint, vector_at(light, INTENSITY))
        most = 3 * HIGHLIGHT / max(color[0] + color[1] + color[2], 1e-9)
        radiance = step(radiance, color, where(lit, min(reflected * falloff, most), 0.0))
    return radiance
