"""A camera as numbers. Nothing here is compiled, so importing it does not load numba."""

import math

import numpy as np

from ovt.scene import FRAME, Camera, Size

# A view is an array of four vectors, then the focal length and the image's centre in pixels.
EYE, RIGHT, DOWN, FORWARD, FOCAL, MIDDLE = 0, 3, 6, 9, 12, 13


def view_row(camera: Camera, size: Size) -> tuple[float, ...]:
    x, y, z = (target - eye for target, eye in zip(camera.target, camera.position, strict=True))
    level, length = math.sqrt(x * x + y * y), math.sqrt(x * x + y * y + z * z)
    right = (y / level, -x / level, 0.0)
    down = (x / level * z / length, y / level * z / length, -level / length)
    forward = (x / length, y / length, z / length)
    return (*camera.position, *right, *down, *forward, camera.focal_pixels(size), size[0] / 2, size[1] / 2)


def project_points(camera: Camera, points: np.ndarray, size: Size = FRAME) -> tuple[np.ndarray, np.ndarray]:
    """From (n, 3) world points to (n, 2) pixel coordinates and (n,) depths along the camera's axis."""
    view = np.array(view_row(camera, size))
    seen = ((points - view[EYE : EYE + 3])[:, None] * view[RIGHT : FORWARD + 3].reshape(3, 3)).sum(axis=2)
    return seen[:, :2] / seen[:, 2:] * view[FOCAL] + view[MIDDLE:], seen[:, 2]
