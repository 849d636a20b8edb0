"""Pictures as models take them: uint8, (height, width, 3), in their dataset's `FRAME`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from ovt.dataset import AnySplit
from ovt.folders import MOMENTS, image_name
from ovt.scene import Size
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.pictures import in_rgb, opened
from sgbase.threads import threaded_map

HALVED = "halved pixels 1"  # a cache key

_MAX_THREADS = 16


def read_image(path: StrPath, frame: Size) -> np.ndarray:
    """A picture of another size is scaled, and cut about its centre, which undoes `ovt render --size`."""
    with opened(path) as file:
        ImageOps.exif_transpose(file, in_place=True)
        image = in_rgb(file)
        return np.asarray(image if image.size == frame else ImageOps.fit(image, frame, Image.Resampling.LANCZOS))


def check_has_images(split: AnySplit) -> None:
    if split.manifest.engine is None:
        raise UserError(f"{split.root} has labels and no images. Render it without --labels-only, into another folder")


def image_paths(split: AnySplit, index: int) -> list[Path]:
    """A pair's two files, found without its labels."""
    return [split.root / image_name(split.name, index, moment) for moment in MOMENTS]


def read_pairs(split: AnySplit, indices: Sequence[int]) -> torch.Tensor:
    """(pairs, 2, height, width, 3)"""
    frame = split.RECIPE.FRAME
    images = np.empty((len(indices), 2, frame[1], frame[0], 3), np.uint8)
    threads = min(torch.get_num_threads(), _MAX_THREADS)

    def read_share(first: int) -> None:
        for row in range(first, len(indices), threads):
            images[row, 0], images[row, 1] = (read_image(path, frame) for path in image_paths(split, indices[row]))

    list(threaded_map(read_share, range(threads), threads))
    return torch.from_numpy(images)


def halved(images: torch.Tensor) -> torch.Tensor:
    """Pairs of half the size."""
    halves = np.array([Image.fromarray(own).reduce(2) for own in images.flatten(0, 1).numpy()])
    return torch.from_numpy(halves).unflatten(0, (-1, 2))
