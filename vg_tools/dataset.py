"""A dataset: a vocabulary, splits of scene graphs, and what follows from the train split."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sgbase.errors import UserError
from vg_tools.graphs import SceneGraph, SceneGraphs
from vg_tools.photos import find_photo
from vg_tools.vocabulary import Vocabulary, vg150

SPLITS = ("train", "val", "test")
VAL_SIZE = 5_000
VG150_SIZES = {"train": 57_723, "val": VAL_SIZE, "test": 26_446}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Scene graphs in splits. Only images with relations are in `splits`, and only they are scored."""

    name: str
    layout: str  # of the files that it was first read from: hdf5, reltr, sgg-benchmark, vrd or raw
    vocabulary: Vocabulary
    splits: Mapping[str, SceneGraphs]  # a split with no images is left out
    unrelated: Mapping[str, SceneGraphs]  # each split's images without relations, which can still train a detector
    photo_folders: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()  # what a reader of results on this data should know

    def split(self, name: str) -> SceneGraphs:
        """The split called `name`, or a `UserError` that lists those there are."""
        if name not in self.splits:
            raise UserError(f"{self.name} has no {name!r} split with relations; it has {', '.join(self.splits)}")
        return self.splits[name]

    def fingerprint(self, split: str) -> str:
        """A hash of one split. Equal annotations give equal hashes, whatever layout they came from."""
        return self.split(split).fingerprint(self.vocabulary)

    def photo(self, graph: SceneGraph) -> Path | None:
        """Where an image's photo lies, if it is there."""
        return find_photo(self.photo_folders, graph.file)

    def object_counts(self, split: str = "train") -> np.ndarray:
        """How many objects each class has; entry c - 1 is class c."""
        return np.bincount(self.split(split).labels - 1, minlength=len(self.vocabulary.objects))

    def predicate_counts(self, split: str = "train") -> np.ndarray:
        """How many relation rows each predicate has, repeats included; entry p - 1 is predicate p."""
        return np.bincount(self.split(split).relations[:, 2] - 1, minlength=len(self.vocabulary.predicates))

    def predicate_groups(self, split: str = "train") -> dict[str, np.ndarray]:
        """Predicate ids in thirds by falling count: `head`, `body` and `tail` (16, 17 and 17 of 50)."""
        ids = np.argsort(-self.predicate_counts(split), kind="stable") + 1
        return dict(zip(("head", "body", "tail"), np.split(ids, [len(ids) // 3, 2 * len(ids) // 3]), strict=True))

    def zero_shot_triplets(self, split: str = "test") -> np.ndarray:
        """(n, 3) distinct (subject class, object class, predicate) that occur in `split` and never in train."""
        triplets = self.split(split).triplets()
        unseen = triplets[~self.among(triplets, self.split("train").triplets())]
        return unseen[np.unique(self._keys(unseen), return_index=True)[1]]

    def among(self, triplets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether each of (n, 3) class `triplets` is a row of `others`."""
        return np.isin(self._keys(triplets), self._keys(others))

    def _keys(self, triplets: np.ndarray) -> np.ndarray:
        classes, predicates = len(self.vocabulary.objects) + 1, len(self.vocabulary.predicates) + 1
        return (triplets[:, 0].astype(np.int64) * classes + triplets[:, 1]) * predicates + triplets[:, 2]

    def departures_from_vg150(self) -> list[str]:
        """Why this is not the canonical VG150; empty when its vocabulary and split sizes are that set's."""
        if self.vocabulary != vg150():
            return ["its vocabulary is not the 150/50 one"]
        reasons = ["it was rebuilt from raw Visual Genome"] if self.layout == "raw" else []
        for name, expected in VG150_SIZES.items():
            if (size := len(self.splits.get(name, ()))) != expected:
                reasons.append(f"{name} has {size:,} images, not {expected:,}")
        return reasons


def by_relations(splits: Mapping[str, SceneGraphs]) -> tuple[dict[str, SceneGraphs], dict[str, SceneGraphs]]:
    """Part each split into its images with relations and those without, for `Dataset`. Empty parts are left out."""
    related, unrelated = {}, {}
    for name, graphs in splits.items():
        has = np.diff(graphs.relation_offsets) > 0
        if has.any():
            related[name] = graphs if has.all() else graphs.take(np.flatnonzero(has))
        if not has.all():
            unrelated[name] = graphs.take(np.flatnonzero(~has))
    return related, unrelated


def standard_splits(graphs: SceneGraphs, codes: np.ndarray, val_size: int) -> dict[str, SceneGraphs]:
    """Split by Xu et al.'s codes: 0 train, 1 val, 2 test.

    The standard file has no 1, and then the first `val_size` train images that have relations are val.
    """
    codes = codes.copy()
    if not (codes == 1).any():
        codes[np.flatnonzero((codes == 0) & (np.diff(graphs.relation_offsets) > 0))[:val_size]] = 1
    return {name: graphs.take(np.flatnonzero(codes == code)) for code, name in enumerate(SPLITS)}
