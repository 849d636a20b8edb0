"""Other formats list boxes in every task. Outside sgdet they must be the true ones, in the true order."""

import numpy as np

from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.truth import UNSCORED, Truth
from sgbase.errors import UserError

# A model clips its boxes in the resized frame, which can move an edge by a few pixels of a large photo.
_SLACK = 0.005
_LEAST_SLACK = 2.0


def same_boxes(boxes: np.ndarray, true_boxes: np.ndarray) -> bool:
    """Whether two (n, 4) arrays differ by no more than a round trip through a resized frame explains."""
    slack = max(_LEAST_SLACK, _SLACK * true_boxes.max(initial=0))
    return boxes.shape == true_boxes.shape and bool((np.abs(boxes - true_boxes) <= slack).all())


def check_given_boxes(image: Prediction, truth: Truth, task: str) -> None:
    """Refuse an image whose relations would index other objects than those that `task` scores them on."""
    if task == "sgdet" or not len(image.boxes) or (position := truth.position(image.id)) == UNSCORED:
        return
    if not same_boxes(image.boxes, truth.graphs[position].boxes):
        raise UserError(f"image {image.id}: its boxes are not the true ones in their order, as {task} needs")
