"""A scene as the arrays that compiled code reads."""

import math
from typing import NamedTuple

import numpy as np

from ovt import look
from ovt.rays.camera import view_row
from ovt.rays.solids import solid_row
from ovt.scene import Camera, Light, Point, Scene, Size

# Columns of `Stage.paints`.
ALBEDO, METAL = 0, 3
# Columns of `Stage.lights`: four vectors, then the intensity along the axis, then the side.
CENTRE, AXIS, ACROSS, UP, INTENSITY, SIDE = 0, 3, 6, 9, 12, 15
# A row of `Stage.planes` has the same four vectors, its axis being its normal, and then its albedo.
COLOR = 12

_SUN_DISTANCE = 1e4


class Stage(NamedTuple):
    camera: np.ndarray  # a view
    solids: np.ndarray  # (objects, 7)
    paints: np.ndarray  # (objects, 4)
    lights: np.ndarray  # (lights, 16)
    planes: np.ndarray  # (1 or 3, 15): the ground, and any walls


def build_stage(scene: Scene, size: Size) -> Stage:
    solids = [solid_row(item.name, item.position, item.rotation, item.size) for item in scene.objects]
    paints = [
        (*look.ALBEDOS[color], material == "metal")
        for color, material, _ in (item.kind.split() for item in scene.objects)
    ]
    return Stage(
        np.array(view_row(scene.camera, size), np.float32),
        np.array(solids, np.float32).reshape(-1, 7),
        np.array(paints, np.float32).reshape(-1, 4),
        light_rows(scene.lights),
        plane_rows(scene.walls),
    )


def light_rows(lights: tuple[Light, ...]) -> np.ndarray:
    return np.array([*(_light_row(light.position, look.LAMPS[light.name]) for light in lights), _SUN], np.float32)


def plane_rows(walls: tuple[Point, Point] | None) -> np.ndarray:
    x, y, z, far = (1, 0, 0), (0, 1, 0), (0, 0, 1), look.WALL_DISTANCE
    planes: list[tuple[Point, ...]] = [((0, 0, 0), z, x, y, (look.GROUND_ALBEDO,) * 3)]
    if walls:
        planes += [((-far, 0, 0), x, y, z, walls[0]), ((0, far, 0), (0, -1, 0), z, x, walls[1])]
    return np.array(planes, np.float32).reshape(len(planes), -1)


def _light_row(position: Point, lamp: look.Lamp) -> tuple[float, ...]:
    # A lamp is aimed as a camera is.
    frame = view_row(Camera(position, (0.0, 0.0, 0.0), 1.0, 1.0), (1, 1))
    sides = [lamp.side * value for value in frame[3:9]]
    return (*position, *frame[9:12], *sides, *[lamp.watts / math.pi * value for value in lamp.color], lamp.side)


def _sun_row() -> tuple[float, ...]:
    """The sun as a distant square lamp of the same apparent area."""
    x, y, z = (value * _SUN_DISTANCE / math.hypot(*look.SUN_DIRECTION) for value in look.SUN_DIRECTION)
    side = math.sqrt(math.pi) * math.tan(look.SUN_ANGLE / 2) * _SUN_DISTANCE
    return _light_row((x, y, z), look.Lamp((x, y, z), look.SUN_STRENGTH * math.pi * _SUN_DISTANCE**2, side, (1, 1, 1)))


_SUN = _sun_row()
