"""Where a dataset keeps its records: `<split>/<folder>/labels.jsonl`, one a line, in index order."""

from pathlib import Path

from sgbase.files import data_root
from sgbase.jsonio import read_json_bytes
from sgbase.threads import in_chunks

FOLDER_SIZE = 1000
LABELS = "labels.jsonl"
MOMENTS = ("before", "after")
_MAX_LABEL_BYTES = 256 << 20


def default_root(dataset: str = "ovt") -> Path:
    return data_root() / dataset


def folder_name(split: str, index: int) -> str:
    """The folder that holds a record, relative to the dataset's."""
    return f"{split}/{index // FOLDER_SIZE:04d}"


def image_name(split: str, index: int, kind: str) -> str:
    """A file of a pair, relative to the dataset's folder. `kind` is a moment, or one with `_mask` after it."""
    return f"{folder_name(split, index)}/{index:06d}_{kind}.png"


def folder_ranges(count: int) -> list[range]:
    """The indices in each folder of a split of `count` records."""
    return in_chunks(range(count), FOLDER_SIZE)


def read_lines(folder: Path) -> list[bytes]:
    """The records that a folder holds so far."""
    if not (folder / LABELS).exists():
        return []
    return [line for line in read_json_bytes(folder / LABELS, _MAX_LABEL_BYTES).splitlines() if line.strip()]
