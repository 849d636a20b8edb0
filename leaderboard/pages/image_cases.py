"""The errors and cases of a scene-graph report."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from leaderboard.scene_graphs import errors
from leaderboard.scene_graphs.matching import NEVER, Rank
from leaderboard.scene_graphs.predictions import Prediction
from leaderboard.scene_graphs.scoring import ScoredGraphs
from sgbase.errors import UserError
from sgbase.pages import embedded
from vg_tools import Dataset, SceneGraph, Vocabulary, ragged
from vg_tools.pixels import read_photo

_CONFUSIONS = 12
_ARROWS = 10  # in one picture
_LARGEST = (640, 640)


class Arrow(NamedTuple):
    subject: int
    object: int
    predicate: str
    right: bool
    remark: str


class Drawn(NamedTuple):
    """Some of a graph's relations, with the objects at their ends."""

    objects: dict[int, tuple[str, list[float]]]  # name and box
    arrows: list[Arrow]


class Case(NamedTuple):
    id: int | str
    size: tuple[float, float]
    source: str | None
    missed: int
    relations: int
    true: Drawn
    predicted: Drawn


def image_cases(scored: ScoredGraphs, worst: int) -> dict[str, object]:
    tally = scored.tally
    graphs, vocabulary, kinds = tally.truth.graphs, tally.truth.vocabulary, errors.error_kinds(tally)
    images = ragged.owners(graphs.relation_offsets)
    missed = np.unique(np.column_stack([images, graphs.relations])[kinds != errors.FOUND], axis=0)
    counts = np.bincount(missed[:, 0], minlength=len(graphs)) * tally.seen
    chosen = [at for at in np.argsort(-counts, kind="stable")[:worst].tolist() if counts[at]]
    confusions, predictions = errors.read_again(scored, kinds, set(chosen))
    dataset = None
    with suppress(UserError):  # an eval_results.pytorch is scored with no dataset, and so has no photos
        dataset = scored.request.dataset(scored.source.header)
    cases = []
    for at in chosen:
        rows = slice(*graphs.relation_offsets[at : at + 2])
        drawn = _draw(graphs[at], predictions[at], kinds[rows], tally.ranks[rows], vocabulary)
        size, relations = _size(graphs[at]), len(np.unique(graphs[at].relations, axis=0))
        cases.append(Case(graphs.ids[at], size, _photo(dataset, graphs[at]), counts[at], relations, *drawn))
    return {
        "cut": errors.CUT,
        "kinds": [(errors.KINDS[kind], count) for kind, count in Counter(kinds[kinds > 0].tolist()).most_common()],
        "confusions": [
            ([vocabulary.predicates[own - 1] for own in pair], count)
            for pair, count in confusions.most_common(_CONFUSIONS)
        ],
        "worst": cases,
    }


def _draw(
    graph: SceneGraph, prediction: Prediction, kinds: np.ndarray, ranks: np.ndarray, vocabulary: Vocabulary
) -> tuple[Drawn, Drawn]:
    """The true relations, misses first; and the predictions on the same pairs, filled up with the best ranked."""
    ranked, names = prediction.relations.tolist(), vocabulary.predicates
    rows = sorted(np.unique(graph.relations, axis=0, return_index=True)[1], key=lambda row: kinds[row] == errors.FOUND)
    true, answers = [], []
    for row in rows[:_ARROWS]:
        (first, second, predicate), kind = graph.relations[row].tolist(), kinds[row]
        place = next(
            (own for own in ranks[row, [Rank.CONSTRAINED, Rank.LABELLED_PAIR, Rank.PAIR]] if own != NEVER), None
        )
        answers += [] if place is None else [int(place)]
        remark = (
            f"said “{names[ranked[place][2] - 1]}”" if kind == errors.OTHER_PREDICATE else errors.KINDS[kind].lower()
        )
        true.append(Arrow(first, second, names[predicate - 1], kind == errors.FOUND, remark))
    hits = set(ranks[kinds == errors.FOUND, Rank.CONSTRAINED].tolist())
    places = sorted(list(dict.fromkeys([*answers, *range(len(ranked))[:_ARROWS]]))[:_ARROWS])
    predicted = [
        Arrow(ranked[at][0], ranked[at][1], names[ranked[at][2] - 1], at in hits, f"rank {at + 1:,}") for at in places
    ]
    boxes = prediction.boxes if len(prediction.boxes) else graph.boxes
    labels = prediction.labels if len(prediction.labels) else graph.labels
    return _with_objects(true, graph.boxes, graph.labels, vocabulary), _with_objects(
        predicted, boxes, labels, vocabulary
    )


def _with_objects(arrows: Sequence[Arrow], boxes: np.ndarray, labels: np.ndarray, vocabulary: Vocabulary) -> Drawn:
    ends = {end for arrow in arrows for end in arrow[:2]}
    return Drawn(
        {end: (vocabulary.objects[int(labels[end]) - 1], boxes[end].tolist()) for end in sorted(ends)}, list(arrows)
    )


def _size(graph: SceneGraph) -> tuple[float, float]:
    width, height = graph.size if all(graph.size) else graph.boxes[:, 2:].max(0).clip(1).tolist()
    return width, height


def _photo(dataset: Dataset | None, graph: SceneGraph) -> str | None:
    if dataset is None or (path := dataset.photo(graph)) is None:
        return None
    (photo := read_photo(path, graph)).thumbnail(_LARGEST)
    return embedded(photo, "jpeg", quality=88)
