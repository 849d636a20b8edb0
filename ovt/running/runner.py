"""Filling a dataset's folders, so that a run killed at any moment can be carried on.

A record's files reach the disk before the record does, and a `labels.jsonl` is only ever replaced whole. So every
record points at whole files, and the number of records in a folder says where to carry on.
"""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ovt.folders import LABELS, folder_name, folder_ranges, read_lines
from sgbase.errors import UserError
from sgbase.files import write_atomic
from sgbase.threads import in_chunks, threaded_map

# Makes one record from its split and index: a line of JSON, and files by their path in the dataset.
Maker = Callable[[str, int], tuple[bytes, Mapping[str, bytes]]]

_SAVE_SECONDS = 2.0


class Folder(NamedTuple):
    split: str
    indices: range

    @property
    def name(self) -> str:
        return folder_name(self.split, self.indices.start)

    def remaining(self, root: Path) -> int:
        return max(len(self.indices) - len(_whole_lines(root / self.name)), 0)


def shard_folders(counts: Mapping[str, int], shard: tuple[int, int] = (0, 1)) -> list[Folder]:
    """The folders that shard I of N owns, for splits of these sizes."""
    index, shards = shard
    if not 0 <= index < shards:
        raise UserError(f"there is no shard {index}/{shards}: in I/N, I counts from 0 and is below N")
    return [Folder(split, indices) for split, count in counts.items() for indices in folder_ranges(count)][
        index::shards
    ]


def dataset_lock(root: Path, name: str) -> FileLock:
    """A lock that ends with its process, however that ends."""
    return FileLock(root / ".locks" / name.replace("/", "-"))


def check_disk_space(root: Path, needed: int) -> None:
    existing = next(folder for folder in (root.resolve(), *root.resolve().parents) if folder.exists())
    if (free := shutil.disk_usage(existing).free) < needed:
        raise UserError(
            f"this run needs about {needed / 1e9:,.2f} GB, and {existing} has {free / 1e9:,.2f} GB free. "
            "Make room, choose another --out, or ask for fewer --pairs"
        )


def fill_folders(
    root: Path, folders: list[Folder], make: Maker, *, workers: int, batch: int, advance: Callable[[int], None]
) -> None:
    """Make the records that `folders` lack, `batch` at a time in each of `workers` threads."""

    def jobs() -> Iterator[tuple[_OpenFolder, range]]:
        for folder in folders:
            opened = cleanup.enter_context(closing(_OpenFolder(root, folder)))
            missing = folder.indices[len(opened.lines) :]
            yield from ((opened, own) for own in in_chunks(missing, batch))

    def work(job: tuple[_OpenFolder, range]) -> tuple[_OpenFolder, list[bytes]]:
        opened, indices = job
        lines = []
        for index in indices:
            line, files = make(opened.folder.split, index)
            for path, data in files.items():
                write_atomic(root / path, data)
            lines.append(line)
        return opened, lines

    with ExitStack() as cleanup, closing(threaded_map(work, jobs(), workers)) as results:
        for opened, lines in results:
            opened.extend(lines)
            advance(len(lines))


class _OpenFolder:
    """A folder that this run has locked."""

    def __init__(self, root: Path, folder: Folder) -> None:
        self.folder = folder
        self._path = root / folder.name
        self._lock = dataset_lock(root, folder.name)
        try:
            self._lock.acquire(timeout=2)
        except Timeout as error:
            raise UserError(f"another run is writing {self._path}. Wait for it, or give each run a --shard") from error
        for leftover in self._path.glob(".*.partial"):
            leftover.unlink(missing_ok=True)
        self.lines = _whole_lines(self._path)
        self._saved = len(self.lines)
        self._saved_at = time.monotonic()

    def extend(self, lines: list[bytes]) -> None:
        self.lines += lines
        finished = len(self.lines) == len(self.folder.indices)
        if finished or time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._save()
        if finished:
            self.close()

    def close(self) -> None:
        # Records are left unsaved only while another error is on its way up, and that one names the cause.
        with suppress(OSError):
            self._save()
        self.lines = []
        self._lock.release()

    def _save(self) -> None:
        if len(self.lines) > self._saved:
            write_atomic(self._path / LABELS, b"\n".join(self.lines) + b"\n")
            self._saved, self._saved_at = len(self.lines), time.monotonic()


def _whole_lines(folder: Path) -> list[bytes]:
    """A folder's records, less a last one that an interrupted copy has cut short."""
    lines = read_lines(folder)
    return lines[:-1] if lines and lines[-1].count(b"{") != lines[-1].count(b"}") else lines
