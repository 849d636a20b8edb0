"""Xu et al.'s layout: `VG-SGG*.h5`, `VG-SGG-dicts*.json` and `image_data.json`."""

from pathlib import Path

import msgspec
import numpy as np

from sgbase.errors import UserError
from sgbase.jsonio import read_json
from vg_tools import ragged
from vg_tools.dataset import standard_splits
from vg_tools.graphs import ImageId, SceneGraphs
from vg_tools.readers.reading import ImageData, Options, Reading, needed_file, read_image_data
from vg_tools.vocabulary import Vocabulary

SUFFIXES = (".h5", ".hdf5")
LONG_SIDE = 1024
MAX_ROWS = 20_000_000  # VG150 has 1.1 million boxes

_PER_IMAGE = ("split", "img_to_first_box", "img_to_last_box", "img_to_first_rel", "img_to_last_rel")
_WIDTHS = dict.fromkeys(_PER_IMAGE, 1) | {"labels": 1, "boxes_1024": 4, "predicates": 1, "relationships": 2}
_SAME_LENGTH = (_PER_IMAGE, ("labels", "boxes_1024"), ("predicates", "relationships"))

Columns = dict[str, np.ndarray]


class _Dicts(msgspec.Struct):
    label_to_idx: dict[str, int]
    predicate_to_idx: dict[str, int]


def graph_files(folder: Path) -> list[Path]:
    """The HDF5 files in `folder` that may hold graphs. The official download puts pixels and proposals beside them."""
    files = sorted(path for path in folder.iterdir() if path.suffix in SUFFIXES and not path.name.startswith("."))
    return [path for path in files if "imdb" not in path.name and "proposals" not in path.name]


def read(source: Path, options: Options) -> Reading:
    """Read an HDF5 file, or the one in a folder, as the reference loader does."""
    path = source if source.is_file() else _only_file(source)
    columns = _read_columns(path)
    listing = needed_file(path.parent, "image_data.json")
    images = read_image_data(listing, options).without_corrupt()
    _check_length(images.ids, len(columns["split"]), listing, path)
    objects, box_offsets = _rows(columns, "box", "labels", images, path)
    rows, relation_offsets = _rows(columns, "rel", "predicates", images, path)
    ends = columns["relationships"][rows] - np.repeat(columns["img_to_first_box"], np.diff(relation_offsets))[:, None]
    corners = _corners(columns["boxes_1024"][objects])
    _check_orientations(corners, box_offsets, images, listing, path)
    boxes = to_pixels(corners, np.repeat(images.sizes, np.diff(box_offsets), axis=0))
    relations = np.column_stack([ends, columns["predicates"][rows]]).astype(np.int32)
    labels = columns["labels"][objects].astype(np.int32)
    graphs = SceneGraphs(*images, box_offsets, boxes, labels, relation_offsets, relations)
    return Reading(_read_vocabulary(path), standard_splits(graphs, columns["split"], options.val_size))


