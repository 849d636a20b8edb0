"""The folder that an export becomes: built under a hidden name, and renamed when it is whole."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from filelock import FileLock, Timeout

import sgbase
from ovt.dataset import Split
from ovt.exports.source import Advance
from ovt.manifest import EXPORT_SUMMARY, Manifest
from ovt.presets import preset_name
from ovt.recipe import Recipe
from ovt.running.runner import check_disk_space
from sgbase.console import progress_bar
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import read_json, write_json


class Part(msgspec.Struct, frozen=True):
    """What was read of one split."""

    pairs: int
    fingerprint: str


class Summary(msgspec.Struct, kw_only=True):
    """An export's `export.json`."""

    export: str  # parquet, coco or prompts
    format: int  # raised whenever the same dataset would give another export
    version: str = sgbase.__version__
    source: Manifest[Recipe]
    splits: dict[str, Part]
    counts: dict[str, Any] = {}  # particular to the kind of export
    files: int = 0  # the other files in the folder, and their total size
    bytes: int = 0

    def origin(self) -> str:
        """Markdown that says what the data is, and is not."""
        engine = self.source.engine
        rows = [
            f"| {name} | {part.pairs:,} | `{part.fingerprint}` | {preset_name(part.fingerprint) or 'none'} |"
            for name, part in self.splits.items()
        ]
        return "\n".join(
            [
                "**This is regenerated data, and not the OVT paper's.** Its authors released no data, so ovt-sgbench "
                "makes scenes from their description. Scores on it are not comparable with the paper's.",
                "",
                "The images are {}x{}, ".format(*self.source.size)
                + f"drawn by the {engine and engine.name} engine. `{EXPORT_SUMMARY}` holds the whole recipe.",
                "",
                "| Split | Pairs | Fingerprint | Preset |",
                "|---|---|---|---|",
                *rows,
            ]
        )


class Draft(NamedTuple):
    """An export in the making. Write into `folder`, and add to `summary.counts`."""

    folder: Path
    summary: Summary
    advance: Advance
    out: Path


@contextmanager
def drafting(
    kind: str, version: int, splits: Mapping[str, Split], out: StrPath | None, *, size: int, quiet: bool
) -> Iterator[Draft]:
    """Check the destination and the labels, and publish the draft if the block succeeds. `size` is in bytes.

    `out` defaults to `<dataset>-<kind>`. It may be new, empty, or an earlier export that nobody has touched.
    """
    first = next(iter(splits.values()))
    root = first.root.resolve()
    target = root.with_name(f"{root.name}-{kind}") if out is None else Path(out).resolve()
    _check_destination(target, root, kind)
    # Reading every answer also finds an unfinished folder before anything is written.
    parts = {name: Part(len(split), split.fingerprint()) for name, split in splits.items()}
    summary = Summary(export=kind, format=version, source=first.manifest, splits=parts)
    with ExitStack() as cleanup:
        workshop = cleanup.enter_context(_workshop(target))
        check_disk_space(workshop, size)
        folder = workshop / "new"
        folder.mkdir()
        total = sum(map(len, splits.values()))
        advance = (lambda _: None) if quiet else cleanup.enter_context(progress_bar("Pairs", total))
        yield Draft(folder, summary, advance, target)
        summary.files, summary.bytes, _ = _contents(folder)
        write_json(folder / EXPORT_SUMMARY, summary, indent=2)
        _check_destination(target, root, kind)
        if target.exists():
            target.rename(workshop / "old")
        folder.rename(target)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files that share a subfolder, by their path under `folder`."""
    (folder / next(iter(files))).parent.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (folder / path).write_bytes(data)


@contextmanager
def _workshop(target: Path) -> Iterator[Path]:
    """A locked, hidden folder beside `target`. Its name is fixed, so that a run clears what a killed one left."""
    workshop = target.with_name(f".{target.name}.partial-export")
    workshop.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workshop / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"another export is writing {target}. Wait for it, or choose another --out") from error
    try:
        for leftover in ("new", "old"):
            shutil.rmtree(workshop / leftover, ignore_errors=True)
        yield workshop
    finally:
        shutil.rmtree(workshop, ignore_errors=True)
        lock.release()


def _check_destination(target: Path, root: Path, kind: str) -> None:
    if target.is_relative_to(root):
        raise UserError(f"{target} is the dataset's folder, or lies in it. Choose another --out")
    if target.is_mount() or Path.cwd().is_relative_to(target):
        raise UserError(f"an export takes its folder's place, and {target} is in use. Name a new folder in it as --out")
    if target.exists() and any(target.iterdir()) and not _is_untouched_export(target, kind):
        raise UserError(
            f"{target} holds files that are not an untouched {kind} export. Choose another --out, or remove the folder"
        )


def _is_untouched_export(folder: Path, kind: str) -> bool:
    try:
        summary = read_json(folder / EXPORT_SUMMARY, Summary)
    except (OSError, UserError):
        return False
    files, size, newest = _contents(folder)
    unedited = newest <= (folder / EXPORT_SUMMARY).stat().st_mtime_ns
    return unedited and (summary.export, summary.files, summary.bytes) == (kind, files, size)


def _contents(folder: Path) -> tuple[int, int, int]:
    """The number of files and links besides the summary, their total size, and the latest time of change."""
    files = size = newest = 0
    waiting: list[StrPath] = [folder]
    summary = str(folder / EXPORT_SUMMARY)
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif entry.path != summary:
                    status = entry.stat(follow_symlinks=False)
                    files, size, newest = files + 1, size + status.st_size, max(newest, status.st_mtime_ns)
    return files, size, newest
