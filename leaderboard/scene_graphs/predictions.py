"""Predictions as arrays, for one image and for many, before anything is known to be right about them.

Every value is a float, whole numbers too, so that `checks` alone decides what is valid. Conventions are those of
`vg_tools.graphs`; a relation has a fourth column, its score.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from sgbase.errors import UserError
from vg_tools import ragged
from vg_tools.graphs import ImageId

NO_ROWS = np.empty((0, 4))
NO_VALUES = np.empty(0)


class Prediction(NamedTuple):
    """One image. `ng_relations`, if given, stands in for `relations` in the unconstrained metrics."""

    id: ImageId
    boxes: np.ndarray = NO_ROWS
    labels: np.ndarray = NO_VALUES
    scores: np.ndarray = NO_VALUES
    relations: np.ndarray = NO_ROWS
    ng_relations: np.ndarray | None = None


class Column(NamedTuple):
    """The rows of many images, end to end."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, parts: Sequence[np.ndarray]) -> "Column":
        """Join one array for each image, of which there is at least one."""
        return cls(ragged.offsets_of([len(part) for part in parts]), np.concatenate(parts, dtype=np.float64))

    def take(self, images: np.ndarray) -> "Column":
        """The rows of `images` only."""
        rows, offsets = ragged.select(self.offsets, images)
        return Column(offsets, self.values[rows])

    def at(self, image: int) -> np.ndarray:
        """One image's rows."""
        return self.values[self.offsets[image] : self.offsets[image + 1]]


class Predictions(NamedTuple):
    """A batch of images: `Prediction`'s fields as columns."""

    ids: list[ImageId]
    boxes: Column
    labels: Column
    scores: Column
    relations: Column
    ng_relations: Column | None = None

    @classmethod
    def of(cls, images: Sequence[Prediction]) -> "Predictions":
        """Join one or more images."""
        ids, boxes, labels, scores, relations, unconstrained = zip(*images, strict=True)
        batch = cls(list(ids), Column.of(boxes), Column.of(labels), Column.of(scores), Column.of(relations))
        if all(rows is None for rows in unconstrained):
            return batch
        filled = [own if rows is None else rows for own, rows in zip(relations, unconstrained, strict=True)]
        return batch._replace(ng_relations=Column.of(filled))

    def take(self, images: np.ndarray) -> "Predictions":
        """The images at these places only."""
        columns = (column and column.take(images) for column in self[1:])
        return Predictions([self.ids[image] for image in images], *columns)  # type: ignore[arg-type]

    def images(self) -> Iterator[Prediction]:
        """Each image on its own."""
        for place, number in enumerate(self.ids):
            yield Prediction(number, *(column and column.at(place) for column in self[1:]))  # type: ignore[arg-type]


@contextmanager
def about_image(number: ImageId, where: object = None) -> Iterator[None]:
    """Start any `UserError` from the block with the image's id, after `where` if that is given."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{f'{where}: ' if where else ''}image {number}: {error}") from error


def shaped(name: str, values: np.ndarray, *row: int) -> np.ndarray:
    """`values`, which must be rows of shape `row`. Any empty array will do for none."""
    if values.size == 0:
        return values.reshape(0, *row)
    if values.ndim == 0 or values.shape[1:] != row:
        raise UserError(f"{name} has shape {values.shape}, and must be ({', '.join(['n', *map(str, row)])})")
    return values