def stored_to_pixels(stored: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Boxes as the file holds them (cx, cy, w, h, long side 1024) to clipped pixel corners."""
    return to_pixels(_corners(stored), sizes)


def to_pixels(corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(n, 4) corners at a long side of 1024, to float32 pixels clipped to each box's (n, 2) image size."""
    pixels = corners / LONG_SIDE * np.maximum(sizes[:, :1], sizes[:, 1:])
    return np.clip(pixels, 0, np.tile(sizes - 1, 2)).astype(np.float32)


def _corners(stored: np.ndarray) -> np.ndarray:
    # The reference assigns these halves to an integer array, which cuts them towards zero.
    first = np.trunc(stored[:, :2] - stored[:, 2:] / 2)
    return np.hstack([first, first + stored[:, 2:]])


def _only_file(folder: Path) -> Path:
    files = graph_files(folder)
    if len(files) != 1:
        raise UserError(f"{folder} holds {' and '.join(path.name for path in files)}: give the path of one")
    return files[0]


def _read_columns(path: Path) -> Columns:
    import h5py

    columns = {}
    try:
        with h5py.File(path, "r") as file:
            for name, width in _WIDTHS.items():
                column = file.get(name)
                if not isinstance(column, h5py.Dataset) or column.dtype.kind not in "iuf" or not column.shape:
                    raise UserError(f"{path}: it has no {name!r} array of numbers, so it is not a scene-graph file")
                if len(column) > MAX_ROWS or column.size != len(column) * width:
                    raise UserError(f"{path}: {name!r} is {column.shape}; expected up to {MAX_ROWS:,} rows of {width}")
                values = column[:].reshape((-1, width) if width > 1 else -1)
                if not ((values > -(2**31)) & (values < 2**31) & (values == np.round(values))).all():
                    raise UserError(f"{path}: {name!r} holds a value that is not a 32-bit whole number")
                columns[name] = values.astype(np.int64)
    except OSError as error:
        raise UserError(f"{path}: the HDF5 file is cut off or damaged ({error})") from error
    for names in _SAME_LENGTH:
        if len({len(columns[name]) for name in names}) > 1:
            raise UserError(f"{path}: {', '.join(names)} differ in length")
    if not np.isin(columns["split"], (0, 1, 2)).all():
        raise UserError(f"{path}: 'split' holds values other than 0, 1 and 2")
    return columns


def _check_length(ids: list[ImageId], rows: int, listing: Path, path: Path) -> None:
    if len(ids) == rows:
        return
    if len(ids) > rows:
        unpaired = f"image {ids[rows]} has no row"
    else:
        unpaired = f"the rows after image {ids[-1]} have no image" if ids else "no row has an image"
    raise UserError(
        f"The rows of {path} do not line up with {listing}: there are {rows:,} rows, and {len(ids):,} images apart "
        f"from the corrupt ones, so {unpaired}. Use the image_data.json that came with this file."
    )


def _rows(columns: Columns, kind: str, target: str, images: ImageData, path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `target` in image order, and their offsets. Ranges are inclusive; any negative start means none."""
    first, last, available = columns[f"img_to_first_{kind}"], columns[f"img_to_last_{kind}"], len(columns[target])
    counts = np.where((first < 0) | (last < 0), 0, last - first + 1)
    bad = (counts < 0) | ((counts > 0) & (last >= available)) | (np.cumsum(counts) > available)
    if bad.any():
        image = bad.argmax()
        raise UserError(
            f"{path}: image {images.ids[image]}: rows {first[image]} to {last[image]} of {target!r} are reversed, "
            f"another image's, or past its {available:,} rows"
        )
    return ragged.spans(first, counts), ragged.offsets_of(counts)


def _check_orientations(corners: np.ndarray, offsets: np.ndarray, images: ImageData, listing: Path, path: Path) -> None:
    """Catch a listing of the right length in the wrong order.

    Boxes that reach the edge at 1024 on one axis and stop well short on the other show which side is the long one.
    """
    filled = np.flatnonzero(np.diff(offsets))
    reach = np.maximum.reduceat(corners[:, 2:], offsets[filled]) / LONG_SIDE
    wide = images.sizes[filled, 0] > images.sizes[filled, 1]
    tall = images.sizes[filled, 0] < images.sizes[filled, 1]
    telling = (reach.max(axis=1) > 0.98) & (reach.min(axis=1) < 0.85)
    contrary = telling & np.where(reach[:, 0] > reach[:, 1], tall, wide)
    informative = telling.sum() >= max(20, len(filled) / 4) and min(wide.mean(), tall.mean()) > 0.05
    if informative and contrary.sum() > 0.15 * telling.sum():
        raise UserError(
            f"The rows of {path} do not line up with {listing}: the boxes of {contrary.sum():,} images, first image "
            f"{images.ids[filled[contrary.argmax()]]}, lie across the listed width and height. Rows pair with images "
            "by position, so the list must keep its original order."
        )


def _read_vocabulary(path: Path) -> Vocabulary:
    """The names in the dicts file named after `path`, or else in any beside it, provided that they agree."""
    files = sorted(file for file in path.parent.glob("*dict*.json*") if not file.name.startswith("."))
    files = [file for file in files if file.name.replace("-dicts", "").startswith(f"{path.stem}.json")] or files
    if not files:
        raise UserError(f"{path.parent}: VG-SGG-dicts.json, which names the classes of {path.name}, is missing")
    found = set()
    for file in files:
        dicts = read_json(file, _Dicts)
        found.add(Vocabulary(_names(dicts.label_to_idx, file), _names(dicts.predicate_to_idx, file)))
    if len(found) > 1:
        raise UserError(f"{' and '.join(map(str, files))} name different classes: keep the one for {path.name}")
    return found.pop()


def _names(numbers: dict[str, int], file: Path) -> tuple[str, ...]:
    pairs = sorted((number, name) for name, number in numbers.items() if number != 0)
    if [number for number, _ in pairs] != list(range(1, len(pairs) + 1)):
        raise UserError(f"{file}: classes must be numbered from 1 without gaps")
    return tuple(name for _, name in pairs)
