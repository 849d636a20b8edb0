"""Whole pictures and masks."""

import math

import numpy as np

from ovt.engines.analytic.lighting import find_shaders
from ovt.engines.analytic.paths import nearest, solids_at, trace_objects
from ovt.engines.analytic.planes import (
    BOUNCE_PLACES,
    PATCH_COLUMNS,
    Room,
    clearance,
    find_patches,
    gather_bounce,
    light_plane,
    map_places,
    plane_coordinates,
)
from ovt.engines.analytic.samples import PACKETS, Samples
from ovt.engines.analytic.stage import AXIS, Stage
from ovt.look import SKY
from ovt.rays.camera import DOWN, EYE, FOCAL, FORWARD, MIDDLE, RIGHT
from ovt.rays.compiling import allocating, compiled, kernel
from ovt.rays.lanes import WIDTH, lane, load, spread, store
from ovt.rays.vectors import dot, scale, step
from ovt.rays.views import camera_ray, find_box, vector_at

_GROUND_PLACES = map_places(144)  # of the map for reflections. Walls have few shadows, and coarser maps
_REFLECTION_RAYS = 2
_FAR = 1e4  # where rays above the horizon are said to land
_PIXEL_CENTRES = np.arange(WIDTH, dtype=np.float32) + 0.5

_LEVELS = 1 << 14
_linear = (np.arange(_LEVELS) + 0.5) / _LEVELS
_SRGB = np.rint(255 * np.where(_linear < 0.0031308, 12.92 * _linear, 1.055 * _linear ** (1 / 2.4) - 0.055)).astype("u1")


@kernel
def draw_image(stage: Stage, room: Room, samples: Samples, packets: int, width: int, height: int) -> np.ndarray:
    """A uint8 sRGB picture, (height, width, 3), with at least `packets` packets of samples in each object pixel."""
    shaders = np.empty((len(stage.solids), len(stage.lights)), np.int64)
    find_shaders(stage, shaders)
    patches = np.empty((len(stage.solids) * samples.sphere.shape[1], PATCH_COLUMNS), np.float32)
    patch_count = find_patches(stage, shaders, samples, patches)
    near = np.empty(len(stage.lights), np.int64)

    planes, cells, fine = len(stage.planes), len(BOUNCE_PLACES), len(_GROUND_PLACES)
    bounce = np.empty((planes, 3, cells, cells), np.float32)
    ground, walls = np.zeros((3, fine, fine), np.float32), np.zeros((planes - 1, 3, cells, cells), np.float32)
    screen, image = np.empty(_tiled(width, height), np.float32), np.zeros(_tiled(width, height), np.float32)
    for number in range(planes):
        plane, rays = stage.planes[number], min(_REFLECTION_RAYS * packets, PACKETS * WIDTH)
        gather_bounce(stage.planes, number, room, patches[:patch_count], bounce[number])
        grid, reflected = (
            (_map_grid(BOUNCE_PLACES), walls[number - 1]) if number else (_map_grid(_GROUND_PLACES), ground)
        )
        light_plane(stage, plane, samples, rays, bounce[number], grid, near, reflected)
        _land(stage.camera, stage.planes, number, screen)
        light_plane(stage, plane, samples, min(packets, PACKETS) * WIDTH, bounce[number], screen, near, image)
        if not number:
            _paint_sky(stage.camera, image)
    trace_objects(stage, shaders, _boxes(stage), (ground, walls), samples, packets, image)
    pixels = np.empty((height, width, 3), np.uint8)
    _develop(image, pixels)
    return pixels


@kernel
def draw_mask(stage: Stage, width: int, height: int) -> np.ndarray:
    """The number, from 1, of the solid at each pixel's centre."""
    boxes, mask = _boxes(stage), np.zeros((height, width), np.uint8)
    zero = spread(np.float32(0))
    for y in range(height):
        for left in range(0, width, WIDTH):
            among = solids_at(boxes, left, y, WIDTH)
            if among:
                origin, direction = camera_ray(stage.camera, load(_PIXEL_CENTRES, 0) + left, zero + (y + 0.5))
                found = nearest(stage.solids, among, origin, direction, zero - 1.0, zero == 0.0)[1]
                for x in range(left, min(left + WIDTH, width)):
                    mask[y, x] = lane(found, x - left) + 1
    return mask


@compiled
def _tiled(width: int, height: int) -> tuple[int, int, int]:
    return 3, -(-height // WIDTH) * WIDTH, -(-width // WIDTH) * WIDTH


@allocating
def _map_grid(places: np.ndarray) -> np.ndarray:
    grid = np.ones((3, len(places), len(places)), np.float32)
    for row in range(len(places)):
        for column in range(len(places)):
            grid[0, row, column], grid[1, row, column] = places[column], places[row]
    return grid


@allocating
def _boxes(stage: Stage) -> np.ndarray:
    boxes = np.empty((len(stage.solids), 4))
    view = stage.camera.astype(np.float64)
    for index in range(len(boxes)):
        find_box(view, stage.solids[index].astype(np.float64), boxes[index])
    return boxes


@compiled
def _land(view: np.ndarray, planes: np.ndarray, number: int, grid: np.ndarray) -> None:
    """Where the ray through each pixel's centre meets a plane, and how much of the pixel it hides of earlier ones."""
    plane, rows, columns = planes[number], grid.shape[1], grid.shape[2]
    eye, normal = vector_at(view, EYE), vector_at(plane, AXIS)
    for y in range(rows):
        for left in range(0, columns, WIDTH):
            origin, direction = camera_ray(view, load(_PIXEL_CENTRES, 0) + left, spread(np.float32(y + 0.5)))
            distance = clearance(plane, eye) / max(-dot(direction, normal), 1 / _FAR)
            across, up = plane_coordinates(plane, step(origin, direction, distance))
            share = spread(np.float32(1))
            for other in planes[:number]:
                # Two planes meet along the rays at right angles to this.
                seam = step(scale(vector_at(other, AXIS), clearance(plane, eye)), normal, -clearance(other, eye))
                slope = math.hypot(dot(seam, vector_at(view, RIGHT)), dot(seam, vector_at(view, DOWN))) / view[FOCAL]
                pixels = dot(direction, seam) / (dot(direction, vector_at(view, FORWARD)) * slope)
                share = min(max(pixels + 0.5, 0.0), share)
            offset = y * columns + left
            store(grid[0], offset, across)
            store(grid[1], offset, up)
            store(grid[2], offset, share)


@compiled
def _paint_sky(view: np.ndarray, image: np.ndarray) -> None:
    """The camera is upright, so the horizon is level."""
    horizon = view[MIDDLE + 1] - view[FOCAL] * view[FORWARD + 2] / view[DOWN + 2]
    for y in range(min(int(horizon + 1), image.shape[1])):
        share = min(max(horizon - y, 0.0), 1.0)
        for channel in range(3):
            for x in range(image.shape[2]):
                image[channel, y, x] += share * (SKY - image[channel, y, x])


@compiled
def _develop(image: np.ndarray, pixels: np.ndarray) -> None:
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            for channel in range(3):
                level = np.uint32(np.int32(min(image[channel, y, x], np.float32(1)) * np.float32(_LEVELS)))
                pixels[y, x, channel] = _SRGB[min(level, np.uint32(_LEVELS - 1))]
