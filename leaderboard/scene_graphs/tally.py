"""Counts for each image and each true relation. Totals, breakdowns and merging all reduce these."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from leaderboard.scene_graphs import detection, mistakes
from leaderboard.scene_graphs.boxes import Objects
from leaderboard.scene_graphs.checks import CORNERS, Checked
from leaderboard.scene_graphs.matching import NEVER, Rank, match
from leaderboard.scene_graphs.predictions import Predictions
from leaderboard.scene_graphs.protocol import TASKS, Task
from leaderboard.scene_graphs.truth import Truth
from sgbase.errors import UserError
from vg_tools import SceneGraphs, ragged
from vg_tools.graphs import ImageId

IMAGE_COUNTS = np.dtype(
    [
        ("relations", np.int32),
        ("repeats", np.int32),  # entries dropped by the graph constraint
        ("alternatives", bool),  # whether some pair has a second predicate
        ("boxes", np.int32),
        ("outside", np.int32),
        ("fits", np.int32, len(mistakes.READINGS)),
    ]
)


class Counted(NamedTuple):
    """The counts of some images."""

    positions: np.ndarray
    images: np.ndarray  # IMAGE_COUNTS
    ranks: np.ndarray  # (their true relations, len(Rank))
    detections: np.ndarray  # detection.DETECTION
    unscored: list[ImageId]


class Tally:
    """The counts of a whole split, filled in batch by batch. An image that never comes keeps zeros and `NEVER`.

    `ranks` has a row for each row of `truth.graphs.relations`, and a column for each `Rank`.
    """

    def __init__(self, truth: Truth, task: str, detection_map: bool = False) -> None:
        if task not in TASKS:
            raise UserError(f"the task is {task!r}, and must be one of {', '.join(TASKS)}")
        if detection_map and task != "sgdet":
            raise UserError(f"mAP is for sgdet: in {task} the boxes are given")
        self.truth, self.detection_map = truth, detection_map
        self.task: Task = task
        self.seen = np.zeros(len(truth.graphs), bool)
        self.images = np.zeros(len(truth.graphs), IMAGE_COUNTS)
        self.ranks = np.full((len(truth.graphs.relations), len(Rank)), NEVER, np.int32)
        self.detections = [np.empty(0, detection.DETECTION)]
        self.unscored: set[ImageId] = set()

    def count(self, checked: Checked, after: int) -> Counted:
        """Score a batch that comes `after` so many images. This changes nothing, so it may run in another process."""
        positions, batch, unscored = checked
        truth = self.truth.graphs.take(positions)
        objects = _objects(batch, truth, self.task)
        images, found = np.zeros(len(positions), IMAGE_COUNTS), self.detections[0]
        ranks, images["repeats"], images["alternatives"] = match(
            truth, objects, batch.relations, batch.ng_relations, given_boxes=self.task != "sgdet"
        )
        images["relations"] = np.diff(batch.relations.offsets)
        if self.task == "sgdet":
            images["boxes"], images["outside"] = np.diff(objects.offsets), mistakes.boxes_outside(truth, objects)
            for image in range(min(len(positions), mistakes.SAMPLED_IMAGES - after)):
                images["fits"][image] = mistakes.fits_by_reading(
                    truth[image], batch.boxes.at(image), batch.labels.at(image)
                )
        if self.detection_map:
            found = detection.detections(truth, objects, batch.scores.values, positions)
        return Counted(positions, images, ranks, found, unscored)

    def add(self, counted: Counted) -> None:
        """Record a batch, none of whose images may have come before."""
        positions, arrivals = np.unique(counted.positions, return_counts=True)
        again = [self.truth.graphs.ids[place] for place in positions[arrivals + self.seen[positions] > 1]]
        again += [number for number, count in Counter(counted.unscored).items() if count > 1 or number in self.unscored]
        if again:
            raise UserError(f"image {again[0]}: repeated id: it appears twice")
        self.seen[counted.positions] = True
        self.images[counted.positions] = counted.images
        self.ranks[self._rows(counted.positions)] = counted.ranks
        self.detections.append(counted.detections)
        self.unscored.update(counted.unscored)

    def merge(self, other: "Tally") -> None:
        """Record the images of `other` that this tally lacks."""
        new = other.seen & ~self.seen
        positions, found = np.flatnonzero(new), np.concatenate(other.detections)
        ranks, unscored = other.ranks[self._rows(positions)], list(other.unscored - self.unscored)
        self.add(Counted(positions, other.images[positions], ranks, found[new[found["image"]]], unscored))

    def check(self, frame_advice: str = CORNERS) -> None:
        """Raise a `UserError` if the images so far show one of the `mistakes`."""
        images = self.images
        mistakes.check_frame(self.truth.graphs, images["fits"], images["boxes"], images["outside"], frame_advice)
        mistakes.check_numbering(self.truth.graphs, self.ranks)

    def _rows(self, positions: np.ndarray) -> np.ndarray:
        return ragged.select(self.truth.graphs.relation_offsets, positions)[0]


def _objects(batch: Predictions, truth: SceneGraphs, task: Task) -> Objects:
    if task == "sgdet":
        boxes = np.ascontiguousarray(batch.boxes.values.T, np.float32)
        return Objects(batch.boxes.offsets, boxes, batch.labels.values.astype(np.int32))
    labels = truth.labels
    if task == "sgcls":  # an image with nothing predicted may have no labels
        labels = np.zeros_like(labels)
        labels[ragged.spans(truth.box_offsets[:-1], np.diff(batch.labels.offsets))] = batch.labels.values
    return Objects(truth.box_offsets, np.ascontiguousarray(truth.boxes.T), labels)
