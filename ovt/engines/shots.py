"""What the Blender engine asks of a worker."""

from typing import NamedTuple

from ovt.scene import Size

Window = tuple[int, int, int, int]  # x0, y0, x1, y1 in pixels


class Shot(NamedTuple):
    """One render of a scene."""

    size: Size
    focal_pixels: float
    samples: int
    window: Window | None = None  # to draw only this part
    mask: bool = False
