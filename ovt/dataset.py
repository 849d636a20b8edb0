"""Reading a dataset that `ovt render` made."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, overload

import msgspec

from ovt.folders import FOLDER_SIZE, LABELS, default_root, folder_name, folder_ranges, read_lines
from ovt.manifest import read_manifest
from ovt.multi_change.records import CaptionedAnswer, CaptionedPair
from ovt.recipe import AnyRecipe, MultiChangeRecipe, Recipe, pair_id
from ovt.scene import Answer, Pair, Scene
from ovt.vocabulary import CHANGE_TYPES
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode

if TYPE_CHECKING:
    import numpy
    import pandas


class Records[P: Pair | CaptionedPair, A: Answer | CaptionedAnswer](ABC):
    """The pairs of one split, read as they are asked for: `len`, indexing and iteration work as on a list.

    `first` keeps only the first pairs. Reading a pair that has not been rendered yet is an error.
    """

    RECIPE: ClassVar[type[AnyRecipe]]
    TASK: ClassVar[str]  # as a submission names it
    _pair: type[P]
    _answer: type[A]

    def __init__(self, root: StrPath | None = None, name: str = "test", first: int | None = None) -> None:
        self.RECIPE.check_split(name)
        self.root = default_root(self.RECIPE.DATASET) if root is None else Path(root)
        self.name = name
        self.manifest = read_manifest(self.root)
        if self.manifest.dataset != self.RECIPE.DATASET:
            raise UserError(
                f"{self.root} holds the {self.manifest.dataset} dataset, and this needs {self.RECIPE.DATASET}"
            )
        self._count = self.manifest.pairs.get(name, 0)
        if not self._count:
            raise UserError(f"{self.root} has no {name} split")
        if first is not None:
            if not 1 <= first <= self._count:
                raise UserError(f"cannot take the first {first:,} pairs: the {name} split has {self._count:,}")
            self._count = first
        self._offsets: dict[int, numpy.ndarray] = {}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[P]:
        return self._records(self._pair)

    @overload
    def __getitem__(self, index: int) -> P: ...
    @overload
    def __getitem__(self, index: slice) -> list[P]: ...
    def __getitem__(self, index: int | slice) -> P | list[P]:
        if isinstance(index, slice):
            return [self[own] for own in range(self._count)[index]]
        index = range(self._count)[index]
        folder, row = divmod(index, FOLDER_SIZE)
        if folder not in self._offsets:
            self._offsets[folder] = self._line_offsets(folder_ranges(self._count)[folder])
        start, end = self._offsets[folder][row]
        with self._labels(index).open("rb") as file:
            file.seek(start)
            return self._decode(file.read(end - start), self._pair, index)

    def answers(self) -> Iterator[A]:
        """Each pair without its scenes, which is faster to read."""
        return self._records(self._answer)

    @property
    def has_labels(self) -> bool:
        """False for a copy that was handed out with its images alone."""
        return any((self.root / self.name).glob(f"*/{LABELS}"))

    @abstractmethod
    def fingerprint(self) -> str: ...

    def submission_header(self) -> dict[str, object]:
        """What a submission says of the split that it answers."""
        return {
            "format": 1,
            "task": self.TASK,
            "split": self.name,
            "dataset": self.root.resolve().name,
            "fingerprint": self.fingerprint() if self.has_labels else None,
            "pictures": msgspec.to_builtins(self.manifest.pictures),
        }

    def image(self, scene: Scene) -> "numpy.ndarray":
        """A scene's picture: uint8, (height, width, 3)."""
        return _read_png(self.image_path(scene))

    def image_path(self, scene: Scene) -> Path:
        return self._file(scene.image, "has labels only. Render it with images, into another folder")

    def mask(self, scene: Scene) -> "numpy.ndarray":
        """A scene's mask: uint8, (height, width), 0 for the background and i + 1 for `scene.objects[i]`."""
        return _read_png(self._file(scene.mask, "has no masks. Render it with --masks, into another folder"))

    def path(self, relative: str) -> Path:
        """The file that a record names. A record cannot name one outside the dataset."""
        if Path(relative).is_absolute() or ".." in Path(relative).parts:
            raise UserError(f"{self.root}: a record names {relative!r}, which is outside the dataset")
        return self.root / relative

    def _file(self, relative: str | None, complaint: str) -> Path:
        if relative is None:
            raise UserError(f"{self.root} {complaint}")
        return self.path(relative)

    def _labels(self, index: int) -> Path:
        return self.root / folder_name(self.name, index) / LABELS

    def _lines(self, indices: range) -> list[bytes]:
        path = self._labels(indices.start)
        lines = read_lines(path.parent)
        if len(lines) < len(indices):
            raise UserError(
                f"{self.root} is unfinished: {pair_id(self.name, indices.start + len(lines))} is not in {path}. "
                "Repeat the `ovt render` command to finish it"
            )
        return lines

    def _line_offsets(self, indices: range) -> "numpy.ndarray":
        """Each record's start and end in its file, so that shuffled reading keeps no labels in memory."""
        import numpy

        lines, data = self._lines(indices), self._labels(indices.start).read_bytes()
        spans = [(0, 0)]
        for line in lines:
            start = data.find(line[:16], spans[-1][1])
            spans.append((start, start + len(line)))
        return numpy.array(spans[1:])

    def _records[Record: Answer | CaptionedAnswer](self, kind: type[Record]) -> Iterator[Record]:
        for indices in folder_ranges(self._count):
            for index, line in zip(indices, self._lines(indices), strict=False):
                yield self._decode(line, kind, index)

    def _decode[Record: Answer | CaptionedAnswer](self, line: bytes, kind: type[Record], index: int) -> Record:
        expected = pair_id(self.name, index)
        try:
            record = decode(line, kind, f"record {index % FOLDER_SIZE + 1}")
            if record.id != expected:
                raise UserError(f"found {record.id} in the place of {expected}")
            if fault := record.fault():
                raise UserError(f"{expected}: {fault}")
        except UserError as error:
            raise UserError(f"{self._labels(index)}: {error}") from error
        return record


