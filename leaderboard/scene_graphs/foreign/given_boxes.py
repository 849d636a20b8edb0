"""Other formats list boxes in every task. Outside sgdet they must be the true ones, in the true order."""

import numpy as np

from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.truth import UNSCORED, Truth
from sgbase.errors import UserError

# A model clips its boxes in the resized frame, which can move an edge by a few pixels of a large photo.
_SLACK = 0.005
_LEAST_SLACK = 2.0


def true_places(boxes: np.ndarray, true_boxes: np.ndarray) -> np.ndarray | None:
    """Which true box each of (n, 4) `boxes` is, or None if they are not the true ones.

    The reference hands its models the true boxes without the empty ones, though it scores against them all.
    """
    places = np.arange(len(true_boxes))
    if len(boxes) < len(places):
        places = places[(true_boxes[:, 2:] > true_boxes[:, :2]).all(axis=1)]
    slack = max(_LEAST_SLACK, _SLACK * true_boxes.max(initial=0))
    return places if len(boxes) == len(places) and (np.abs(boxes - true_boxes[places]) <= slack).all() else None


def on_true_objects(image: Prediction, truth: Truth, task: str) -> Prediction:
    """`image` with its relations indexing the true objects, as predcls and sgcls need."""
    if task == "sgdet" or not len(image.boxes) or (position := truth.position(image.id)) == UNSCORED:
        return image
    true_boxes = truth.graphs[position].boxes
    places = true_places(image.boxes, true_boxes)
    if places is None:
        raise UserError(f"image {image.id}: its boxes are not the true ones in their order, as {task} needs")
    if len(places) == len(true_boxes) or not len(places) == len(image.labels) == len(image.scores):
        return image

    def moved(relations: np.ndarray) -> np.ndarray:
        if not np.isin(relations[:, :2], np.arange(len(places))).all():
            raise UserError(f"image {image.id}: a relation's index is out of range for {len(places)} objects")
        return np.column_stack([places[relations[:, :2].astype(np.intp)], relations[:, 2:]])

    labels, scores = np.ones((2, len(true_boxes)))  # no relation refers to the objects that keep these
    labels[places], scores[places] = image.labels, image.scores
    unconstrained = None if image.ng_relations is None else moved(image.ng_relations)
    return Prediction(image.id, true_boxes, labels, scores, moved(image.relations), unconstrained)
