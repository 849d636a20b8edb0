"""Holding a batch of predictions against the truth. Every fault names its image and its cause."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leaderboard.scene_graphs.numbering import Classes, Numbering
from leaderboard.scene_graphs.predictions import Column, Predictions
from leaderboard.scene_graphs.protocol import MAX_RELATIONS, Task
from leaderboard.scene_graphs.truth import UNSCORED, Truth
from sgbase.errors import UserError
from vg_tools import ragged
from vg_tools.graphs import MAX_OBJECTS, ImageId

FROM_ZERO = "Classes start at 1: add 1 to each"
CORNERS = "Boxes are x1, y1, x2, y2 in the pixels of the original photo"

_LARGEST_FRACTION = 1.5  # unclipped boxes overshoot 1


class Checked(NamedTuple):
    """A valid batch."""

    positions: np.ndarray  # each image's place in the truth
    predictions: Predictions
    unscored: list[ImageId]  # images that were set aside


def check(batch: Predictions, truth: Truth, task: Task, numbering: Numbering) -> Checked:
    """Set aside the images that are not scored, and give the others the dataset's class ids, or raise a `UserError`.

    Predicates are renumbered in place.
    """
    positions = np.array([truth.position(number) for number in batch.ids], np.int64)
    unscored = [batch.ids[image] for image in np.flatnonzero(positions == UNSCORED)]
    if unscored:
        batch, positions = batch.take(np.flatnonzero(positions != UNSCORED)), positions[positions != UNSCORED]
    true_objects = truth.graphs.box_offsets[positions + 1] - truth.graphs.box_offsets[positions]
    objects = _object_counts(batch, task, true_objects)
    if task == "sgdet":
        _check_boxes(batch.ids, batch.boxes, truth.graphs.sizes[positions])
    if task != "predcls":
        labels = _our_classes(batch.ids, batch.labels, "label {}", numbering.objects)
        _refuse(batch.ids, batch.scores, ~np.isfinite(batch.scores.values), "object {}'s score is NaN or infinite")
        batch = batch._replace(labels=Column(batch.labels.offsets, labels))
    for name, relations in (("relation", batch.relations), ("unconstrained relation", batch.ng_relations)):
        if relations is not None:
            _check_relations(batch.ids, relations, name, objects)
            predicates = Column(relations.offsets, relations.values[:, 2])
            predicates.values[:] = _our_classes(
                batch.ids, predicates, f"the predicate of {name} {{}}", numbering.predicates
            )
    return Checked(positions, batch, unscored)


def _refuse(ids: list[ImageId], column: Column, bad: np.ndarray, cause: str | Callable[[int], str]) -> None:
    """Fail at the first bad row. `cause`, or what it gives for the image, takes the row's place and its value."""
    if bad.any():
        row = int(bad.argmax())
        image, place = ragged.locate(column.offsets, row)
        numbers = ", ".join(f"{value:g}" for value in np.ravel(column.values[row]))
        text = cause if isinstance(cause, str) else cause(image)
        raise UserError(f"image {ids[image]}: " + text.format(place, f"[{numbers}]" if "," in numbers else numbers))


def _object_counts(batch: Predictions, task: Task, true_objects: np.ndarray) -> np.ndarray:
    """How many objects each image's relations may index."""
    counts = {name: np.diff(getattr(batch, name).offsets) for name in ("boxes", "labels", "scores")}
    objects = counts["boxes"] if task == "sgdet" else true_objects
    needed = {"predcls": (), "sgcls": ("labels", "scores"), "sgdet": ("labels", "scores")}[task]
    has_relations = np.diff(batch.relations.offsets) > 0
    for name, count in counts.items():
        # What the task does not need may be absent, and so may everything in an image with nothing predicted.
        bad = (count != objects) & ((count > 0) | ((name in needed) & (has_relations | (task == "sgdet"))))
        if bad.any():
            image, kind = bad.argmax(), "box" if task == "sgdet" else "true object"
            raise UserError(
                f"image {batch.ids[image]}: it has {count[image]} {name}, but {task} takes one for each {kind}, "
                f"of which there are {objects[image]}"
            )
    if objects.max(initial=0) > MAX_OBJECTS:
        raise UserError(f"image {batch.ids[objects.argmax()]}: it has more than the limit of {MAX_OBJECTS:,} boxes")
    return objects


