"""What the readers share: their options, their result, and finding their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from sgbase.errors import UserError
from sgbase.jsonio import read_json
from vg_tools.dataset import VAL_SIZE
from vg_tools.graphs import ImageId, SceneGraphs
from vg_tools.photos import photo_sizes
from vg_tools.vocabulary import Vocabulary

CORRUPT_IMAGES = frozenset({1592, 1722, 4616, 4617})

Int32 = Annotated[int, msgspec.Meta(gt=-(2**31), lt=2**31)]
Side = Annotated[int, msgspec.Meta(gt=0, le=1_000_000)]


@dataclass(frozen=True)
class Options:
    """How to read a source. The defaults give the standard splits and vocabulary."""

    photo_folders: tuple[Path, ...] = ()  # by default, the usual folders in the source
    fix_sizes: bool = False  # take each image's size from its photo, where there is one
    val_size: int = VAL_SIZE  # HDF5 and raw: how many train images become val
    objects: int | None = None  # raw: keep this many of the most frequent names, in place of VG150's
    predicates: int | None = None

    def settled(self, files: Sequence[str], listed: Sequence[tuple[int, int]]) -> np.ndarray:
        """(images, 2) sizes: the listed ones, or the photos' if `fix_sizes` asks for them."""
        sizes = np.array(listed, np.int32).reshape(-1, 2)
        if not self.fix_sizes:
            return sizes
        found = photo_sizes(self.photo_folders, files)
        return np.where(found > 0, found, sizes)


class Reading(NamedTuple):
    """A source's contents, not yet checked. Splits still hold their images without relations."""

    vocabulary: Vocabulary
    splits: dict[str, SceneGraphs]
    notes: tuple[str, ...] = ()


class ImageData(NamedTuple):
    """Visual Genome's `image_data.json`, in file order."""

    ids: list[ImageId]
    files: list[str]
    sizes: np.ndarray

    def without_corrupt(self) -> "ImageData":
        """All but the four images whose photos are broken, which every VG150 file leaves out."""
        kept = [position for position, number in enumerate(self.ids) if number not in CORRUPT_IMAGES]
        return ImageData([self.ids[i] for i in kept], [self.files[i] for i in kept], self.sizes[kept])


class _ImageEntry(msgspec.Struct, gc=False):
    width: Side
    height: Side
    image_id: Int32 | None = None
    id: Int32 | None = None  # the key in release 1.0


def read_image_data(path: Path, options: Options) -> ImageData:
    """Read ids and sizes from `image_data.json`."""
    entries = read_json(path, list[_ImageEntry])
    ids: list[ImageId] = []
    for position, entry in enumerate(entries):
        if (number := entry.id if entry.image_id is None else entry.image_id) is None:
            raise UserError(f"{path}: entry {position} has no image_id")
        ids.append(number)
    files = [f"{number}.jpg" for number in ids]
    return ImageData(ids, files, options.settled(files, [(entry.width, entry.height) for entry in entries]))


def json_file(folder: Path, name: str) -> Path | None:
    """`folder / name`, or its gzipped copy, if either exists."""
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def needed_file(folder: Path, name: str) -> Path:
    """As `json_file`, for a file that the layout cannot do without."""
    if (path := json_file(folder, name)) is None:
        raise UserError(f"{folder}: {name} is missing")
    return path
