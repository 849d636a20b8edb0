"""Where data lives, and writes that leave either the whole new file or the old state."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sgbase.errors import UserError

StrPath = str | os.PathLike[str]


def data_root() -> Path:
    """The folder in which datasets are found by name."""
    return Path(os.environ.get("SGBENCH_DATA") or "data")


def check_page_name(path: StrPath) -> None:
    """A slip would otherwise put a web page in the place of a file of data."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} is to be a web page, so its name must end in .html")


@contextmanager
def atomic_writer(path: StrPath) -> Iterator[BinaryIO]:
    """Open a hidden file beside `path`, which is flushed to disk and takes `path`'s place if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomic(path: StrPath, data: bytes) -> None:
    """Write `data` to `path`, whole or not at all."""
    with atomic_writer(path) as file:
        file.write(data)
