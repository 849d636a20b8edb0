"""The two COCO-style layouts.

RelTR and EGTR keep `<split>.json` beside one `rel.json`, whose relations index each image's own annotations.
SGG-Benchmark keeps `<split>/_annotations.coco.json`, whose relations hold annotation ids.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sgbase.errors import UserError
from sgbase.jsonio import read_json
from vg_tools import ragged
from vg_tools.dataset import SPLITS
from vg_tools.graphs import ImageId, SceneGraphs, image_id
from vg_tools.readers.reading import Int32, Options, Reading, Side, json_file, needed_file
from vg_tools.vocabulary import BACKGROUND, Vocabulary, name_key, numbering, vg150

_Id = int | float | str
_Rows = dict[str, list[tuple[Int32, Int32, Int32]]]


class _Category(msgspec.Struct):
    id: int
    name: str


class _Image(msgspec.Struct, gc=False):
    id: _Id
    width: Side
    height: Side
    file_name: str = ""


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: int
    bbox: tuple[float, float, float, float]
    id: int | None = None


class _Relation(msgspec.Struct, gc=False):
    image_id: _Id
    subject_id: int
    object_id: int
    predicate_id: int


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class _CocoWithRelations(_Coco):
    rel_categories: list[_Category]
    rel_annotations: list[_Relation]


class _RelFile(msgspec.Struct):
    rel_categories: list[str]
    train: _Rows | None = None
    val: _Rows | None = None
    test: _Rows | None = None


class _Split(NamedTuple):
    """One split in the form that both layouts share."""

    path: Path
    coco: _Coco
    predicates: list[_Category]
    relations: list[tuple[_Id, int, int, int]]  # image, subject position, object position, the file's predicate id


def sgg_benchmark_files(folder: Path) -> dict[str, Path]:
    """The annotation file of each split that has one."""
    places = [*((name, name) for name in SPLITS), ("val", "valid")]
    return {name: path for name, child in places if (path := json_file(folder / child, "_annotations.coco.json"))}


def read_reltr(folder: Path, options: Options) -> Reading:
    """Read the layout of RelTR and EGTR."""
    rel_path = needed_file(folder, "rel.json")
    rel = read_json(rel_path, _RelFile)
    predicates = [_Category(number, name) for number, name in enumerate(rel.rel_categories)][1:]
    splits = {}
    for name in SPLITS:
        if path := json_file(folder, f"{name}.json"):
            if (rows := getattr(rel, name)) is None:
                raise UserError(f"{rel_path}: it has no {name!r} relations for {path.name}")
            relations = [(image, *row) for image, listed in rows.items() for row in listed]
            splits[name] = _Split(path, read_json(path, _Coco), predicates, relations)
    if not splits:
        raise UserError(f"{folder}: rel.json needs train.json, val.json or test.json beside it")
    return _reading(splits, options)


def read_sgg_benchmark(folder: Path, options: Options) -> Reading:
    """Read SGG-Benchmark's layout."""
    splits = {}
    for name, path in sgg_benchmark_files(folder).items():
        coco = read_json(path, _CocoWithRelations)
        splits[name] = _Split(path, coco, coco.rel_categories, _by_position(coco, path))
    return _reading(splits, options)


def _by_position(coco: _CocoWithRelations, path: Path) -> list[tuple[_Id, int, int, int]]:
    places: dict[ImageId, dict[int | None, int]] = {}
    spelled = cache(image_id)
    for annotation in coco.annotations:
        own = places.setdefault(spelled(annotation.image_id), {})
        if annotation.id is None or annotation.id in own:
            raise UserError(f"{path}: image {annotation.image_id}: an annotation's id is missing or repeated")
        own[annotation.id] = len(own)
    rows = []
    for row in coco.rel_annotations:
        own = places.get(spelled(row.image_id), {})
        if row.subject_id not in own or row.object_id not in own:
            strangers = {row.subject_id, row.object_id} - own.keys()
            raise UserError(f"{path}: image {row.image_id}: a relation names annotation {min(strangers)}, not its own")
        rows.append((row.image_id, own[row.subject_id], own[row.object_id], row.predicate_id))
    return rows


