"""Three-vectors as tuples, of scalars or of lanes."""

import math

from ovt.rays.compiling import inlined
from ovt.rays.lanes import Lanes, spread, where

Vector = tuple[Lanes, Lanes, Lanes]


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def scale(a: Vector, factor: Lanes) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def step(a: Vector, b: Vector, factor: Lanes) -> Vector:
    """a + b * factor."""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def unit(a: Vector) -> Vector:
    return scale(a, 1.0 / math.sqrt(dot(a, a)))


@inlined
def choose(mask: Lanes, yes: Vector, no: Vector) -> Vector:
    return where(mask, yes[0], no[0]), where(mask, yes[1], no[1]), where(mask, yes[2], no[2])


@inlined
def spread_vector(a: Vector) -> Vector:
    return spread(a[0]), spread(a[1]), spread(a[2])
