"""Placing stacks on the ground, spot by spot, so that every label can be read from both images."""

import math

import numpy as np

from ovt.rays.camera import FOCAL, MIDDLE
from ovt.rays.compiling import compiled, kernel
from ovt.rays.solids import HALF, X, Y, Z
from ovt.rays.views import count_pixels, find_box, overlap, project
from ovt.sampling.sizes import EXTENT

MIN_VISIBLE = 0.5

PLACED, CROWDED, OUT_OF_FRAME, LOOKS_STACKED, HIDDEN = range(5)
FAULTS = {
    CROWDED: "too close to another spot",
    OUT_OF_FRAME: "out of frame",
    LOOKS_STACKED: "where an object on the ground would look stacked",
    HIDDEN: "where an object would be more than half hidden or show under {} pixels",
}
_TRIES_PER_SPOT = 60


@kernel
def place_spots(
    views: np.ndarray,
    solids: np.ndarray,
    starts: np.ndarray,
    gaps: np.ndarray,
    min_pixels: int,
    seed: int,
    faults: np.ndarray,
) -> tuple[bool, np.ndarray, np.ndarray]:
    """Fill in each solid's x and y. Returns whether every spot found room, and each solid's box and visible share.

    views: (2, 15), before and after.
    solids: (n, 7), by scene, then by spot, then from the ground up.
    starts: (2, spots + 1). In scene s, spot i holds `solids[starts[s, i] : starts[s, i + 1]]`, which may be none.
    gaps: (spots, spots), the least distance between two spots.
    faults: counts the rejected positions, by fault.
    """
    spots = np.empty((len(gaps), 2))
    boxes = np.empty((len(solids), 4))
    visible = np.empty((2, len(solids)))  # as accepted, and with the position on trial
    state = np.uint64(seed)
    for spot in range(len(gaps)):
        fault = CROWDED
        for _ in range(_TRIES_PER_SPOT):
            for axis in range(2):
                state += np.uint64(0x9E3779B97F4A7C15)
                spots[spot, axis] = (_scramble(state) % (200 * EXTENT + 1) - 100 * EXTENT) / 100
            for index in range(len(solids)):
                visible[1, index] = visible[0, index]
            fault = _try_spot(views, solids, starts, gaps, min_pixels, spots, spot, boxes, visible[1])
            if fault == PLACED:
                break
            faults[fault] += 1
        if fault != PLACED:
            return False, boxes, visible[0]
        for index in range(len(solids)):
            visible[0, index] = visible[1, index]
    return True, boxes, visible[0]


@compiled
def _scramble(state: np.uint64) -> np.int64:
    """The output step of SplitMix64, less its last bit."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((state ^ (state >> np.uint64(31))) >> np.uint64(1))


@compiled
def _try_spot(
    views: np.ndarray,
    solids: np.ndarray,
    starts: np.ndarray,
    gaps: np.ndarray,
    min_pixels: int,
    spots: np.ndarray,
    spot: int,
    boxes: np.ndarray,
    visible: np.ndarray,
) -> int:
    """Check `spots[spot]` against the earlier spots, cheapest rule first."""
    for other in range(spot):
        dx, dy = spots[spot, 0] - spots[other, 0], spots[spot, 1] - spots[other, 1]
        # The margin keeps a distance that is exactly on the limit from reading as below it.
        if math.sqrt(dx * dx + dy * dy) < gaps[spot, other] + 1e-6:
            return CROWDED
    for scene in range(2):
        for index in range(starts[scene, spot], starts[scene, spot + 1]):
            solids[index, X], solids[index, Y] = spots[spot, 0], spots[spot, 1]
            box = boxes[index]
            find_box(views[scene], solids[index], box)
            width, height = 2 * views[scene, MIDDLE], 2 * views[scene, MIDDLE + 1]
            if not (box[0] >= 1 and box[1] >= 1 and box[2] <= width - 1 and box[3] <= height - 1):
                return OUT_OF_FRAME
        for other in range(spot):
            for near, far in ((spot, other), (other, spot)):
                if _looks_stacked(views[scene], solids, starts[scene], near, far):
                    return LOOKS_STACKED
    for scene in range(2):
        first, new, end = starts[scene, 0], starts[scene, spot], starts[scene, spot + 1]
        if not _all_show(
            views[scene], solids[first:end], boxes[first:end], new - first, min_pixels, visible[first:end]
        ):
            return HIDDEN
    return PLACED


@compiled
def _looks_stacked(view: np.ndarray, solids: np.ndarray, starts: np.ndarray, near: int, far: int) -> bool:
    """Whether the foot of the stack on spot `far` is seen within half a width of the top of a nearer one."""
    if starts[near] == starts[near + 1] or starts[far] == starts[far + 1]:
        return False
    top, bottom = solids[starts[near + 1] - 1], solids[starts[far]]
    top_x, top_y, top_depth = project(view, (top[X], top[Y], top[Z] + top[HALF]))
    foot_x, foot_y, foot_depth = project(view, (bottom[X], bottom[Y], 0.0))
    half_width = top[HALF] * view[FOCAL] / top_depth
    return top_depth < foot_depth and abs(top_x - foot_x) <= half_width and abs(top_y - foot_y) <= half_width


@compiled
def _all_show(
    view: np.ndarray, solids: np.ndarray, boxes: np.ndarray, new: int, min_pixels: int, visible: np.ndarray
) -> bool:
    """Measure the solids from `new` on, and those that they may hide."""
    for index in range(len(solids) - 1, -1, -1):
        affected = False
        for box in boxes[new:]:
            affected = affected or overlap(boxes[index], box[0], box[1], box[2], box[3])
        if affected:
            covered, shown = count_pixels(view, solids, boxes, index)
            visible[index] = shown / covered
            if shown < min_pixels or visible[index] < MIN_VISIBLE:
                return False
    return True
