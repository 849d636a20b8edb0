"""The radiance of the ground and any walls. They are nine tenths of a picture and smooth, so they are not path traced.

Lamps are exact away from objects, and sampled only where an object may shade them. Light that bounces off objects
comes from small glowing patches on them, gathered on a coarse map. A finer map of the total serves reflections.

A map is (3, n, n), by colour, y and x. It is even near the origin, and squeezes the rest of the plane into its rim.
"""

import math
from typing import NamedTuple

import numpy as np

from ovt.engines.analytic.lighting import direct_light, place_on, possible_shaders, towards, unshaded
from ovt.engines.analytic.samples import Samples
from ovt.engines.analytic.stage import ACROSS, ALBEDO, AXIS, CENTRE, COLOR, INTENSITY, METAL, UP, Stage
from ovt.look import SKY
from ovt.rays.compiling import compiled, inlined
from ovt.rays.lanes import WIDTH, Lanes, gather, lane, load, spread, store, total, where
from ovt.rays.solids import HALF, centre, meet
from ovt.rays.vectors import Vector, choose, dot, multiply, scale, spread_vector, step, subtract, unit
from ovt.rays.views import vector_at

_EVEN = 3.5
_RIM = 2.5
_GOLDEN = 0.618034  # steps of this size spread evenly, however few are taken
# Columns of a patch: its centre, its normal times its area, its area, and its radiance.
_PLACE, _FACING, _AREA, _GLOW, PATCH_COLUMNS = 0, 3, 6, 7, 10
# Typical radiance of the ground near objects, which lights the patches before the ground's own is known.
_GROUND_GUESS = 0.2


class Room(NamedTuple):
    """The light in a scene with no objects."""

    ambient: np.ndarray  # for each plane, a map of the mean radiance that arrives there, lamps apart
    typical: np.ndarray  # (planes, 3): each one's radiance near the objects


def map_places(cells: int) -> np.ndarray:
    """The coordinates of a map's cells along either axis."""
    places = (2 * (np.arange(cells) + 0.5) / cells - 1) * (_EVEN + _RIM)
    outside = np.maximum(abs(places) - _EVEN, 0.0)
    return (places + np.copysign(outside * outside / (_RIM - outside), places)).astype(np.float32)


BOUNCE_PLACES = map_places(64)


@inlined
def plane_coordinates(plane: np.ndarray, point: Vector) -> tuple[Lanes, Lanes]:
    offset = subtract(point, vector_at(plane, CENTRE))
    return dot(offset, vector_at(plane, ACROSS)), dot(offset, vector_at(plane, UP))


@inlined
def clearance(plane: np.ndarray, point: Vector) -> Lanes:
    return dot(subtract(point, vector_at(plane, CENTRE)), vector_at(plane, AXIS))


@inlined
def _cell(place: Lanes, cells: int) -> Lanes:
    """The inverse of `map_places`: cell i's centre is at i."""
    even = min(max(place, -_EVEN), _EVEN)
    squeezed = even + (place - even) * _RIM / (_RIM + abs(place - even))
    return squeezed * (cells / (2 * (_EVEN + _RIM))) + (cells - 1) / 2


@inlined
def look_up(ground: np.ndarray, x: Lanes, y: Lanes, u: Lanes, v: Lanes) -> Vector:
    """The nearest cell after a shift by (u, v). Over shifts within a half, that averages to bilinear interpolation."""
    cells = ground.shape[1]
    column = min(max(_cell(x, cells) + u + 0.5, 0.0), cells - 1)
    row = math.floor(min(max(_cell(y, cells) + v + 0.5, 0.0), cells - 1))
    return _colors(ground, row * cells + math.floor(column), 0)


@inlined
def _interpolate(ground: np.ndarray, x: Lanes, y: Lanes) -> Vector:
    cells = ground.shape[1]
    x, y = min(max(_cell(x, cells), 0.0), cells - 1.001), min(max(_cell(y, cells), 0.0), cells - 1.001)
    column, row = math.floor(x), math.floor(y)
    x, y, offsets = x - column, y - row, row * cells + column
    upper = step(scale(_colors(ground, offsets, 0), 1.0 - x), _colors(ground, offsets, 1), x)
    lower = step(scale(_colors(ground, offsets, cells), 1.0 - x), _colors(ground, offsets, cells + 1), x)
    return step(scale(upper, 1.0 - y), lower, y)


