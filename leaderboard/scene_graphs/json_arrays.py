"""From one image's JSON to arrays. This is where scoring a file spends most of its time."""

from collections.abc import Sequence

import msgspec
import numpy as np

from sgbase.errors import UserError
from sgbase.jsonio import decode
from vg_tools.graphs import image_id

Row = tuple[float, float, float, float]

_pack = msgspec.msgpack.Encoder().encode
_FLOAT_BYTES = 9  # in MessagePack: a tag, then a big-endian float64


class Named(msgspec.Struct, gc=False):
    """An entry in a file's list of images."""

    id: int | float | str


def decode_image[Entry: Named](raw: msgspec.Raw, kind: type[Entry], place: int) -> Entry:
    """Decode one entry. An error names its image or, if the id itself is at fault, its `place` in the list."""
    try:
        return decode(raw, kind, "bad field")
    except UserError as error:
        raise UserError(f"image {image_id(decode(raw, Named, f'images[{place}]').id)}: {error}") from error


def values_of(floats: Sequence[float]) -> np.ndarray:
    """A list that holds only Python floats, as an (n,) array.

    MessagePack gives every float the same width, so numpy can view the packed list in place. For rows, that is five
    times as fast as any of numpy's own ways to read Python objects.
    """
    packed = _pack(floats)
    start = len(packed) - len(floats) * _FLOAT_BYTES
    return np.ndarray(len(floats), ">f8", packed, start + bool(floats), (_FLOAT_BYTES,))


def rows_of(rows: Sequence[tuple[float, ...]], width: int) -> np.ndarray:
    """Tuples of `width` Python floats, as an (n, width) array. `width` is under 16, so a row's tag is one byte."""
    packed, stride = _pack(rows), 1 + width * _FLOAT_BYTES
    start = len(packed) - len(rows) * stride
    return np.ndarray((len(rows), width), ">f8", packed, start + 2 * bool(rows), (stride, _FLOAT_BYTES))
