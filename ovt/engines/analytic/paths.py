"""Path tracing the pixels that show objects, with more samples where the first ones disagree."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ovt.engines.analytic.lighting import direct_light
from ovt.engines.analytic.materials import scatter
from ovt.engines.analytic.planes import clearance, look_up, plane_coordinates
from ovt.engines.analytic.samples import HEIGHT, LIGHT, PACKETS, PIXEL, SURFACE_ROWS, SURFACES, TURN, VARIANTS, Samples
from ovt.engines.analytic.stage import ALBEDO, AXIS, METAL, Stage
from ovt.look import BOUNCES, SKY
from ovt.rays.compiling import compiled, inlined
from ovt.rays.lanes import WIDTH, Lanes, bits, load, spread, total, where
from ovt.rays.solids import MISS, bounding_radius, centre, meet
from ovt.rays.vectors import Vector, add, choose, dot, multiply, scale, spread_vector, step, subtract
from ovt.rays.views import camera_ray, overlap, vector_at

# A pixel takes one more packet for each this much spread between its first samples, in 8-bit levels.
_SPREAD_PER_PACKET = 24.0

Maps = tuple[np.ndarray, np.ndarray]  # of the ground's radiance, and of each wall's


@inlined
def nearest(
    solids: np.ndarray, among: int, origin: Vector, direction: Vector, own: Lanes, wanted: Lanes
) -> tuple[int, Lanes, Lanes, Vector]:
    """The solids that any ray met, and each ray's first solid (or -1), distance and normal."""
    touched, found, normal = 0, own * 0.0 - 1.0, direction
    least = own * 0.0 + MISS
    while among:
        index = trailing_zeros(among)
        among &= among - 1
        solid = solids[index]
        to_solid = subtract(centre(solid), origin)
        along, reach = max(dot(to_solid, direction), 0.0), bounding_radius(solid)
        close = wanted & (own != index) & (dot(to_solid, to_solid) - along * along < reach * reach)
        if bits(close):
            hit, distance, its_normal = meet(solid, origin, direction, close)
            hit &= distance < least
            touched |= (bits(hit) != 0) << index
            found, least, normal = (
                where(hit, index, found),
                where(hit, distance, least),
                choose(hit, its_normal, normal),
            )
    return touched, found, least, normal


@inlined
def solids_at(boxes: np.ndarray, x: int, y: int, width: int) -> int:
    """The solids whose boxes meet a run of pixels."""
    among = 0
    for index in range(len(boxes)):
        among |= overlap(boxes[index], x, y, x + width, y + 1) << index
    return among


@compiled
def trace_objects(
    stage: Stage,
    shaders: np.ndarray,
    boxes: np.ndarray,
    maps: Maps,
    samples: Samples,
    least: int,
    image: np.ndarray,
) -> None:
    """Draw the objects over `image`, which holds the planes. Each of their pixels takes `least` packets or more."""
    for y in range(image.shape[1]):
        for left in range(0, image.shape[2], WIDTH):
            if not solids_at(boxes, left, y, WIDTH):
                continue
            for x in range(left, left + WIDTH):
                among = solids_at(boxes, x, y, 1)
                if among:
                    _trace_pixel(stage, shaders, maps, samples, least, among, x, y, image)


