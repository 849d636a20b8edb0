"""The detector's mAP at IoU 0.5, by COCO's rules."""

import numpy as np

from leaderboard.scene_graphs.boxes import Objects, iou, near_pairs
from leaderboard.scene_graphs.protocol import MIN_IOU
from vg_tools import SceneGraphs, ragged

MAX_PER_CLASS = 100  # detections of one class in one image
DETECTION = np.dtype([("image", np.int32), ("label", np.int32), ("score", np.float64), ("found", bool)])

_RECALLS = np.linspace(0, 1, 101)


def detections(truth: SceneGraphs, objects: Objects, scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A `DETECTION` for each box of a batch that counts. By falling score, each claims its best free true box."""
    images = ragged.owners(objects.offsets)
    order = np.lexsort((-scores, objects.labels, images))
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order))
    true, predicted = near_pairs(truth, np.arange(len(truth.labels)), objects)
    alike = truth.labels[true] == objects.labels[predicted]
    true, predicted = true[alike], predicted[alike]
    overlaps = iou(truth.boxes.T[:, true].astype(np.float64), objects.boxes[:, predicted].astype(np.float64))
    claims = np.lexsort((-true, -overlaps, turns[predicted]))
    claims = claims[overlaps[claims] >= MIN_IOU]
    found, taken = np.zeros(len(order), bool), set()
    for box, target in zip(predicted[claims].tolist(), true[claims].tolist(), strict=True):
        if not found[box] and target not in taken:
            found[box] = True
            taken.add(target)
    groups = (images * (objects.labels.max(initial=0) + 1) + objects.labels)[order]
    kept = order[np.arange(len(order)) - np.searchsorted(groups, groups) < MAX_PER_CLASS]
    rows = np.empty(len(kept), DETECTION)
    rows["image"], rows["label"] = positions[images[kept]], objects.labels[kept]
    rows["score"], rows["found"] = scores[kept], found[kept]
    return rows


def mean_average_precision(rows: np.ndarray, true_labels: np.ndarray) -> float:
    """The percentage, from the detections of every batch: 101-point AP, averaged over the classes in the truth."""
    totals = np.bincount(true_labels)
    by_class = np.argsort(rows["label"].astype(np.int64) << 32 | rows["image"], kind="stable")
    labels, scores, found = (rows[name][by_class] for name in ("label", "score", "found"))
    precisions = []
    for label in np.flatnonzero(totals):
        own = slice(*np.searchsorted(labels, np.array([label, label + 1], labels.dtype)))
        hits = np.cumsum(found[own][np.argsort(-scores[own], kind="stable")])
        envelope = np.maximum.accumulate((hits / np.arange(1, len(hits) + 1))[::-1])[::-1]
        precisions.append(np.append(envelope, 0)[np.searchsorted(hits / totals[label], _RECALLS)].mean())
    return 100 * float(np.mean(precisions))