class Split(Records[Pair, Answer]):
    """A split of OVT."""

    RECIPE, TASK = Recipe, "ovt"
    _pair, _answer = Pair, Answer

    def fingerprint(self) -> str:
        return fingerprint(self.answers())

    def to_pandas(self) -> "pandas.DataFrame":
        """One row a pair, indexed by id: its pattern, counts, image paths and graph."""
        import pandas

        return pandas.DataFrame(map(_row, self)).set_index("id")


class MultiChangeSplit(Records[CaptionedPair, CaptionedAnswer]):
    """A split of CLEVR-Multi-Change."""

    RECIPE, TASK = MultiChangeRecipe, "captions"
    _pair, _answer = CaptionedPair, CaptionedAnswer

    def fingerprint(self) -> str:
        return caption_fingerprint((own.id, own.captions) for own in self.answers())


AnySplit = Split | MultiChangeSplit


def open_split(root: StrPath | None = None, name: str = "test") -> AnySplit:
    """Of whichever dataset the folder holds."""
    root = default_root() if root is None else Path(root)
    return (Split if read_manifest(root).dataset == Recipe.DATASET else MultiChangeSplit)(root, name)


def open_splits[S: AnySplit](root: StrPath | None, opener: Callable[[Path, str], S]) -> list[S]:
    """Every split that a dataset has. `opener` is `open_split`, or the one class that will do."""
    root = default_root() if root is None else Path(root)
    return [opener(root, name) for name in read_manifest(root).pairs]


def fingerprint(answers: Iterable[Answer]) -> str:
    """16 hex digits of the SHA-256 of one line of compact JSON a pair: its id, then its canonical graph."""
    return _digest((answer.id, answer.graph.canonical()) for answer in answers)


def caption_fingerprint(references: Iterable[tuple[str, Sequence[str]]]) -> str:
    """As `fingerprint`, of each id and its captions."""
    return _digest(references)


def _digest(lines: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(msgspec.json.encode(line) + b"\n")
    return digest.hexdigest()[:16]


def _read_png(path: Path) -> "numpy.ndarray":
    from ovt.png import read_png

    return read_png(path)


def _row(pair: Pair) -> dict[str, object]:
    types = [change.type for change in pair.changes]
    return {
        "id": pair.id,
        "pattern": pair.pattern,
        "changes": len(types),
        "layers": pair.graph.layers,
        **{kind: types.count(kind) for kind in CHANGE_TYPES},
        "objects_before": len(pair.before.objects),
        "objects_after": len(pair.after.objects),
        "before": pair.before.image,
        "after": pair.after.image,
        "graph": pair.graph,
    }
