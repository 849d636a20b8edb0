"""PNG files of uint8 arrays: (height, width, 3) pictures and (height, width) masks."""

import struct
import zlib
from pathlib import Path

import numpy as np

from sgbase.pictures import opened

_UP = 2  # the filter that stores each row's difference from the one above


def read_png(path: Path) -> np.ndarray:
    with opened(path, ["PNG"]) as image:
        return np.array(image)


def png_size(path: Path) -> tuple[int, int]:
    """The width and height of a file whose checksums all hold."""
    with opened(path, ["PNG"]) as image:
        image.verify()
        return image.size


def encode_png(pixels: np.ndarray) -> bytes:
    """One fixed filter and ISA-L give files nearly as small as Pillow's default, in a twentieth of the time."""
    from isal import isal_zlib

    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    filtered = np.full((height, rows.shape[1] + 1), _UP, np.uint8)
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = struct.pack(">2I5B", width, height, 8, 2 if pixels.ndim == 3 else 0, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 2), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
