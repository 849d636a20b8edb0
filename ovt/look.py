"""CLEVR's look: the camera, lights and materials that every engine draws. Colours are linear RGB."""

from typing import NamedTuple

from ovt.scene import Camera, Point

# CLEVR aims at the origin. This aim is higher, to keep stacks in frame.
CAMERA = Camera(position=(7.48, -6.51, 5.34), target=(0.0, 0.0, 0.9), focal_length=35.0, sensor_width=32.0)


class Lamp(NamedTuple):
    """A square light aimed at the origin, with two of its sides level."""

    position: Point  # before jitter
    watts: float
    side: float
    color: Point


LAMPS = {
    "key": Lamp((6.45, -2.91, 4.26), 78.5, 0.5, (1.0, 0.93, 0.82)),
    "fill": Lamp((-4.67, -4.01, 3.01), 23.6, 0.5, (0.76, 0.82, 1.0)),
    "back": Lamp((-1.17, 2.65, 5.82), 39.3, 1.0, (1.0, 1.0, 1.0)),
}
SUN_DIRECTION = (0.42, -0.19, 0.89)  # towards the sun
SUN_STRENGTH = 0.45
SUN_ANGLE = 0.2  # its diameter, in radians
# A dim, even sky. Under a black one, the upper half of a metal object shows no colour.
SKY = 0.03

GROUND_ALBEDO = 0.8
# The left wall is the plane x = -6, and the right one y = 6. Both are matte and endless, and shade no light.
WALL_DISTANCE = 6.0
WALL_ALBEDOS = (
    (0.8, 0.45, 0.4),
    (0.8, 0.7, 0.35),
    (0.45, 0.75, 0.45),
    (0.4, 0.7, 0.75),
    (0.45, 0.5, 0.8),
    (0.7, 0.45, 0.75),
)
_COLORS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
ALBEDOS = {name: (red / 255, green / 255, blue / 255) for name, (red, green, blue) in _COLORS.items()}

# Rubber is Lambertian. Metal is two GGX lobes, a near mirror and a broad sheen, whose alpha is the roughness squared.
MIRROR_ROUGHNESS = 0.1
SHEEN_ROUGHNESS = 0.45
SHEEN_SHARE = 0.5
EDGE_RADIUS = 0.08  # of cubes and cylinders, as a share of their size

BOUNCES = 3
# The most that one lamp adds along one ray, as a mean of the three colours. The mirror lobe would show a lamp at
# fifty times white in less than a pixel, which no affordable number of samples resolves.
HIGHLIGHT = 1.0
