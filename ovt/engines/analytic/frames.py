"""Whole pictures and masks."""

import numpy as np

from ovt.engines.analytic.ground import PATCH_COLUMNS, find_patches, gather_bounce, light_ground, map_coordinates
from ovt.engines.analytic.lighting import find_shaders
from ovt.engines.analytic.paths import nearest, solids_at, trace_objects
from ovt.engines.analytic.samples import PACKETS, Samples
from ovt.engines.analytic.stage import Stage
from ovt.look import SKY
from ovt.rays.camera import DOWN, FOCAL, FORWARD, MIDDLE
from ovt.rays.compiling import allocating, compiled, kernel
from ovt.rays.lanes import WIDTH, lane, load, spread, store
from ovt.rays.views import camera_ray, find_box

_BOUNCE_CELLS = 64
_REFLECTION_CELLS = 144
_REFLECTION_RAYS = 2
_FAR = 1e4  # where rays above the horizon are said to land
_PIXEL_CENTRES = np.arange(WIDTH, dtype=np.float32) + 0.5

_LEVELS = 1 << 14
_linear = (np.arange(_LEVELS) + 0.5) / _LEVELS
_SRGB = np.rint(255 * np.where(_linear < 0.0031308, 12.92 * _linear, 1.055 * _linear ** (1 / 2.4) - 0.055)).astype("u1")


@kernel
def draw_image(stage: Stage, samples: Samples, packets: int, width: int, height: int) -> np.ndarray:
    """A uint8 sRGB picture, (height, width, 3), with at least `packets` packets of samples in each object pixel."""
    shaders = np.empty((len(stage.solids), len(stage.lights)), np.int64)
    find_shaders(stage, shaders)
    patches = np.empty((len(stage.solids) * samples.sphere.shape[1], PATCH_COLUMNS), np.float32)
    patch_count = find_patches(stage, shaders, samples, patches)
    near = np.empty(len(stage.lights), np.int64)

    xs, ys, bounce = _grid(_BOUNCE_CELLS, _BOUNCE_CELLS)
    map_coordinates(xs, ys)
    gather_bounce(patches[:patch_count], xs, ys, bounce)

    xs, ys, ground = _grid(_REFLECTION_CELLS, _REFLECTION_CELLS)
    map_coordinates(xs, ys)
    light_ground(stage, samples, min(_REFLECTION_RAYS * packets, PACKETS * WIDTH), bounce, xs, ys, near, ground)

    xs, ys, image = _grid(width, height)
    _land(stage.camera, xs, ys)
    light_ground(stage, samples, min(packets, PACKETS) * WIDTH, bounce, xs, ys, near, image)
    _paint_sky(stage.camera, image)
    trace_objects(stage, shaders, _boxes(stage), ground, samples, packets, image)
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


@allocating
def _grid(width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room for ground coordinates and colours, in whole tiles."""
    rows, columns = -(-height // WIDTH) * WIDTH, -(-width // WIDTH) * WIDTH
    return (
        np.empty((rows, columns), np.float32),
        np.empty((rows, columns), np.float32),
        np.empty((3, rows, columns), np.float32),
    )


@allocating
def _boxes(stage: Stage) -> np.ndarray:
    boxes = np.empty((len(stage.solids), 4))
    view = stage.camera.astype(np.float64)
    for index in range(len(boxes)):
        find_box(view, stage.solids[index].astype(np.float64), boxes[index])
    return boxes


@compiled
def _land(view: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> None:
    """Where the ray through each pixel's centre meets the ground."""
    for y in range(xs.shape[0]):
        for left in range(0, xs.shape[1], WIDTH):
            origin, direction = camera_ray(view, load(_PIXEL_CENTRES, 0) + left, spread(np.float32(y + 0.5)))
            distance = origin[2] / max(-direction[2], 1 / _FAR)
            store(xs, y * xs.shape[1] + left, origin[0] + direction[0] * distance)
            store(ys, y * xs.shape[1] + left, origin[1] + direction[1] * distance)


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