@inlined
def _trace_pixel(
    stage: Stage,
    shaders: np.ndarray,
    maps: Maps,
    samples: Samples,
    least: int,
    among: int,
    x: int,
    y: int,
    image: np.ndarray,
) -> None:
    zero = spread(np.float32(0))
    behind = spread_vector((image[0, y, x], image[1, y, x], image[2, y, x]))
    variant = (x * 73856093 ^ y * 19349663) >> 7
    radiance = (zero, zero, zero)
    packet, packets = 0, least
    while packet < packets:
        table = samples.paths[(variant + packet // PACKETS) % VARIANTS, packet % PACKETS]
        origin, direction = camera_ray(stage.camera, _row(table, PIXEL) + (x + 0.5), _row(table, PIXEL + 1) + (y + 0.5))
        touched, own, distance, normal = nearest(stage.solids, among, origin, direction, zero - 1.0, zero == 0.0)
        seen = behind
        if touched:
            point = step(origin, direction, distance)
            seen = choose(
                own < 0.0, behind, _follow(stage, shaders, maps, table, touched, own, point, direction, normal)
            )
        radiance = add(radiance, seen)
        if packet == 0 and touched:
            packets = least * _packets_needed(seen)
        packet += 1
    for channel in range(3):
        image[channel, y, x] = total(radiance[channel]) / (packets * WIDTH)


@inlined
def _packets_needed(radiance: Vector) -> int:
    """Error falls fastest when samples are in proportion to the spread, here as it shows on screen."""
    variance = 0.0
    for channel in range(3):
        shown = math.sqrt(min(radiance[channel], 2.0))
        variance += total(shown * shown) / WIDTH - (total(shown) / WIDTH) ** 2
    return min(1 + int(255 / _SPREAD_PER_PACKET * math.sqrt(max(variance, 0.0) / 3)), PACKETS)


@inlined
def _follow(
    stage: Stage,
    shaders: np.ndarray,
    maps: Maps,
    table: np.ndarray,
    touched: int,
    own: Lanes,
    point: Vector,
    direction: Vector,
    normal: Vector,
) -> Vector:
    """The radiance that comes back along rays that have just met solids."""
    zero = spread(np.float32(0))
    radiance, carried = (zero, zero, zero), (zero + 1.0, zero + 1.0, zero + 1.0)
    alive, diffused = own >= 0.0, zero != 0.0
    for bounce in range(BOUNCES + 1):
        albedo, metal = _paint(stage.paints, touched, own)
        alive &= ~(diffused & metal)  # as in the Blender engine, there are no caustics
        if not bits(alive):
            break
        carried, outward, rows = multiply(carried, albedo), scale(direction, -1.0), SURFACES + SURFACE_ROWS * bounce
        u, v = _row(table, rows + LIGHT), _row(table, rows + LIGHT + 1)
        lamps = direct_light(stage, shaders, touched, own, point, normal, outward, carried, metal, alive, u, v)
        radiance = add(radiance, lamps)
        if bounce == BOUNCES:
            break
        height, cos, sin = _row(table, rows + HEIGHT), _row(table, rows + TURN), _row(table, rows + TURN + 1)
        direction, weight = scatter(normal, outward, metal, height, cos, sin)
        alive &= weight > 0.0
        carried, diffused = scale(carried, where(alive, weight, 0.0)), ~metal
        touched, own, distance, normal = nearest(
            stage.solids, (1 << len(stage.solids)) - 1, point, direction, own, alive
        )
        beyond = _beyond(stage.planes, maps, point, direction, u, v)
        radiance = choose(alive & (own < 0.0), add(radiance, multiply(carried, beyond)), radiance)
        alive &= own >= 0.0
        point = step(point, direction, where(alive, distance, 0.0))
    return radiance


@inlined
def _beyond(planes: np.ndarray, maps: Maps, point: Vector, direction: Vector, u: Lanes, v: Lanes) -> Vector:
    """The radiance that rays find if they meet no solid."""
    least = point[2] / max(-direction[2], 1e-6)
    landing = step(point, direction, least)
    radiance = choose(direction[2] < 0.0, look_up(maps[0], landing[0], landing[1], u, v), (SKY, SKY, SKY))
    least = where(direction[2] < 0.0, least, MISS)
    for number in range(1, len(planes)):
        wall = planes[number]
        approach = -dot(direction, vector_at(wall, AXIS))
        distance = clearance(wall, point) / max(approach, 1e-6)
        nearer = (approach > 0.0) & (distance < least)
        if bits(nearer):
            x, y = plane_coordinates(wall, step(point, direction, distance))
            radiance = choose(nearer, look_up(maps[1][number - 1], x, y, u, v), radiance)
            least = where(nearer, distance, least)
    return radiance


@inlined
def _paint(paints: np.ndarray, touched: int, own: Lanes) -> tuple[Vector, Lanes]:
    """Each lane's albedo, and whether it is on metal."""
    zero = spread(np.float32(0))
    albedo, metal = (zero, zero, zero), zero
    while touched:
        index = trailing_zeros(touched)
        touched &= touched - 1
        albedo = choose(own == index, vector_at(paints[index], ALBEDO), albedo)
        metal = where(own == index, paints[index, METAL], metal)
    return albedo, metal > 0.0


@inlined
def _row(table: np.ndarray, row: int) -> Lanes:
    return load(table, row * WIDTH)
