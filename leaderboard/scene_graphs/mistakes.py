"""Mistakes that leave every value valid, and that only many images together can show.

Each is named only when the evidence is lopsided: a weak model must get its low score, not an accusation.
"""

from collections.abc import Callable

import numpy as np

from leaderboard.scene_graphs.boxes import Objects, iou, rescaled, resized
from leaderboard.scene_graphs.checks import FROM_ZERO
from leaderboard.scene_graphs.matching import NEVER, Rank
from sgbase.errors import UserError
from vg_tools import SceneGraph, SceneGraphs, ragged

SAMPLED_IMAGES = 64  # other readings of the boxes are tried on the first images to come
_CLOSE_IOU = 0.7
_ENOUGH_BOXES = 8
_ENOUGH_ROWS = 20

_Reading = Callable[[np.ndarray, SceneGraph], np.ndarray]


def _frame(short: int, longest: int) -> _Reading:
    return lambda boxes, true: (
        rescaled(boxes, resized(true.size, short, longest), true.size) if all(true.size) else boxes
    )


def _any_frame(boxes: np.ndarray, true: SceneGraph) -> np.ndarray:
    """Stretched to reach as far as the true boxes do."""
    return rescaled(boxes, boxes[:, 2:].max(axis=0, initial=1), true.boxes[:, 2:].max(axis=0, initial=1))


READINGS: dict[str, _Reading] = {
    "as given": lambda boxes, _: boxes,
    "like xywh, not xyxy": lambda boxes, _: np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
    "still in the resized frame (short side 600, long side at most 1000)": _frame(600, 1000),
    "still in the resized frame (short side 800, long side at most 1333)": _frame(800, 1333),
    **{f"still in the resized frame (long side {side})": _frame(side, side) for side in (512, 592, 640, 1024)},
    "still in the resized frame": _any_frame,
}


def fits_by_reading(truth: SceneGraph, boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each of `READINGS` of one image's (n, 4) boxes, how many true objects have a close one with their label."""
    true, predicted = np.nonzero(truth.labels[:, None] == labels)
    read = np.stack([reading(boxes, truth)[predicted].T for reading in READINGS.values()], axis=1)
    close = iou(truth.boxes.T[:, None, true], read) >= _CLOSE_IOU
    return np.array([len(set(true[row].tolist())) for row in close])


def boxes_outside(truth: SceneGraphs, objects: Objects) -> np.ndarray:
    """How many of each image's boxes lie wholly past its right or lower edge."""
    counts = np.diff(objects.offsets)
    edges = np.repeat(np.where(truth.sizes > 0, truth.sizes, np.inf).T.astype(np.float32), counts, axis=1)
    return np.diff(np.searchsorted(np.flatnonzero((objects.boxes[:2] > edges).any(axis=0)), objects.offsets))


def check_frame(truth: SceneGraphs, fits: np.ndarray, boxes: np.ndarray, outside: np.ndarray, advice: str) -> None:
    """Refuse boxes that fit the truth far better under another reading, or that fit little and often lie outside.

    `fits` is (images, readings); `boxes` and `outside` are counts for each image. `advice` ends the message.
    """
    totals = fits.sum(axis=0)
    best = int(np.append(totals[:-1], 0.8 * totals[-1]).argmax())  # a named frame is the more helpful answer
    if totals[best] >= _ENOUGH_BOXES and totals[best] > 3 * totals[0]:
        raise UserError(
            f"image {truth.ids[(fits[:, best] > fits[:, 0]).argmax()]}, among others: the boxes look "
            f"{list(READINGS)[best]}. Read that way they fit {totals[best]:,} true objects in a sample, and as given "
            f"{totals[0]:,}. {advice}"
        )
    if totals[0] < _ENOUGH_BOXES and outside.sum() >= max(_ENOUGH_ROWS, 0.25 * boxes.sum()):
        image = int((outside > 0).argmax())
        raise UserError(
            f"image {truth.ids[image]}, among others: boxes lie outside its {truth.sizes[image, 0]}x"
            f"{truth.sizes[image, 1]} pixels, as do {outside.sum() / boxes.sum():.0%} of all boxes: they look still in "
            f"the resized frame. {advice}"
        )


def check_numbering(truth: SceneGraphs, ranks: np.ndarray) -> None:
    """Refuse classes that would hit far more, in several classes, with 1 added: counted from 0, with no 0 in use."""
    for kind, given, shifted, column in (
        ("object", Rank.LABELLED_PAIR, Rank.LABELS_FROM_ZERO, 0),
        ("predicate", Rank.CONSTRAINED, Rank.PREDICATES_FROM_ZERO, 2),
    ):
        hit, would_hit = ranks[:, given] != NEVER, ranks[:, shifted] != NEVER
        if would_hit.sum() < max(_ENOUGH_ROWS, 5 * hit.sum()):
            continue
        if (np.bincount(truth.triplets()[would_hit & ~hit, column]) >= 3).sum() >= 4:
            image, _ = ragged.locate(truth.relation_offsets, int(would_hit.argmax()))
            raise UserError(
                f"image {truth.ids[image]}, among others: the {kind} classes look counted from 0. With 1 added they "
                f"would match {would_hit.sum():,} true relations, and as given {hit.sum():,}. {FROM_ZERO}"
            )
