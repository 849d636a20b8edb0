"""Entity files: what a detector says of each image. docs/scene-graph-models.md gives the format."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike
from safetensors import SafetensorError, safe_open

from sgbase.errors import UserError
from sgbase.files import StrPath, write_atomic
from sgbase.jsonio import decode_stored
from vg_tools import SceneGraph, ragged
from vg_tools.graphs import ImageId, image_id
from vg_tools.vocabulary import name_key, numbering

FORMAT = 1
Kind = Literal["detected", "true", "context"]

_HEADER = "ovt-sgbench-entities"
_TRUE_BOX_SLACK = 1.0  # pixels


class Entities(NamedTuple):
    """One image's."""

    boxes: np.ndarray  # (n, 4) x1, y1, x2, y2 in the original photo's pixels
    labels: np.ndarray  # (n,) from 1
    scores: np.ndarray  # (n,) from 0 to 1
    features: np.ndarray  # (n, width)


class _Header(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    kind: Kind
    detector: str
    split: str
    objects: list[str]
    ids: list[int | str]


def write_entities(
    path: StrPath,
    images: Iterable[tuple[object, Sequence[ArrayLike] | np.ndarray]],
    *,
    kind: Kind,
    detector: str,
    split: str,
    objects: Sequence[str],
) -> None:
    """Write one file from (id, (boxes, labels, scores, features)) items, or for `context`, (id, features) items."""
    ids, entries = zip(*images, strict=True)
    rows = [[np.asarray(column) for column in ([own] if kind == "context" else own)] for own in entries]
    types = {"boxes": np.float32, "labels": np.int32, "scores": np.float32, "features": np.float16}
    columns = zip(list(types)[-len(rows[0]) :], zip(*rows, strict=True), strict=True)
    arrays = {
        name: np.concatenate([own for own in parts if len(own)] or parts[:1]).astype(types[name])
        for name, parts in columns
    }
    arrays["offsets"] = ragged.offsets_of([len(own[0]) for own in rows])
    header = _Header(kind=kind, detector=detector, split=split, objects=list(objects), ids=list(map(image_id, ids)))
    write_atomic(path, safetensors.numpy.save(arrays, {_HEADER: msgspec.json.encode(header).decode()}))


class _File(NamedTuple):
    """All but the features, which stay on disk."""

    path: Path
    offsets: np.ndarray
    columns: list[np.ndarray]  # boxes, labels and scores; or none, for a context


class EntityFiles:
    """Files from one detector, with labels renumbered as in `objects`."""

    def __init__(self, paths: Iterable[Path], objects: Sequence[str]) -> None:
        self.detector = ""
        self.widths: dict[str, int] = {}  # of `features` and of `context`
        self._places: dict[tuple[Kind, str, ImageId], tuple[_File, int]] = {}
        self._tokens = 0
        for path in paths:
            try:
                self._add(path, objects)
            except (SafetensorError, TypeError) as error:
                raise UserError(f"{path} is not a whole entity file ({error})") from error

    def require(self, kind: Kind, split: str, graphs: Iterable[SceneGraph]) -> None:
        """Refuse now what `get` could not give later."""
        for graph in graphs:
            if (kind, split, graph.id) not in self._places:
                raise UserError(f"the entity files of {self.detector} have no `{kind}` for {split} image {graph.id}")
            if kind == "true":
                file, rows = self._rows(kind, split, graph.id)
                boxes = file.columns[0][rows]
                if boxes.shape != graph.boxes.shape or (abs(boxes - graph.boxes) > _TRUE_BOX_SLACK).any():
                    raise UserError(f"{file.path}: image {graph.id}: its boxes are not the data's, in the data's order")

    def get(self, kind: Kind, split: str, number: ImageId, features: bool = True) -> Entities:
        file, rows = self._rows(kind, split, number)
        boxes, labels, scores = (column[rows] for column in file.columns)
        return Entities(boxes, labels, scores, _features(file, rows, number) if features else boxes[:, :0])

    def context(self, split: str, number: ImageId) -> np.ndarray:
        """(tokens, width)"""
        return _features(*self._rows("context", split, number), number)

    def _rows(self, kind: Kind, split: str, number: ImageId) -> tuple[_File, slice]:
        file, place = self._places[kind, split, number]
        return file, slice(*file.offsets[place : place + 2].tolist())

    def _add(self, path: Path, objects: Sequence[str]) -> None:
        with safe_open(path, "np") as opened:
            if not (text := (opened.metadata() or {}).get(_HEADER, "").encode()):
                raise UserError(f"{path} is neither an entity file nor a detector's weights")
            header = decode_stored(text, _Header, path, FORMAT)
            offsets, shape = opened.get_tensor("offsets"), opened.get_slice("features").get_shape()
            names = () if header.kind == "context" else Entities._fields[:3]
            columns = [opened.get_tensor(name) for name in names]
        sound = offsets.dtype.kind in "iu" and offsets.shape == (len(header.ids) + 1,)
        if not sound or offsets[0] or (np.diff(offsets.astype(np.int64)) < 0).any() or offsets[-1] != shape[0]:
            raise UserError(f"{path}: `offsets` must be integers that rise from 0 to {shape[0]:,}, one more than ids")
        if shape[0]:
            self._check_width(path, "context" if header.kind == "context" else "features", shape)
        if header.kind == "context":
            self._tokens = self._tokens or int(offsets[-1]) // max(len(header.ids), 1)
            if not self._tokens or (np.diff(offsets) != self._tokens).any():
                raise UserError(f"{path}: every image's context must have the same number of rows, and at least one")
        else:
            columns = _checked(path, header, offsets, columns, objects)
        if (self.detector or header.detector) != header.detector:
            raise UserError(f"{path} is from the detector {header.detector}, and other files are from {self.detector}")
        self.detector, file = header.detector, _File(path, offsets, columns)
        for place, number in enumerate(map(image_id, header.ids)):
            if (key := (header.kind, header.split, number)) in self._places:
                raise UserError(f"{path}: image {number} is also in {self._places[key][0].path}")
            self._places[key] = file, place

    def _check_width(self, path: Path, name: str, shape: list[int]) -> None:
        if len(shape) != 2 or self.widths.setdefault(name, shape[1]) != shape[1]:
            raise UserError(
                f"{path}: `features` has shape {shape}, and must be (rows, {self.widths.get(name, 'width')})"
            )


def _checked(
    path: Path, header: _Header, offsets: np.ndarray, columns: list[np.ndarray], objects: Sequence[str]
) -> list[np.ndarray]:
    (boxes, labels, scores), rows = columns, int(offsets[-1])
    if not rows:
        return [np.empty((0, 4), np.float32), np.empty(0, np.int64), np.empty(0, np.float32)]
    if (boxes.shape, labels.shape, scores.shape) != ((rows, 4), (rows,), (rows,)):
        raise UserError(f"{path}: `boxes`, `labels` and `scores` must have shapes ({rows}, 4), ({rows},) and ({rows},)")
    known = numbering(objects)
    numbers = np.array([0, *(known.get(name_key(name), 0) for name in header.objects)])
    listed = np.isin(labels, range(1, len(numbers)))
    renumbered = numbers[np.where(listed, labels, 0).astype(np.int64)]
    for bad, cause in (
        (~np.isfinite(boxes).all(1), "its box is not finite"),
        ((boxes[:, 2:] < boxes[:, :2]).any(1), "its box is reversed. A box is x1, y1, x2, y2"),
        (~((scores >= 0) & (scores <= 1)), "its score is not from 0 to 1"),
        (~listed, f"its label is not from 1 to {len(header.objects)}"),
        (renumbered == 0, "its class is not in the data's vocabulary"),
    ):
        if bad.any():
            image, place = ragged.locate(offsets, int(bad.argmax()))
            raise UserError(f"{path}: image {header.ids[image]}: entity {place}: {cause}")
    return [boxes.astype(np.float32), renumbered, scores.astype(np.float32)]


def _features(file: _File, rows: slice, number: ImageId) -> np.ndarray:
    """The file is mapped for this read alone, so its pages never add up in the process's memory."""
    if rows.start == rows.stop:
        return np.empty((0, 0), np.float16)
    with safe_open(file.path, "np") as opened:
        features = opened.get_slice("features")[rows]
    if not np.isfinite(features).all():
        raise UserError(f"{file.path}: image {number}: a feature is NaN or infinite")
    return features
