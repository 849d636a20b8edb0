"""Opening picture files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from PIL import Image

from sgbase.errors import UserError
from sgbase.files import StrPath

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF")


@contextmanager
def opened(path: StrPath, formats: Sequence[str] = _FORMATS) -> Iterator[Image.Image]:
    """A failure to open or decode the picture, within the block too, is a `UserError` that names it."""
    try:
        with Image.open(path, formats=list(formats)) as file:
            yield file
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or f'not a whole picture ({error})'}") from error


def in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # which Pillow would clip at 255
        image = image.convert("I").point(lambda level: level / 257)
    return image if image.mode == "RGB" else image.convert("RGB")
