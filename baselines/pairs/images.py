"""Pictures as models take them: uint8, (240, 320, 3)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from ovt.dataset import Split
from ovt.folders import MOMENTS, image_name
from ovt.running.threads import threaded_map
from ovt.scene import FRAME
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.pictures import in_rgb, opened

_MAX_THREADS = 16


def read_image(path: StrPath) -> np.ndarray:
    """A picture of another size is scaled, and cut about its centre, which undoes `ovt render --size`."""
    with opened(path) as file:
        ImageOps.exif_transpose(file, in_place=True)
        image = in_rgb(file)
        return np.asarray(image if image.size == FRAME else ImageOps.fit(image, FRAME, Image.Resampling.LANCZOS))


def check_has_images(split: Split) -> None:
    if split.manifest.engine is None:
        raise UserError(f"{split.root} has labels and no images. Render it without --labels-only, into another folder")


def image_paths(split: Split, index: int) -> list[Path]:
    """A pair's two files, found without its labels."""
    return [split.root / image_name(split.name, index, moment) for moment in MOMENTS]


def read_pairs(split: Split, indices: Sequence[int]) -> torch.Tensor:
    """(pairs, 2, 240, 320, 3)"""
    images = np.empty((len(indices), 2, FRAME[1], FRAME[0], 3), np.uint8)
    threads = min(torch.get_num_threads(), _MAX_THREADS)

    def read_share(first: int) -> None:
        for row in range(first, len(indices), threads):
            images[row, 0], images[row, 1] = map(read_image, image_paths(split, indices[row]))

    list(threaded_map(read_share, range(threads), threads))
    return torch.from_numpy(images)