def _reading(splits: dict[str, _Split], options: Options) -> Reading:
    objects, moved_objects = _names([split.coco.categories for split in splits.values()], vg150().objects)
    predicates, moved_predicates = _names([split.predicates for split in splits.values()], vg150().predicates)
    vocabulary = Vocabulary(objects, predicates)
    note = (
        "Classes were renumbered by name, so they differ from the ids in the COCO files. Predictions that use those "
        'ids need "objects" and "predicates" name lists.'
    )
    graphs = {name: _graphs(split, vocabulary, options) for name, split in splits.items()}
    return Reading(vocabulary, graphs, (note,) if moved_objects or moved_predicates else ())


def _names(lists: Sequence[list[_Category]], standard: tuple[str, ...]) -> tuple[tuple[str, ...], bool]:
    """The names in id order, or in VG150's order if they are its names; and whether any id changes."""
    named = [entry for entries in lists for entry in sorted(entries, key=lambda entry: entry.id)]
    named = [entry for entry in named if entry.name != BACKGROUND]
    by_key = {name_key(entry.name): entry.name for entry in named}
    names = standard if by_key.keys() == set(standard) else tuple(by_key.values())
    numbers = numbering(names)
    return names, any(numbers[name_key(entry.name)] != entry.id for entry in named)


def _graphs(split: _Split, vocabulary: Vocabulary, options: Options) -> SceneGraphs:
    images, annotations = split.coco.images, split.coco.annotations
    ids = [image_id(image.id) for image in images]
    files = [image.file_name or f"{number}.jpg" for image, number in zip(images, ids, strict=True)]
    objects, box_offsets = _grouped((entry.image_id for entry in annotations), ids, split.path)
    rows, relation_offsets = _grouped((row[0] for row in split.relations), ids, split.path)
    boxes = np.array([entry.bbox for entry in annotations]).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    used = [(entry.image_id, entry.category_id) for entry in annotations]
    labels = _renumbered(used, split.coco.categories, vocabulary.objects, split.path)
    used = [(row[0], row[3]) for row in split.relations]
    predicates = _renumbered(used, split.predicates, vocabulary.predicates, split.path)
    relations = np.column_stack([np.array([row[1:3] for row in split.relations], np.int32).reshape(-1, 2), predicates])
    sizes = options.settled(files, [(image.width, image.height) for image in images])
    return SceneGraphs(
        ids,
        files,
        sizes,
        box_offsets,
        boxes[objects].astype(np.float32),
        labels[objects],
        relation_offsets,
        relations[rows],
    )


def _grouped(owners: Iterable[_Id], ids: list[ImageId], path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The order that groups rows by image and keeps file order within each, and the groups' offsets."""
    place: dict[_Id, int] = {number: position for position, number in enumerate(ids)}
    try:
        positions = np.array([place[owner] if owner in place else place[image_id(owner)] for owner in owners], np.int64)
    except KeyError as error:
        raise UserError(
            f'{path}: image {error.args[0]} has annotations or relations, but is not in "images"'
        ) from error
    return np.argsort(positions, kind="stable"), ragged.offsets_of(np.bincount(positions, minlength=len(ids)))


def _renumbered(
    used: list[tuple[_Id, int]], categories: list[_Category], names: Sequence[str], path: Path
) -> np.ndarray:
    """Our class id for each (image, the file's class id)."""
    numbers = numbering(names)
    ours = {entry.id: numbers[name_key(entry.name)] for entry in categories if entry.name != BACKGROUND}
    classes = np.array([ours.get(theirs, 0) for _, theirs in used], np.int32)
    if not classes.all():
        image, theirs = used[classes.argmin()]
        raise UserError(f"{path}: image {image}: class id {theirs} is the background or is not in the category list")
    return classes
