"""Raw Visual Genome (`objects.json`, `relationships.json`, `image_data.json`), filtered by Xu et al.'s steps."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from sgbase.console import progress_bar
from sgbase.errors import UserError
from sgbase.jsonio import decode, read_json
from sgbase.parallel import forked_map
from sgbase.threads import in_chunks
from vg_tools import ragged
from vg_tools.dataset import standard_splits
from vg_tools.graphs import ImageId, SceneGraphs
from vg_tools.readers.hdf5 import LONG_SIDE, stored_to_pixels
from vg_tools.readers.merging import Spellings, merge_boxes, read_aliases
from vg_tools.readers.reading import CORRUPT_IMAGES, ImageData, Int32, Options, Reading, needed_file, read_image_data
from vg_tools.vocabulary import Vocabulary, vg150, vg150_aliases

MIN_AREA = 0.002
TRAIN_SHARE = 0.7
MAX_RAW_OBJECTS = 2_000  # merging compares every pair of an image's boxes
_IMAGES_PER_JOB = 1_000
_NOTHING = msgspec.Raw(b"[]")


class _Entry(msgspec.Struct, gc=False):
    image_id: int | None = None
    objects: msgspec.Raw = msgspec.Raw()
    relationships: msgspec.Raw = msgspec.Raw()


class _Object(msgspec.Struct, gc=False):
    object_id: int
    x: Int32
    y: Int32
    w: Int32
    h: Int32
    names: tuple[str, ...] = ()
    name: str | None = None


class _Relation(msgspec.Struct, gc=False):
    subject: _Object
    object: _Object
    predicate: str


class _Cleaned(NamedTuple):
    """One image after merging, before the vocabulary is chosen."""

    boxes: np.ndarray  # (objects, 4) x, y, w, h
    names: list[tuple[str, ...]]
    ends: np.ndarray  # (relations, 2), with -1 for a dropped box
    predicates: list[str]


def read(source: Path, options: Options) -> Reading:
    """Read a folder of the three files, or one file whose records hold sizes, objects and relationships together."""
    listing, object_path, relation_path = (
        source if source.is_file() else needed_file(source, name)
        for name in ("image_data.json", "objects.json", "relationships.json")
    )
    images = read_image_data(listing, options)
    objects, object_notes = _by_image(object_path, "objects", images)
    relations, relation_notes = _by_image(relation_path, "relationships", images)
    images, (nouns, verbs) = images.without_corrupt(), _spellings(listing.parent)

    def clean(position: int) -> _Cleaned:
        number = images.ids[position]
        listed = decode(objects.get(number, _NOTHING), list[_Object], f"{object_path}: image {number}")
        rows = decode(relations.get(number, _NOTHING), list[_Relation], f"{relation_path}: image {number}")
        return _clean(listed, rows, images.sizes[position].tolist(), nouns, verbs, f"{source}: image {number}")

    cleaned = []
    jobs = in_chunks(range(len(images.ids)), _IMAGES_PER_JOB)
    with progress_bar("Merging boxes", len(images.ids)) as advance:
        for part in forked_map(lambda job: [clean(position) for position in job], jobs):
            cleaned += part
            advance(len(part))
    vocabulary, graphs = _filtered(cleaned, images, options)
    codes = np.where(np.arange(len(graphs)) < int(len(graphs) * TRAIN_SHARE), 0, 2)
    return Reading(vocabulary, standard_splits(graphs, codes, options.val_size), (*object_notes, *relation_notes))


def _by_image(path: Path, key: str, images: ImageData) -> tuple[dict[ImageId, msgspec.Raw], list[str]]:
    """Each image's undecoded list. An entry with no id is placed by position, if the others sit in listed order."""
    entries = read_json(path, list[_Entry])
    in_order = all(entry.image_id in (None, number) for entry, number in zip(entries, images.ids, strict=False))
    listed, found = set(images.ids), {}
    for position, entry in enumerate(entries):
        number: ImageId | None = entry.image_id
        if number is None and not in_order:
            raise UserError(f"{path}: entry {position} has no image_id, and the order is not image_data.json's")
        if number is None and position < len(images.ids):
            number = images.ids[position]
        if number in found:
            raise UserError(f"{path}: image {number} is listed more than once")
        if not getattr(entry, key):
            raise UserError(f"{path}: entry {position} (image {number}) has no {key!r} list")
        if number in listed:
            found[number] = getattr(entry, key)
    notes = []
    if skipped := len(entries) - len(found):
        notes.append(f"Skipped {skipped:,} of the entries in {path.name}: image_data.json does not list their images.")
    if absent := listed - found.keys() - CORRUPT_IMAGES:
        notes.append(f"{path.name} has no entry for {len(absent):,} of the images, such as image {min(absent)}.")
    return found, notes


