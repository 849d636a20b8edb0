"""Saving Cycles' time on bare ground: a window around the objects is drawn in full, over a small backdrop."""

import math

import numpy as np
from PIL import Image

from ovt.engines.shots import Window
from ovt.rays.camera import DOWN, FOCAL, FORWARD, MIDDLE, project_points, view_row
from ovt.scene import Scene, Size, frame_scale

BACKDROP_SCALE = 1 / 4
_OVERSCAN = 3  # backdrop pixels beyond each side of the frame, where the denoiser discolours a picture's edge
_REACH = 1.05  # from an object's centre to the window's edge, in its sizes
_FADE = 4  # pixels


def suits_backdrop(size: Size) -> bool:
    """In a small picture, a backdrop's blur would show."""
    return frame_scale(size) >= 0.75


def find_window(scene: Scene, size: Size) -> Window | None:
    """The window, or None for a picture with the horizon or walls, which a backdrop would blur."""
    view = np.array(view_row(scene.camera, size))
    sees_horizon = view[FORWARD + 2] * view[FOCAL] > view[DOWN + 2] * (view[MIDDLE + 1] + _OVERSCAN / BACKDROP_SCALE)
    if sees_horizon or scene.walls or not scene.objects:
        return None
    centres, depths = project_points(scene.camera, np.array([item.position for item in scene.objects]), size)
    reach = (np.array([item.size for item in scene.objects]) * _REACH * view[FOCAL] / depths)[:, None]
    low, high = centres - reach, centres + reach
    x0, y0, x1, y1 = np.clip([low.min(axis=0), high.max(axis=0)], 0, size).round().astype(int).ravel().tolist()
    return x0, y0, x1, y1


def backdrop_size(size: Size) -> Size:
    width, height = (math.ceil(side * BACKDROP_SCALE) + 2 * _OVERSCAN for side in size)
    return width, height


def combine(backdrop: np.ndarray, detail: np.ndarray, window: Window, size: Size) -> np.ndarray:
    """Enlarge the backdrop, and fade the window's pixels in over it."""
    middle, half = np.array(backdrop_size(size)) / 2, np.array(size) * BACKDROP_SCALE / 2
    (left, top), (right, bottom) = middle - half, middle + half
    image = np.array(Image.fromarray(backdrop).resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom)))
    x0, y0, x1, y1 = window
    weight = (_fade(y0, y1, size[1])[:, None] * _fade(x0, x1, size[0]))[..., None]
    image[y0:y1, x0:x1] = np.rint(weight * detail + (1 - weight) * image[y0:y1, x0:x1])
    return image


def _fade(start: int, end: int, side: int) -> np.ndarray:
    """Weights along one axis of the window. An end that lies on the frame's edge does not fade."""
    place = np.arange(start, end, dtype=np.float32)
    inside = np.minimum(place - start if start else side, end - 1 - place if end < side else side)
    return np.broadcast_to(np.minimum(inside / _FADE, 1), place.shape)
