"""Scene graphs, one at a time and as columns.

Boxes are float32 (x1, y1, x2, y2) in the pixels of the original photo. Classes start at 1. A relation is
(subject, object, predicate), where subject and object count from 0 among the boxes of its own image.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sgbase.errors import UserError
from vg_tools import ragged
from vg_tools.vocabulary import Vocabulary

ImageId = int | str

MAX_OBJECTS = 10_000
MAX_ID_LENGTH = 255
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(\.0*)?")


def image_id(value: object) -> ImageId:
    """An id in its one spelling: `7`, `7.0` and `"7"` are the number 7, and anything else is text."""
    text = str(value).strip()
    if len(text) > MAX_ID_LENGTH or not text.isprintable():
        raise UserError(f"image {text[:80]!r}: an id is at most {MAX_ID_LENGTH} printable characters")
    whole = _WHOLE_NUMBER.fullmatch(text)
    return int(whole[1]) if whole else text


class SceneGraph(NamedTuple):
    """One image's graph."""

    id: ImageId
    file: str  # the photo's name, within one of the dataset's photo folders
    size: tuple[int, int]  # width and height, or (0, 0) where the source gives none
    boxes: np.ndarray  # (objects, 4)
    labels: np.ndarray  # (objects,)
    relations: np.ndarray  # (relations, 3)


@dataclass(frozen=True, eq=False)
class SceneGraphs:
    """The graphs of many images as flat arrays (see `ragged`). Indexing gives a `SceneGraph` of views."""

    ids: list[ImageId]
    files: list[str]
    sizes: np.ndarray  # (images, 2) int32
    box_offsets: np.ndarray  # (images + 1,) int64
    boxes: np.ndarray  # (objects, 4) float32
    labels: np.ndarray  # (objects,) int32
    relation_offsets: np.ndarray  # (images + 1,) int64
    relations: np.ndarray  # (relations, 3) int32

    @classmethod
    def of(cls, graphs: Sequence[SceneGraph]) -> "SceneGraphs":
        """Lay single graphs end to end."""
        return cls(
            [graph.id for graph in graphs],
            [graph.file for graph in graphs],
            np.array([graph.size for graph in graphs], np.int32).reshape(-1, 2),
            ragged.offsets_of([len(graph.labels) for graph in graphs]),
            ragged.joined([np.reshape(graph.boxes, (-1, 4)) for graph in graphs], (0, 4), np.float32),
            ragged.joined([graph.labels for graph in graphs], (0,), np.int32),
            ragged.offsets_of([len(graph.relations) for graph in graphs]),
            ragged.joined([np.reshape(graph.relations, (-1, 3)) for graph in graphs], (0, 3), np.int32),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> SceneGraph:
        index = range(len(self))[index]
        objects = slice(*self.box_offsets[index : index + 2])
        relations = self.relations[slice(*self.relation_offsets[index : index + 2])]
        size = tuple(self.sizes[index].tolist())
        return SceneGraph(
            self.ids[index], self.files[index], size, self.boxes[objects], self.labels[objects], relations
        )

    def __iter__(self) -> Iterator[SceneGraph]:
        return map(self.__getitem__, range(len(self)))

    def take(self, positions: ArrayLike) -> "SceneGraphs":
        """The images at `positions`, in that order."""
        images = np.asarray(positions, np.int64)
        objects, box_offsets = ragged.select(self.box_offsets, images)
        relations, relation_offsets = ragged.select(self.relation_offsets, images)
        chosen = images.tolist()
        return SceneGraphs(
            [self.ids[image] for image in chosen],
            [self.files[image] for image in chosen],
            self.sizes[images],
            box_offsets,
            self.boxes.take(objects, axis=0),
            self.labels[objects],
            relation_offsets,
            self.relations.take(relations, axis=0),
        )

    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each relation's subject and object, as rows of `boxes`."""
        first = np.repeat(self.box_offsets[:-1], np.diff(self.relation_offsets))
        return self.relations[:, 0] + first, self.relations[:, 1] + first

    def triplets(self) -> np.ndarray:
        """(relations, 3): subject class, object class, predicate."""
        subjects, objects = self.ends()
        return np.stack([self.labels[subjects], self.labels[objects], self.relations[:, 2]], axis=1)

    def fingerprint(self, vocabulary: Vocabulary) -> str:
        """A hash of all that a score depends on: names, ids, sizes, boxes, labels and relations, in order."""
        digest = hashlib.sha256(msgspec.json.encode([vocabulary.objects, vocabulary.predicates, self.ids]))
        for column in (self.sizes, self.box_offsets, self.labels, self.relation_offsets, self.relations):
            digest.update(column.astype("<i4").tobytes())
        digest.update(self.boxes.astype("<f4").tobytes())
        return digest.hexdigest()[:16]

    def check(self, vocabulary: Vocabulary, where: object) -> None:
        """Raise a `UserError` that starts with `where` and names the first image with an impossible value."""
        if len(set(self.ids)) < len(self):
            raise UserError(f"{where}: image {Counter(self.ids).most_common(1)[0][0]} is listed more than once")
        counts = np.diff(self.box_offsets)
        room = np.repeat(counts, np.diff(self.relation_offsets))
        (x1, y1, x2, y2), (subjects, objects, predicates) = self.boxes.T, self.relations.T
        classes, kinds = len(vocabulary.objects), len(vocabulary.predicates)
        per_image, per_box, per_relation = np.arange(len(self) + 1), self.box_offsets, self.relation_offsets
        for bad, offsets, cause in (
            (counts > MAX_OBJECTS, per_image, f"it has more than {MAX_OBJECTS:,} objects"),
            (~np.isfinite(x1 + y1 + x2 + y2), per_box, "box {} is not finite"),
            ((x2 < x1) | (y2 < y1), per_box, "box {} is reversed"),
            ((self.labels < 1) | (self.labels > classes), per_box, f"object {{}} has a class outside 1 to {classes}"),
            (
                (predicates < 1) | (predicates > kinds),
                per_relation,
                f"relation {{}} has a predicate outside 1 to {kinds}",
            ),
            ((subjects < 0) | (subjects >= room), per_relation, "the subject of relation {} is not in the image"),
            ((objects < 0) | (objects >= room), per_relation, "the object of relation {} is not in the image"),
        ):
            if bad.any():
                image, place = ragged.locate(offsets, int(bad.argmax()))
                raise UserError(f"{where}: image {self.ids[image]}: {cause.format(place)}")