@inlined
def _colors(ground: np.ndarray, offsets: Lanes, shift: int) -> Vector:
    plane = ground.shape[1] * ground.shape[2]
    return (
        gather(ground, offsets, shift),
        gather(ground, offsets, shift + plane),
        gather(ground, offsets, shift + 2 * plane),
    )


@inlined
def _load_colors(planes: np.ndarray, offset: int) -> Vector:
    plane = planes.shape[1] * planes.shape[2]
    return load(planes, offset), load(planes, offset + plane), load(planes, offset + 2 * plane)


@inlined
def _store_colors(planes: np.ndarray, offset: int, colors: Vector) -> None:
    plane = planes.shape[1] * planes.shape[2]
    store(planes, offset, colors[0])
    store(planes, offset + plane, colors[1])
    store(planes, offset + 2 * plane, colors[2])


@compiled
def find_patches(stage: Stage, shaders: np.ndarray, samples: Samples, patches: np.ndarray) -> int:
    """Cover the solids in patches, keep those that the ground can see, and return their number."""
    count, points = 0, samples.sphere.shape[1]
    zero = spread(np.float32(0))
    yes = zero == 0.0
    for index in range(len(stage.solids)):
        solid, paint = stage.solids[index], stage.paints[index]
        for start in range(0, points, WIDTH):
            way = (
                load(samples.sphere, start),
                load(samples.sphere, start + points),
                load(samples.sphere, start + 2 * points),
            )
            _, distance, normal = meet(solid, step(centre(solid), way, 2 * solid[HALF]), scale(way, -1.0), yes)
            radius = 2 * solid[HALF] - distance
            point = step(centre(solid), way, radius)
            area = radius * radius * (4 * math.pi / points) / dot(normal, way)
            glow = (zero, zero, zero)
            # As in the Blender engine, metal throws no light on diffuse surfaces.
            if not paint[METAL]:
                tint = spread_vector(vector_at(paint, ALBEDO))
                glow = direct_light(
                    stage, shaders, 1 << index, zero + index, point, normal, way, tint, ~yes, yes, zero, zero
                )
                ambient = (_GROUND_GUESS + SKY) / 2 - normal[2] * ((_GROUND_GUESS - SKY) / 2)
                glow = step(glow, tint, ambient)
            columns = point + scale(normal, area) + (area,) + glow
            for number in range(WIDTH):
                if lane(normal[2], number) < 0.95 and lane(point[2], number) > 1e-2:
                    for column in range(PATCH_COLUMNS):
                        patches[count, column] = lane(columns[column], number)
                    count += 1
    return count


@compiled
def gather_bounce(planes: np.ndarray, number: int, room: Room, patches: np.ndarray, bounce: np.ndarray) -> None:
    """Fill a map with the radiance that a plane owes to objects, and to the room."""
    plane, ambient = planes[number], room.ambient[number]
    cells, normal = len(BOUNCE_PLACES), vector_at(plane, AXIS)
    for row in range(cells):
        for left in range(0, cells, WIDTH):
            offset = row * cells + left
            point = place_on(plane, load(BOUNCE_PLACES, left), spread(BOUNCE_PLACES[row]))
            arriving = _load_colors(ambient, offset)
            for index in range(len(patches)):
                patch = patches[index]
                away = subtract(point, vector_at(patch, _PLACE))
                distance2 = dot(away, away)
                facing = max(dot(away, vector_at(patch, _FACING)), 0.0) * -dot(away, normal)
                glow = subtract(vector_at(patch, _GLOW), _behind(planes, number, room.typical, away))
                arriving = step(arriving, glow, facing / (distance2 * (math.pi * distance2 + patch[_AREA])))
            _store_colors(bounce, offset, multiply(arriving, vector_at(plane, COLOR)))


@inlined
def _behind(planes: np.ndarray, number: int, typical: np.ndarray, away: Vector) -> Vector:
    """What a patch hides from a point that lies `away` from it: the sky, or the plane that faces that way most."""
    most, radiance = spread(np.float32(0)), spread_vector((np.float32(SKY), np.float32(SKY), np.float32(SKY)))
    for other in range(len(planes)):
        if other != number:
            facing = dot(away, vector_at(planes[other], AXIS))
            most, radiance = max(facing, most), choose(facing > most, vector_at(typical[other], 0), radiance)
    return radiance


