"""Telling which layout a path holds, and loading or preparing it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from sgbase.errors import UserError
from sgbase.files import StrPath, data_root
from vg_tools import prepared
from vg_tools.dataset import SPLITS, VAL_SIZE, Dataset, by_relations
from vg_tools.photos import photo_folders, size_disagreement
from vg_tools.readers import coco, hdf5, raw, vrd
from vg_tools.readers.reading import Options, Reading, json_file
from vg_tools.vocabulary import vg150

_READERS: dict[str, Callable[[Path, Options], Reading]] = {
    "hdf5": hdf5.read,
    "reltr": coco.read_reltr,
    "sgg-benchmark": coco.read_sgg_benchmark,
    "vrd": vrd.read,
    "raw": raw.read,
}


def load(source: StrPath, options: Options | None = None, *, check_photos: Collection[str] = SPLITS) -> Dataset:
    """Load a prepared folder, or any supported layout as it lies.

    Where a layout's photos are present, those of the splits in `check_photos` are held against the listed sizes,
    and a difference is reported in `notes`. A prepared folder keeps the notes from when it was made.
    """
    path, options = Path(source), options or Options()
    layout = _layout(path)
    _check_options(layout, options)
    if layout == "prepared":
        return prepared.read_prepared(path)
    folder = path if path.is_dir() else path.parent
    photos = tuple(Path(place).resolve() for place in options.photo_folders) or _usual_photo_folders(folder, layout)
    if options.fix_sizes and not photos:
        raise UserError(f"--fix-sizes needs the photos, and {folder} has no folder of them: name one with --photos")
    with np.errstate(over="ignore", invalid="ignore"):  # `check` names a box that is not finite
        reading = _READERS[layout](path, replace(options, photo_folders=photos))
        for graphs in reading.splits.values():
            graphs.check(reading.vocabulary, path)
    splits, unrelated = by_relations(reading.splits)
    if not splits:
        raise UserError(f"{path}: no image has a relation")
    sizes = (size_disagreement(photos, name, graphs) for name, graphs in splits.items() if name in check_photos)
    notes = (*reading.notes, *filter(None, sizes))
    if layout in ("hdf5", "raw") and "val" in splits and "train" not in splits:
        notes = (*notes, "Val took every training image, so there is no train split: --val-size makes it smaller.")
    return Dataset(_name(layout, reading, folder), layout, reading.vocabulary, splits, unrelated, photos, notes)


def prepare(
    source: StrPath, out: StrPath | None = None, options: Options | None = None, *, force: bool = False
) -> tuple[Dataset, Path]:
    """Read `source` and store it in one folder, by default `$SGBENCH_DATA/<its name>`. Returns both.

    A folder that holds other files is never written to; `force` replaces different prepared data.
    """
    if out is not None:
        prepared.check_destination(Path(out))
    dataset = load(source, options)
    folder = data_root() / dataset.name if out is None else Path(out)
    prepared.write_prepared(dataset, folder, replace=force)
    return dataset, folder


def _layout(path: Path) -> str:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if not path.is_dir():
        return "hdf5" if path.suffix in hdf5.SUFFIXES else "raw"
    signs = {
        "prepared": (path / prepared.MANIFEST).is_file(),
        "hdf5": hdf5.graph_files(path),
        "reltr": json_file(path, "rel.json"),
        "sgg-benchmark": coco.sgg_benchmark_files(path),
        "vrd": vrd.annotation_files(path),
        "raw": json_file(path, "relationships.json"),
    }
    if layout := next((name for name, sign in signs.items() if sign), None):
        return layout
    raise UserError(
        f"{path} holds no scene graphs. Expected a prepared folder, VG-SGG*.h5, rel.json, "
        "<split>/_annotations.coco.json, annotations_<split>.json or relationships.json"
    )


def _check_options(layout: str, options: Options) -> None:
    if layout != "raw" and (options.objects is not None or options.predicates is not None):
        raise UserError("--objects and --predicates choose a vocabulary from raw Visual Genome, which this is not")
    if layout not in ("raw", "hdf5") and options.val_size != VAL_SIZE:
        raise UserError("--val-size applies to HDF5 files and raw Visual Genome; this source has its own splits")
    if layout == "prepared" and options != Options():
        raise UserError("This folder is already prepared: apply options to the files that it was made from")
    for place in options.photo_folders:
        if not Path(place).is_dir():
            raise UserError(f"{place}: no such folder of photos")


def _usual_photo_folders(folder: Path, layout: str) -> tuple[Path, ...]:
    beside = coco.sgg_benchmark_files(folder).values() if layout == "sgg-benchmark" else ()
    return (*(file.parent.resolve() for file in beside), *photo_folders(folder))


def _name(layout: str, reading: Reading, folder: Path) -> str:
    standard = reading.vocabulary == vg150()
    if layout == "raw":
        objects, predicates = reading.vocabulary.objects, reading.vocabulary.predicates
        return "vg150-rebuilt" if standard else f"vg-{len(objects)}-{len(predicates)}"
    return "vrd" if layout == "vrd" else "vg150" if standard else folder.resolve().name
