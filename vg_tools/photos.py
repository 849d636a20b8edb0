"""Finding photos, and holding listed sizes against them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sgbase.parallel import forked_map
from sgbase.threads import in_chunks
from vg_tools.graphs import SceneGraphs

_FOLDERS = ("images", "VG_100K", "VG_100K_2", "sg_train_images", "sg_test_images")
_PARENTS = (".", "images", "sg_dataset")
_PHOTOS_PER_JOB = 500


def photo_folders(source: Path) -> tuple[Path, ...]:
    """The folders in `source` where the official archives and the common code bases put photos."""
    places = (source / parent / name for parent in _PARENTS for name in _FOLDERS)
    return tuple(place.resolve() for place in places if place.is_dir())


def find_photo(folders: Sequence[Path], file: str) -> Path | None:
    """The first of `folders` to hold `file`, joined with it."""
    return next((path for folder in folders if (path := folder / file).is_file()), None)


def photo_sizes(folders: Sequence[Path], files: Sequence[str]) -> np.ndarray:
    """(files, 2) width and height as stored, before any EXIF rotation; zeros for a missing or unreadable photo."""
    if not folders or not files:
        return np.zeros((len(files), 2), np.int32)
    from PIL import Image

    def size(file: str) -> tuple[int, int]:
        if (path := find_photo(folders, file)) is None:
            return 0, 0
        try:
            with Image.open(path) as photo:
                return photo.size
        except (OSError, Image.DecompressionBombError):
            return 0, 0

    jobs = in_chunks(range(len(files)), _PHOTOS_PER_JOB)
    return np.concatenate(list(forked_map(lambda job: np.array([size(files[i]) for i in job], np.int32), jobs)))


def size_disagreement(folders: Sequence[Path], split: str, graphs: SceneGraphs) -> str | None:
    """A sentence on the photos whose size is not the listed one, if there are any."""
    found = photo_sizes(folders, graphs.files)
    wrong = np.flatnonzero(found.all(axis=1) & graphs.sizes.all(axis=1) & (found != graphs.sizes).any(axis=1))
    if not len(wrong):
        return None
    (width, height), (listed_width, listed_height) = found[wrong[0]], graphs.sizes[wrong[0]]
    return (
        f"The listed size differs from the photo's for {len(wrong):,} of the {split} images: image "
        f"{graphs.ids[wrong[0]]} is {width}x{height}, and is listed as {listed_width}x{listed_height}. "
        "`vg-tools prepare --fix-sizes` takes the photos' sizes."
    )