def _spellings(folder: Path) -> list[Spellings]:
    """For objects and for predicates: by the full alias list if it lies in `folder`, else by the shipped part."""
    files = (folder / "object_alias.txt", folder / "predicate_alias.txt")
    pairs = zip(files, vg150_aliases(), strict=True)
    return [Spellings(read_aliases(file) if file.is_file() else shipped) for file, shipped in pairs]


def _clean(
    listed: list[_Object], rows: list[_Relation], size: list[int], nouns: Spellings, verbs: Spellings, where: str
) -> _Cleaned:
    ends = [end for row in rows for end in (row.subject, row.object)]
    known = {entry.object_id for entry in listed}
    for end in ends:
        if end.object_id not in known:
            known.add(end.object_id)
            listed.append(end)
    if len(listed) > MAX_RAW_OBJECTS:
        raise UserError(f"{where}: it has {len(listed):,} objects, and the limit is {MAX_RAW_OBJECTS:,}")
    least = size[0] * size[1] * MIN_AREA
    kept = [entry for entry in listed if entry.w > 0 and entry.w * entry.h > least]
    names = [[nouns[name] for name in entry.names or (entry.name or "",)] for entry in kept]
    codes: dict[str, int] = {}
    corners = np.array([(box.x, box.y, box.x + box.w, box.y + box.h) for box in kept], np.int64).reshape(-1, 4)
    leaders, boxes = merge_boxes(corners, np.array([codes.setdefault(own[0], len(codes)) for own in names]))
    pooled: dict[int, list[str]] = {}
    for leader, own in zip(leaders.tolist(), names, strict=True):
        pooled.setdefault(leader, []).extend(own)
    rank = {leader: place for place, leader in enumerate(pooled)}
    places = {entry.object_id: rank[leader] for entry, leader in zip(kept, leaders.tolist(), strict=True)}
    return _Cleaned(
        boxes[list(pooled)],
        [tuple(dict.fromkeys(own)) for own in pooled.values()],
        np.array([places.get(end.object_id, -1) for end in ends], np.int32).reshape(-1, 2),
        [verbs[row.predicate] for row in rows],
    )


def _filtered(cleaned: list[_Cleaned], images: ImageData, options: Options) -> tuple[Vocabulary, SceneGraphs]:
    """Choose the vocabulary; keep the objects that it names, and relations between two different ones."""
    nouns, labels = _classes([names for image in cleaned for names in image.names], options.objects, vg150().objects)
    spoken = [(name,) for image in cleaned for name in image.predicates]
    verbs, predicates = _classes(spoken, options.predicates, vg150().predicates)
    starts = ragged.offsets_of([len(image.names) for image in cleaned])
    row_starts = ragged.offsets_of([len(image.predicates) for image in cleaned])
    named = np.append(labels > 0, False)  # the last entry answers for dropped boxes
    named_before = ragged.offsets_of(named)
    first = np.repeat(starts[:-1], np.diff(row_starts))[:, None]
    ends = ragged.joined([image.ends for image in cleaned], (0, 2), np.int64)
    ends = np.where(ends < 0, -1, ends + first)
    keep = (predicates > 0) & named[ends].all(axis=1) & (ends[:, 0] != ends[:, 1])
    relations = np.column_stack([named_before[ends] - named_before[first], predicates])[keep].astype(np.int32)
    sizes = np.repeat(images.sizes, np.diff(starts), axis=0)[labels > 0]
    boxes = ragged.joined([image.boxes for image in cleaned], (0, 4), np.int64)[labels > 0]
    pixels = stored_to_pixels(_stored(boxes, sizes), sizes)
    row_offsets = ragged.offsets_of(keep)[row_starts]
    graphs = SceneGraphs(*images, named_before[starts], pixels, labels[labels > 0], row_offsets, relations)
    return Vocabulary(nouns, verbs), graphs


def _classes(
    listed: Sequence[tuple[str, ...]], most: int | None, standard: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """The alphabetical vocabulary, and the class of each item's most frequent name in it, or 0 if it has none."""
    counts = Counter(chain.from_iterable(listed))
    frequent = sorted(counts.keys() - {""}, key=lambda name: (-counts[name], name))
    vocabulary = standard if most is None else tuple(sorted(frequent[:most]))
    numbers = {name: number for number, name in enumerate(vocabulary, 1)}
    chosen = {
        names: numbers.get(max(names, key=lambda name: counts[name] * (name in numbers)), 0) for names in set(listed)
    }
    return vocabulary, np.array([chosen[names] for names in listed], np.int32)


def _stored(boxes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Raw x, y, w, h, counted from 1, as the HDF5 layout would store them, so that both round alike."""
    scale = LONG_SIDE / np.maximum(sizes[:, :1], sizes[:, 1:])
    first = np.clip(np.floor(scale * (boxes[:, :2] - 1)), 0, LONG_SIDE - 2)
    extent = np.minimum(np.ceil(scale * boxes[:, 2:]), LONG_SIDE - first)
    return np.hstack([first + extent // 2, extent])
