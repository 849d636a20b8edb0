"""For each true relation, the rank of the first prediction that hits it.

Every recall, at any cut, is a reduction of these ranks: a row is found within K exactly when its rank is below K.
A batch of images is matched at once, and only the predictions whose subject box fits a true row are looked at.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from leaderboard.scene_graphs.boxes import Objects, iou, near_pairs
from leaderboard.scene_graphs.predictions import Column
from leaderboard.scene_graphs.protocol import MIN_IOU
from vg_tools import SceneGraphs, ragged

NEVER = np.iinfo(np.int32).max


class Rank(IntEnum):
    """The columns of a table of ranks: which list is searched, and what must agree besides the two boxes."""

    CONSTRAINED = 0  # the first entry of each pair; all three labels
    UNCONSTRAINED = 1  # every entry; all three labels
    TRUE_PAIRS = 2  # the constrained entries whose pair is a true one; all three labels
    PAIR = 3  # constrained; nothing more
    LABELLED_PAIR = 4  # constrained; the two object labels
    LABELS_FROM_ZERO = 5  # as LABELLED_PAIR, had 1 been added to the object labels
    PREDICATES_FROM_ZERO = 6  # as CONSTRAINED, had 1 been added to the predicates


class Matches(NamedTuple):
    """What a batch's relations come to."""

    ranks: np.ndarray  # (true relations, len(Rank)) int32, from 0, or NEVER
    repeats: np.ndarray  # (images,) entries dropped by the graph constraint
    alternatives: np.ndarray  # (images,) whether some pair has a second predicate


