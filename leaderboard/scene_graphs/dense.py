"""From a score for every predicate of every pair to the two short lists of relations that score the same."""

import numpy as np

from leaderboard.scene_graphs.predictions import NO_ROWS, Prediction
from leaderboard.scene_graphs.protocol import GRAPH_CUTS, RECALL_CUTS
from sgbase.errors import UserError


def with_dense(
    image: Prediction, task: str, pairs: np.ndarray, predicate_scores: np.ndarray, predicates: int, ranked: bool = False
) -> Prediction:
    """`image` with the relations that (n, 2) `pairs` and their (n, predicates) scores come to.

    The scores may have one column more, the background's, which comes first. Outside predcls they are multiplied by
    the two objects' scores, in their own precision, as the reference does. With `ranked`, the constrained list keeps
    the order of `pairs`, whatever the scores say.
    """
    scores = _without_background(predicate_scores, len(pairs), predicates)
    if not len(pairs):
        return image._replace(relations=NO_ROWS)
    if not np.isfinite(scores).all():
        raise UserError(f"pair {np.isfinite(scores).all(axis=1).argmin()} has a score that is NaN or infinite")
    weights = np.ones(len(pairs), scores.dtype) if task == "predcls" else pair_weights(pairs, image.scores, scores)
    best = scores.argmax(axis=1)
    top = weights * scores[np.arange(len(pairs)), best]
    order = np.argsort(-top, kind="stable")
    rows, kinds = _best_triplets(np.sort(order[: max(RECALL_CUTS)]), weights, scores)
    kept = _needed(task, pairs, np.arange(len(pairs)) if ranked else order)
    return image._replace(
        relations=np.column_stack([pairs[kept], best[kept] + 1, np.minimum.accumulate(top[kept])]),
        ng_relations=np.column_stack([pairs[rows], kinds + 1, weights[rows] * scores[rows, kinds]]),
    )


def pair_weights(pairs: np.ndarray, object_scores: np.ndarray, predicate_scores: np.ndarray) -> np.ndarray:
    """The product of each pair's two object scores, which is to multiply `predicate_scores`."""
    sound = ((pairs >= 0) & (pairs < len(object_scores)) & (pairs == np.round(pairs))).ravel()
    if not sound.all():
        place = sound.argmin() // 2
        raise UserError(
            f"pair {place} is {pairs[place].tolist()}: an index is out of range for {len(object_scores)} object scores"
        )
    if not np.isfinite(object_scores).all():
        raise UserError(f"object {np.isfinite(object_scores).argmin()}'s score is NaN or infinite")
    if min(object_scores.min(initial=0), predicate_scores.min(initial=0)) < 0:
        raise UserError("a score is negative. Scores are multiplied, so they must be probabilities and not logits")
    ends = object_scores[pairs.astype(np.intp)]
    return ends[:, 0] * ends[:, 1]


def _without_background(scores: np.ndarray, pairs: int, predicates: int) -> np.ndarray:
    if pairs == 0 == scores.size:
        return scores
    if scores.shape not in ((pairs, predicates), (pairs, predicates + 1)):
        raise UserError(
            f"the predicate scores have shape {scores.shape}, and must be ({pairs}, {predicates}), "
            f"or ({pairs}, {predicates + 1}) with the background first"
        )
    return scores[:, -predicates:]


def _best_triplets(leading: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of the best K triplets, in order. They all belong to the best K pairs, `leading`."""
    flat = (weights[leading, None] * scores[leading]).ravel()
    count = min(max(RECALL_CUTS), len(flat))
    contenders = np.flatnonzero(flat >= np.partition(flat, -count)[-count])
    rows, kinds = np.divmod(contenders[np.argsort(-flat[contenders], kind="stable")[:count]], scores.shape[1])
    return leading[rows], kinds


def _needed(task: str, pairs: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The start of `order` that holds every pair that a metric can see. A@K can see any, but sgdet has no A@K."""
    head = order[: max(GRAPH_CUTS)]
    if task != "sgdet" or len(head) == len(order):
        return order
    keys = np.sort(pairs[head, 0].astype(np.int64) << 32 | pairs[head, 1].astype(np.int64))
    return head if (keys[1:] != keys[:-1]).all() else order