@compiled
def light_plane(
    stage: Stage,
    plane: np.ndarray,
    samples: Samples,
    rays: int,
    bounce: np.ndarray,
    grid: np.ndarray,
    near: np.ndarray,
    out: np.ndarray,
) -> None:
    """Paint the radiance at points of a plane over `out`, by `rays` shadow rays a lamp.

    `grid` is (3, rows, columns) in whole tiles: each cell's two coordinates, and the share of it that the plane covers.
    `near` is room for one integer a light.
    """
    xs, ys, shares, zero = grid[0], grid[1], grid[2], spread(np.float32(0))
    columns, normal, albedo = xs.shape[1], vector_at(plane, AXIS), vector_at(plane, COLOR)
    for top in range(0, xs.shape[0], WIDTH):
        for left in range(0, columns, WIDTH):
            corner, covered = top * columns + left, zero
            for row in range(WIDTH):
                covered += load(shares, corner + row * columns)
            if total(covered) == 0:
                continue
            _find_tile_shaders(stage, plane, xs, ys, top, left, near)
            depth = subtract(
                place_on(plane, load(xs, corner + columns), load(ys, corner + columns)),
                place_on(plane, load(xs, corner), load(ys, corner)),
            )
            for row in range(top, top + WIDTH):
                offset = row * columns + left
                x, y = load(xs, offset), load(ys, offset)
                point, radiance = place_on(plane, x, y), _interpolate(bounce, x, y)
                table = samples.shadows[(row * 5 + left // WIDTH * 3) % len(samples.shadows)]
                for number in range(len(stage.lights)):
                    light = stage.lights[number]
                    direction, falloff = towards(light, vector_at(light, CENTRE), point)
                    share = dot(direction, normal) * falloff * (1 / math.pi)
                    if near[number]:
                        share *= _share_seen(stage.solids, near[number], light, point, depth, table, rays)
                    radiance = step(radiance, multiply(vector_at(light, INTENSITY), albedo), share)
                under = _load_colors(out, offset)
                _store_colors(out, offset, step(under, subtract(radiance, under), load(shares, offset)))


@inlined
def _find_tile_shaders(
    stage: Stage, plane: np.ndarray, xs: np.ndarray, ys: np.ndarray, top: int, left: int, near: np.ndarray
) -> None:
    middle_x, middle_y = xs[top + WIDTH // 2, left + WIDTH // 2], ys[top + WIDTH // 2, left + WIDTH // 2]
    radius2 = 0.0
    for row in (top, top + WIDTH - 1):
        for column in (left, left + WIDTH - 1):
            radius2 = max(radius2, (xs[row, column] - middle_x) ** 2 + (ys[row, column] - middle_y) ** 2)
    point = place_on(plane, spread(middle_x), spread(middle_y))
    everything = (1 << len(stage.solids)) - 1
    for number in range(len(stage.lights)):
        near[number] = possible_shaders(stage.solids, everything, stage.lights[number], point, math.sqrt(radius2))


@inlined
def _share_seen(
    solids: np.ndarray, among: int, light: np.ndarray, point: Vector, depth: Vector, table: np.ndarray, rays: int
) -> Lanes:
    """The share of a light that is seen from each cell. Rays start along `depth`, a cell's long side."""
    zero = spread(np.float32(0))
    among = possible_shaders(solids, among, light, point, 0.0)
    if not among:
        return zero + 1.0
    seen = zero
    for ray in range(rays):
        u, v = load(table, 2 * WIDTH * ray), load(table, 2 * WIDTH * ray + WIDTH)
        start = step(point, depth, (ray * _GOLDEN + 0.32) % 1 - 0.5)
        direction = unit(subtract(place_on(light, u, v), start))
        seen = where(unshaded(solids, among, start, direction, zero - 1.0, zero == 0.0), seen + 1.0, seen)
        # Most runs of cells lie wholly inside or outside a shadow, and the first rays of all their lanes agree.
        if ray == rays // 4 + 1 and (total(seen) == 0 or total(seen) == WIDTH * (ray + 1)):
            return seen * (1 / (ray + 1))
    return seen * (1 / rays)