class _Ranking:
    """A batch's relations by falling score within each image ("entries"), with an index of them by pair."""

    def __init__(self, relations: Column, objects: Objects) -> None:
        self.offsets, counts = relations.offsets, np.diff(relations.offsets)
        order = _by_score(relations)
        subjects, self.targets, self.predicates = (relations.values[order, i].astype(np.int64) for i in range(3))
        self.subjects = subjects + np.repeat(objects.offsets[:-1], counts)  # rows of `objects`, unlike `targets`
        self.width = int(np.diff(objects.offsets).max(initial=1))
        # With the entry in its low bits, one plain sort groups by pair and keeps each group in rank order.
        bits = len(subjects).bit_length()
        keys = np.sort((self.subjects * self.width + self.targets) << bits | np.arange(len(subjects)))
        self.pairs, self.entries = keys >> bits, keys & ((1 << bits) - 1)
        self.repeated = np.flatnonzero(self.pairs[1:] == self.pairs[:-1]) + 1  # places in the index
        self.constrained = np.ones(len(subjects), bool)
        self.constrained[self.entries[self.repeated]] = False

    def with_subject(self, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries that have each of `subjects`, end to end, and how many each has."""
        starts, stops = np.searchsorted(self.pairs, np.stack([subjects, subjects + 1]) * self.width)
        return self.entries[ragged.spans(starts, stops - starts)], stops - starts

    def first_of(self, subjects: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The first entry of each of these pairs that is listed, once each, in order."""
        wanted = np.unique(subjects * self.width + targets)
        starts, stops = np.searchsorted(self.pairs, np.stack([wanted, wanted + 1]))
        return np.sort(self.entries[starts[stops > starts]])

    def with_alternatives(self) -> np.ndarray:
        """Whether each image gives some pair two different predicates."""
        later, earlier = self.entries[self.repeated], self.entries[self.repeated - 1]
        differing = np.sort(later[self.predicates[later] != self.predicates[earlier]])
        return np.diff(np.searchsorted(differing, self.offsets)) > 0


def _by_score(relations: Column) -> np.ndarray | slice:
    """The stable order of falling score within each image. Most files are already in it."""
    scores, offsets = relations.values[:, 3], relations.offsets
    rises = np.flatnonzero(scores[1:] > scores[:-1]) + 1
    inner_rises = np.searchsorted(rises, offsets[1:]) - np.searchsorted(rises, offsets[:-1], side="right")
    unsorted = np.flatnonzero(inner_rises > 0)
    if not len(unsorted):
        return slice(None)
    order, falling = np.arange(len(scores)), -scores
    for start, stop in zip(offsets[unsorted].tolist(), offsets[unsorted + 1].tolist(), strict=True):
        order[start:stop] = falling[start:stop].argsort(kind="stable") + start
    return order


class _Hits(NamedTuple):
    """Each (true row, entry) whose two boxes fit, with what is to be added to its labels to give the true ones."""

    rows: np.ndarray
    entries: np.ndarray
    starts: np.ndarray  # the first entry of the image
    subject_gaps: np.ndarray
    object_gaps: np.ndarray
    predicate_gaps: np.ndarray

    def labelled(self, gap: int = 0) -> np.ndarray:
        return (self.subject_gaps == gap) & (self.object_gaps == gap)


class _Fits:
    """Which predicted boxes fit each true box that is in a relation."""

    def __init__(self, truth: SceneGraphs, objects: Objects) -> None:
        self.truth, self.objects = truth, objects
        self.subjects, self.targets = truth.ends()
        self.images = ragged.owners(truth.relation_offsets)
        used = np.flatnonzero(np.bincount(np.concatenate([self.subjects, self.targets])))
        true, predicted = near_pairs(truth, used, objects)
        fit = iou(truth.boxes.T.take(true, axis=1), objects.boxes.take(predicted, axis=1)) >= MIN_IOU
        true, self.predicted = true[fit], predicted[fit]
        self.offsets = ragged.offsets_of(np.bincount(true, minlength=len(truth.labels)))
        self.keys = np.append(true * len(objects.labels) + self.predicted, -1)  # sorted, but for the end mark

    def hits(self, ranking: _Ranking) -> _Hits:
        places, offsets = ragged.select(self.offsets, self.subjects)
        entries, counts = ranking.with_subject(self.predicted[places])
        rows = np.repeat(ragged.owners(offsets), counts)
        targets = ranking.targets[entries] + self.objects.offsets[self.images[rows]]
        keys = self.targets[rows] * len(self.objects.labels) + targets
        fit = np.flatnonzero(self.keys[np.searchsorted(self.keys[:-1], keys)] == keys)
        rows, entries, targets = rows[fit], entries[fit], targets[fit]
        return _Hits(
            rows,
            entries,
            ranking.offsets[self.images[rows]],
            self.truth.labels[self.subjects[rows]] - self.objects.labels[ranking.subjects[entries]],
            self.truth.labels[self.targets[rows]] - self.objects.labels[targets],
            self.truth.relations[rows, 2] - ranking.predicates[entries],
        )


def match(
    truth: SceneGraphs, objects: Objects, relations: Column, ng_relations: Column | None, given_boxes: bool
) -> Matches:
    """Rank a checked batch against its own images of the truth. `given_boxes` says that its boxes are the true ones."""
    fits, ranking = _Fits(truth, objects), _Ranking(relations, objects)
    ranks = np.full((len(Rank), len(truth.relations)), NEVER, np.int32)
    hits = fits.hits(ranking)
    kept_before = ragged.offsets_of(ranking.constrained)
    places, kept = kept_before[hits.entries] - kept_before[hits.starts], ranking.constrained[hits.entries]
    exact = kept & hits.labelled() & (hits.predicate_gaps == 0)
    _record(ranks[Rank.CONSTRAINED], hits, places, exact)
    _record(ranks[Rank.PAIR], hits, places, kept)
    _record(ranks[Rank.LABELLED_PAIR], hits, places, kept & hits.labelled())
    _record(ranks[Rank.LABELS_FROM_ZERO], hits, places, kept & hits.labelled(1))
    _record(ranks[Rank.PREDICATES_FROM_ZERO], hits, places, kept & hits.labelled() & (hits.predicate_gaps == 1))
    if given_boxes:
        listed = ranking.first_of(fits.subjects, truth.relations[:, 1])
        places = np.searchsorted(listed, hits.entries) - np.searchsorted(listed, hits.starts)
        _record(ranks[Rank.TRUE_PAIRS], hits, places, exact & np.isin(hits.entries, listed))
    repeats = np.diff(relations.offsets) - np.diff(kept_before[relations.offsets])
    if ng_relations is not None:
        ranking = _Ranking(ng_relations, objects)
        hits = fits.hits(ranking)
    _record(ranks[Rank.UNCONSTRAINED], hits, hits.entries - hits.starts, hits.labelled() & (hits.predicate_gaps == 0))
    return Matches(ranks.T, repeats, ranking.with_alternatives())


def _record(best: np.ndarray, hits: _Hits, places: np.ndarray, counted: np.ndarray) -> None:
    np.minimum.at(best, hits.rows[counted], places[counted].astype(np.int32))
