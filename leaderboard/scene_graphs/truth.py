"""What predictions are scored against: one split, with its zero-shot rows and predicate groups."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np

from leaderboard.outline import is_torch_file
from leaderboard.scene_graphs.foreign.torch_file import TorchFile
from ovt.manifest import EXPORT_SUMMARY, Manifest, Pictures
from ovt.recipe import Recipe
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import read_json
from vg_tools import Dataset, SceneGraphs, Vocabulary
from vg_tools.graphs import ImageId, image_id

UNSCORED = -1
_COLUMNS = ["subject_class", "object_class", "predicate"]


class ZeroShot(msgspec.Struct):
    """Where the zero-shot triplets came from, and how much of the split they cover."""

    source: str  # "train split", or "file" and its name
    triplets: int  # distinct ones in the source
    rows: int  # true relation rows that are one of them
    fingerprint: str  # of which rows those are: equal for two sources that give the same numbers


@dataclass(frozen=True, eq=False)
class Truth:
    """One split, ready to score. It holds none of the train split, so it is small enough to send between ranks."""

    dataset: str
    split: str
    fingerprint: str  # of `graphs`
    split_fingerprint: str  # of the whole split, even when `graphs` is its first images
    departures: list[str]  # from the canonical VG150
    vocabulary: Vocabulary
    graphs: SceneGraphs
    first: int | None
    unscored: frozenset[ImageId]  # images that a submission may hold: those without relations, or past `first`
    other_splits: dict[str, list[ImageId]]
    zero_shot: ZeroShot | None
    zero_shot_rows: np.ndarray  # (relations,) bool
    groups: dict[str, np.ndarray]
    groups_from: str  # the split whose counts rank the predicates
    notes: tuple[str, ...]
    pictures: Pictures | None

    @classmethod
    def of(cls, dataset: Dataset, split: str, zero_shot: StrPath | None = None, first: int | None = None) -> "Truth":
        """Take `split`, or its `first` images. Zero-shot triplets come from the file if given, else from train."""
        whole = dataset.split(split)
        if first is not None and first < 1:
            raise UserError(f"`first` is {first}, and must be at least 1")
        first = first if first and first < len(whole) else None
        graphs = whole if first is None else whole.take(np.arange(first))
        unscored = frozenset(whole.ids[len(graphs) :]).union(*(part.ids for part in dataset.unrelated.values()))
        others = {name: part.ids for name, part in dataset.splits.items() if name != split}
        groups_from = "train" if "train" in dataset.splits else split
        fingerprint = dataset.fingerprint(split)
        source, rows = _zero_shot(dataset, graphs, zero_shot)
        return cls(
            dataset=dataset.name,
            split=split,
            fingerprint=graphs.fingerprint(dataset.vocabulary) if first else fingerprint,
            split_fingerprint=fingerprint,
            departures=dataset.departures_from_vg150(),
            vocabulary=dataset.vocabulary,
            graphs=graphs,
            first=first,
            unscored=unscored,
            other_splits=others,
            zero_shot=source,
            zero_shot_rows=rows,
            groups=dataset.predicate_groups(groups_from),
            groups_from=groups_from,
            notes=dataset.notes,
            pictures=_exported_pictures(dataset),
        )

    @cached_property
    def _positions(self) -> dict[ImageId, int]:
        return dict.fromkeys(self.unscored, UNSCORED) | {number: at for at, number in enumerate(self.graphs.ids)}

    @cached_property
    def _by_file(self) -> dict[ImageId, ImageId]:
        return {_stem(file): number for file, number in zip(self.graphs.files, self.graphs.ids, strict=True)}

    def position(self, number: ImageId) -> int:
        """An image's place in `graphs`, or `UNSCORED`. An id from anywhere else is an error."""
        if (position := self._positions.get(number)) is not None:
            return position
        if home := next((name for name, ids in self.other_splits.items() if number in ids), None):
            raise UserError(f"image {number}: wrong split: it is in {home}, and {self.split} is being scored")
        raise UserError(
            f"image {number}: unknown id: it is not in {self.dataset}, whose ids are like {self.graphs.ids[0]!r}"
        )

    def id_of_photo(self, path: str) -> ImageId:
        """The id that a photo's path stands for, whatever folder or machine it was in."""
        name, stem = PureWindowsPath(path).name, _stem(path)
        return name if name in self._positions else self._by_file.get(stem, stem)


class _Export(msgspec.Struct):
    source: Manifest[Recipe]


def _exported_pictures(dataset: Dataset) -> Pictures | None:
    """How the photos were drawn, if they are those of `ovt export --to coco`."""
    for path in (folder.parent / EXPORT_SUMMARY for folder in dataset.photo_folders):
        with suppress(OSError, UserError):  # no such file, or another program's
            return read_json(path, _Export).source.pictures
    return None


def _stem(path: str) -> ImageId:
    return image_id(PureWindowsPath(path).stem)  # this flavour takes either slash


def _zero_shot(dataset: Dataset, graphs: SceneGraphs, file: StrPath | None) -> tuple[ZeroShot | None, np.ndarray]:
    triplets = graphs.triplets()
    if file is not None:
        listed = read_triplets(Path(file), dataset.vocabulary)
        source, rows = f"file {Path(file).name}", dataset.among(triplets, listed)
    elif "train" in dataset.splits:
        source, rows = "train split", ~dataset.among(triplets, dataset.splits["train"].triplets())
        listed = triplets[rows]
    else:
        return None, np.zeros(len(triplets), bool)
    distinct = len(set(map(tuple, listed.tolist())))
    return ZeroShot(source, distinct, int(rows.sum()), hashlib.sha256(rows.tobytes()).hexdigest()[:16]), rows


class _TripletFile(msgspec.Struct):
    triplets: list[tuple[float, float, float]]
    columns: list[str] = msgspec.field(default_factory=_COLUMNS.copy)


def read_triplets(path: Path, vocabulary: Vocabulary) -> np.ndarray:
    """(n, 3) subject class, object class and predicate, from a saved tensor or from JSON."""
    if is_torch_file(path):
        file = TorchFile(path)
        triplets = file.array(file.contents, str(path))
    else:
        listed = read_json(path, _TripletFile | list[tuple[float, float, float]])  # type: ignore[arg-type]
        table = _TripletFile(listed) if isinstance(listed, list) else listed
        if sorted(table.columns) != sorted(_COLUMNS):
            raise UserError(f'{path}: "columns" must name {", ".join(_COLUMNS)}')
        triplets = np.array(table.triplets).reshape(-1, 3)[:, [table.columns.index(name) for name in _COLUMNS]]
    if triplets.shape[1:] != (3,):
        raise UserError(f"{path}: expected rows of subject class, object class and predicate, not {triplets.shape}")
    classes, predicates = len(vocabulary.objects), len(vocabulary.predicates)
    sound = ((triplets >= 1) & (triplets <= (classes, classes, predicates)) & (triplets == np.round(triplets))).all(1)
    if not sound.all():
        raise UserError(
            f"{path}: triplet {sound.argmin()} is {triplets[sound.argmin()].tolist()}, but a row is a subject class "
            f"and an object class from 1 to {classes}, then a predicate from 1 to {predicates}"
        )
    return triplets.astype(np.int64)