def _our_classes(ids: list[ImageId], column: Column, what: str, classes: Classes) -> np.ndarray:
    """The dataset's id for each of the predictions' own."""
    values, first, last = column.values, classes.first, classes.first + len(classes.names) - 1
    if not ((values >= first) & (values <= last) & (values == np.floor(values))).all():
        _refuse(ids, column, ~np.isfinite(values), f"{what} is NaN or infinite")
        _refuse(ids, column, values != np.floor(values), f"{what} is {{}}, which is not a whole number")
        if first == 1:
            cause = "so the classes look counted from 0, or it is the background"
            _refuse(ids, column, values == 0, f"{what} is 0, which is out of range, {cause}. {FROM_ZERO}")
        outside = (values < first) | (values > last)
        _refuse(ids, column, outside, f"{what} is {{}}, out of range for classes {first} to {last}")
    if classes.ours is None:
        return values
    ours = classes.ours[values.astype(np.intp) - first]
    if not ours.all():
        name = repr(classes.names[int(values[ours.argmin()]) - first][:80]).replace("{", "{{").replace("}", "}}")
        _refuse(ids, column, ours == 0, f"{what} is {{}}, named {name}, and the data has no class of that name")
    return ours


def _check_relations(ids: list[ImageId], relations: Column, name: str, objects: np.ndarray) -> None:
    counts = np.diff(relations.offsets)
    if counts.max(initial=0) > MAX_RELATIONS:
        raise UserError(f"image {ids[counts.argmax()]}: it has more than the limit of {MAX_RELATIONS:,} relations")
    subjects, targets, _, scores = relations.values.T
    _refuse(ids, relations, ~np.isfinite(scores), f"{name} {{}} is {{}}: its score is NaN or infinite")
    room = np.repeat(objects.astype(np.float64), counts)
    for role, ends in (("subject", subjects), ("object", targets)):
        start = f"{name} {{}} is {{}}: its {role} index is"
        _refuse(ids, relations, ends != np.floor(ends), f"{start} NaN or not a whole number")
        _refuse(
            ids,
            relations,
            (ends < 0) | (ends >= room),
            lambda image, start=start: f"{start} out of range for {objects[image]} objects, which count from 0",  # type: ignore[misc]
        )


def _check_boxes(ids: list[ImageId], boxes: Column, sizes: np.ndarray) -> None:
    x1, y1, x2, y2 = boxes.values.T
    reach = np.maximum(np.maximum(np.abs(x1), np.abs(y1)), np.maximum(np.abs(x2), np.abs(y2)))
    _refuse(ids, boxes, ~(reach < np.finfo(np.float32).max), "box {} is {}, which holds a NaN or an infinite value")
    if (small := reach <= _LARGEST_FRACTION).any():
        images = ragged.owners(boxes.offsets)
        all_small = np.bincount(images, ~small, len(ids)) == 0
        fractional = (boxes.values % 1 != 0).any(axis=1)
        cause = f"box {{}} is {{}}, and none is larger: the boxes look normalised to 0-1. {CORNERS}"
        _refuse(ids, boxes, all_small[images] & fractional, cause)
    # Widths have 1 added, and the reference's own decoder can put x2 a fraction short of x1.
    if (reversed_ := (x2 + 1 <= x1) | (y2 + 1 <= y1)).any():
        form = _other_form(boxes, sizes) if reversed_.mean() > 0.1 else None
        guess = f", and the boxes look like {form}, not xyxy" if form else ""
        _refuse(ids, boxes, reversed_, f"box {{}} is {{}}, which is reversed{guess}. {CORNERS}")


def _other_form(boxes: Column, sizes: np.ndarray) -> str | None:
    """The reading with a width and height under which nearly all the boxes lie within their images."""
    room = np.repeat(np.where(sizes > 0, sizes, np.inf), np.diff(boxes.offsets), axis=0)
    point, extent = boxes.values[:, :2], boxes.values[:, 2:]
    for form, start in (("xywh", point), ("centre, width and height (cxcywh)", point - extent / 2)):
        if ((extent >= 0) & (start >= -0.1 * room) & (start + extent <= 1.1 * room)).all(axis=1).mean() > 0.9:
            return form
    return None
