"""The pixel filter that every engine's pictures pass through.

Engines average over square pixels, and this filter then shares each pixel with its neighbours. At few samples that
has less noise than Cycles' own filters, which use each sample in one pixel only.
"""

import numpy as np

from ovt.rays.compiling import kernel

# Of 256, to each side. With the square pixel, that is a standard deviation of 0.46 pixels, as in CLEVR's images.
_SHARE = 16


@kernel
def soften(image: np.ndarray) -> np.ndarray:
    """Filter a uint8 image of shape (height, width, 3)."""
    height, length = image.shape[0], image.shape[1] * 3
    rows = image.reshape(height, length)
    result = np.empty_like(rows)
    column = np.empty(length + 6, np.uint16)
    inner, right = column[3:], column[6:]
    side, middle = _SHARE, 256 - 2 * _SHARE
    for y in range(height):
        above, row, below, out = rows[max(y - 1, 0)], rows[y], rows[min(y + 1, height - 1)], result[y]
        for x in range(length):
            inner[x] = side * above[x] + middle * row[x] + side * below[x]
        for channel in range(3):
            column[channel], column[length + 3 + channel] = column[3 + channel], column[length + channel]
        for x in range(length):
            out[x] = np.uint32(side * column[x] + middle * inner[x] + side * right[x] + 32768) >> 16
    return result.reshape(image.shape)
