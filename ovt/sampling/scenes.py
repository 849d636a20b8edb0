"""What every dataset's sampler does with its objects: light them, and lay them out before two cameras."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ovt import look
from ovt.rays.camera import view_row
from ovt.rays.solids import X, Y, solid_row
from ovt.sampling import layout
from ovt.sampling.draws import Draws
from ovt.scene import Camera, Light, Object, Point, Size, frame_scale
from sgbase.errors import UserError


class Slot(NamedTuple):
    """An object in one scene, before it has a position on the ground."""

    name: str
    on: str
    height: float
    rotation: float
    size: float


class Layout(NamedTuple):
    slots: list[list[list[Slot]]]  # by scene, then by spot, then from the ground up
    gaps: np.ndarray  # (spots, spots), the least distance between two spots
    frame: Size  # in which scenes are judged readable
    min_pixels: int  # that each object shows there
    tries: int = 400


def lay_out(
    wanted: Layout, sample_cameras: Callable[[], list[Camera]], size: Size, draws: Draws
) -> list[tuple[Camera, list[Object]]]:
    """A layout that fails is drawn again with the same objects, so geometry has no say in the mix of changes."""
    slots = [slot for scene in wanted.slots for stack in scene for slot in stack]
    before, after = ([len(stack) for stack in scene] for scene in wanted.slots)
    starts = np.array([[0, *before], [sum(before), *after]], np.int64).cumsum(axis=1)
    solids = np.array([solid_row(slot.name, (0, 0, slot.height), slot.rotation, slot.size) for slot in slots])
    faults = np.zeros(len(layout.FAULTS) + 1, np.int64)
    for _ in range(wanted.tries):
        cameras = sample_cameras()
        views = np.array([view_row(camera, wanted.frame) for camera in cameras])
        seed = draws.below(1 << 53)
        placed, boxes, visible = layout.place_spots(views, solids, starts, wanted.gaps, wanted.min_pixels, seed, faults)
        if placed:
            objects = _objects(slots, solids, _rescaled(boxes, wanted.frame, size), visible)
            return list(zip(cameras, (objects[: sum(before)], objects[sum(before) :]), strict=True))
    reasons = ", ".join(f"{faults[fault] / faults.sum():.0%} {text}" for fault, text in layout.FAULTS.items())
    raise UserError(
        f"no room for {sum(before)} objects before and {sum(after)} after, on {len(before)} ground spots. "
        f"The positions tried were {reasons.format(wanted.min_pixels)}. "
        "Ask for fewer objects or changes, or for less camera jitter"
    )


def sample_rotation(draws: Draws) -> float:
    """Every shape repeats after a quarter turn."""
    return draws.below(1571) / 1000


def sample_lights(jitter: float, draws: Draws) -> tuple[Light, ...]:
    return tuple([Light(name, jittered(lamp.position, jitter, draws)) for name, lamp in look.LAMPS.items()])


def jittered(point: Point, limit: float, draws: Draws) -> Point:
    x, y, z = [thousandths(value + draws.within(limit)) for value in point]
    return x, y, z


def thousandths(value: float) -> float:
    return round(value * 1000) / 1000


def _rescaled(boxes: np.ndarray, frame: Size, size: Size) -> np.ndarray:
    scale = frame_scale(size) / frame_scale(frame)
    shift = [(size[axis] - frame[axis] * scale) / 2 + 0.5 for axis in (0, 1, 0, 1)]
    return (boxes * scale + shift).astype(np.int64)


def _objects(slots: list[Slot], solids: np.ndarray, boxes: np.ndarray, visible: np.ndarray) -> list[Object]:
    rows = zip(slots, solids[:, X].tolist(), solids[:, Y].tolist(), boxes.tolist(), visible.tolist(), strict=True)
    return [
        Object(slot.name, slot.on, (x, y, slot.height), slot.rotation, slot.size, tuple(box), thousandths(share))
        for slot, x, y, box, share in rows
    ]
