"""The prepared folder: `scene-graphs.json` for names and ids, and `scene-graphs.npz` for the columns."""

import io
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from sgbase.errors import UserError
from sgbase.files import atomic_writer
from sgbase.jsonio import decode_stored, read_json_bytes, write_json
from vg_tools.dataset import Dataset
from vg_tools.graphs import ImageId, SceneGraphs
from vg_tools.vocabulary import Vocabulary

FORMAT = 1
MANIFEST = "scene-graphs.json"
COLUMNS = "scene-graphs.npz"

_TYPES = {
    "sizes": np.int32,
    "box_offsets": np.int64,
    "boxes": np.float32,
    "labels": np.int32,
    "relation_offsets": np.int64,
    "relations": np.int32,
}


class _Part(msgspec.Struct):
    fingerprint: str
    ids: list[ImageId]
    files: list[str]


class _Manifest(msgspec.Struct):
    format: int
    name: str
    layout: str
    vocabulary: Vocabulary
    photo_folders: list[str]  # relative to the folder, so that a tree can move as a whole
    notes: tuple[str, ...]
    splits: dict[str, _Part]
    unrelated: dict[str, _Part]


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but prepared data."""
    ours = (folder / MANIFEST).is_file() or (folder / COLUMNS).is_file()
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already holds other files: choose another --out")


def write_prepared(dataset: Dataset, folder: Path, *, replace: bool = False) -> None:
    """Store `dataset` in `folder`. Prepared data that differs from it is replaced only on request."""
    check_destination(folder)
    photos = [os.path.relpath(place, folder.resolve()) for place in dataset.photo_folders]
    splits, unrelated = (_parts(group, dataset.vocabulary) for group in (dataset.splits, dataset.unrelated))
    if (folder / MANIFEST).is_file() and not replace and _read_manifest(folder).splits != splits:
        raise UserError(f"{folder} holds other prepared data: choose another --out, or replace it with --force")
    columns = {
        f"{group}/{name}/{column}": _narrowed(getattr(graphs, column))
        for group in ("splits", "unrelated")
        for name, graphs in getattr(dataset, group).items()
        for column in _TYPES
    }
    with atomic_writer(folder / COLUMNS) as file:
        np.savez(file, **columns)  # type: ignore[arg-type, unused-ignore]
    about = (dataset.name, dataset.layout, dataset.vocabulary, photos, dataset.notes)
    write_json(folder / MANIFEST, _Manifest(FORMAT, *about, splits, unrelated))


def read_prepared(folder: Path) -> Dataset:
    """Read a prepared folder, and hold each part against its fingerprint."""
    manifest = _read_manifest(folder)
    damaged = f"{folder / COLUMNS} is cut off, damaged or not {MANIFEST}'s: run `vg-tools prepare --force` again"

    def graphs(key: str, part: _Part) -> SceneGraphs:
        # Reading a member whole tests its checksum before numpy parses any of it.
        members = {name: io.BytesIO(archive.read(f"{key}/{name}.npy")) for name in _TYPES}
        columns = {name: np.load(members[name], allow_pickle=False).astype(kind) for name, kind in _TYPES.items()}
        found = SceneGraphs(part.ids, part.files, **columns)
        if found.fingerprint(manifest.vocabulary) != part.fingerprint or len(part.files) != len(part.ids):
            raise UserError(damaged)
        return found

    try:
        with zipfile.ZipFile(folder / COLUMNS) as archive:
            splits = {name: graphs(f"splits/{name}", part) for name, part in manifest.splits.items()}
            unrelated = {name: graphs(f"unrelated/{name}", part) for name, part in manifest.unrelated.items()}
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, NotImplementedError) as error:
        raise UserError(damaged) from error
    photos = tuple((folder / place).resolve() for place in manifest.photo_folders)
    return Dataset(manifest.name, manifest.layout, manifest.vocabulary, splits, unrelated, photos, manifest.notes)


def _read_manifest(folder: Path) -> _Manifest:
    return decode_stored(read_json_bytes(folder / MANIFEST), _Manifest, folder / MANIFEST, FORMAT)


def _parts(group: Mapping[str, SceneGraphs], vocabulary: Vocabulary) -> dict[str, _Part]:
    return {name: _Part(graphs.fingerprint(vocabulary), graphs.ids, graphs.files) for name, graphs in group.items()}


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Integers, none of which is negative, in the smallest type that holds them."""
    return column if column.dtype.kind == "f" else column.astype(np.min_scalar_type(column.max(initial=0)))
