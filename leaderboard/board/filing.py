"""Putting a submission on a board."""

import hashlib
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from leaderboard.board import SUPERVISIONS
from leaderboard.board.entries import NAME, PREDICTIONS, RESULT, TRUTH, Entry, read_entry, truth_file
from leaderboard.captions.scoring import ScoredCaptions
from leaderboard.captions.submission import encode_captions
from leaderboard.evaluation import Data, score_file
from leaderboard.ovt.scoring import ScoredScenes
from leaderboard.result import OVT, PAIR_TASKS, Result
from leaderboard.scene_graphs.scoring import ScoredGraphs, convert
from leaderboard.scene_graphs.settings import Settings
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, read_json_bytes, write_json
from vg_tools import Dataset
from vg_tools.prepared import write_prepared

MAX_METHOD = 200  # characters


def submit(
    path: StrPath,
    data: Data = None,
    board: StrPath = "board",
    *,
    first: int | None = None,
    settings: Settings | None = None,
    method: str | None = None,
    name: str | None = None,
    supervision: str | None = None,
    tokenizer: str | None = None,
) -> Entry:
    """Score a prediction file as `evaluate` does, and file it as `board/<benchmark>/<name>`.

    `method` and `supervision` replace the file's own. The same file again changes nothing, and another under the
    same name is refused.
    """
    settings = settings or Settings()
    if settings.zero_shot:
        raise UserError("a board takes its zero-shot triplets from the train split, so that anyone can check them")
    if supervision not in (None, *SUPERVISIONS):
        raise UserError(f"unknown supervision {supervision!r}: choose one of {', '.join(SUPERVISIONS)}")
    if Path(path).exists() and not Path(path).is_file():
        raise UserError(f"{path} is not a plain file, and a board keeps a copy of the predictions")
    scored = score_file(path, data, first, settings, tokenizer)
    result = scored.result
    if isinstance(scored, ScoredCaptions) and not scored.truth.recipe:
        raise UserError("a board takes captions for a dataset that `ovt render` made, and not for a file of references")
    result.method = (method or result.method or "").strip()
    if not 0 < len(result.method) <= MAX_METHOD:
        raise UserError(f"{path} needs a `method` of 1 to {MAX_METHOD} characters. Name it with --method")
    if supervision:
        result.provenance = {**(result.provenance or {}), "supervision": supervision}
    folder = Path(board, _benchmark(result), _entry_name(result, name))
    with _staged(folder) as draft:
        stored = draft / PREDICTIONS
        if isinstance(scored, ScoredGraphs):
            dataset = scored.request.dataset(scored.source.header)
            if scored.source.form == "submission":
                _store(path, stored, result)
            else:
                convert(path, converted := draft / "converted.json", dataset, settings=settings)
                _store(converted, stored, result)
                converted.unlink()
                scored = score_file(stored, dataset, first, Settings(detection_map=settings.detection_map))
            if result.pictures:
                _keep_dataset(dataset, folder.parent)
        elif isinstance(scored, ScoredScenes):
            header = scored.submission.header
            header.method, header.provenance, header.pictures = result.method, result.provenance, result.pictures
            _store(path, stored, result)
            scored = ScoredScenes(scored.submission, scored.truth)
        elif isinstance(scored, ScoredCaptions):
            write_json(stored, encode_captions(scored.captions) | _declared(result))
            result.protocol["first"] = None  # the board's truth has these scenes alone
        if isinstance(scored, ScoredScenes | ScoredCaptions) and not (truth := truth_file(folder, result)).exists():
            write_json(truth, scored.truth)
        scored.with_intervals().save(draft / RESULT)
        if not _take_place(draft, folder) and read_json_bytes(folder / PREDICTIONS) != read_json_bytes(stored):
            raise UserError(f"{folder} holds other predictions. Choose another --name, or remove that folder first")
    return read_entry(folder)


def _store(source: StrPath, path: Path, result: Result) -> None:
    """Copy a submission, with all that the result says of it written into its header."""
    fields: dict[str, Any] = decode(read_json_bytes(source), dict[str, msgspec.Raw], source)
    write_json(path, fields | _declared(result))


def _declared(result: Result) -> dict[str, Any]:
    return {"method": result.method, "pictures": result.pictures, "provenance": result.provenance}


def _keep_dataset(dataset: Dataset, benchmark: Path) -> None:
    key = hashlib.sha256(repr([(name, dataset.fingerprint(name)) for name in dataset.splits]).encode()).hexdigest()[:16]
    with _staged(folder := benchmark / f"{TRUTH}{key}") as draft:
        write_prepared(replace(dataset, photo_folders=()), draft)
        _take_place(draft, folder)


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    draft = folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.partial")
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _take_place(draft: Path, folder: Path) -> bool:
    """Renaming never replaces a folder with files in it, so of two commands at once, one succeeds."""
    try:
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        return False
    return True


def _benchmark(result: Result) -> str:
    if result.task in PAIR_TASKS:
        return _slug(f"{'ovt' if result.task == OVT else 'multi-change'} {result.data['preset'] or result.fingerprint}")
    return _slug(result.data["name"])


def _entry_name(result: Result, wanted: str | None) -> str:
    name = wanted or _slug(str(result.method)) + f"-{result.task}" * (result.task not in PAIR_TASKS)
    if not NAME.fullmatch(name) or name.startswith(TRUTH):
        raise UserError(f"--name takes up to 80 small letters, digits, - and _, and no {TRUTH} in front, not {name!r}")
    return name


def _slug(text: str) -> str:
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower())
    return "-".join(words)[:64].rstrip("-") or hashlib.sha256(text.encode()).hexdigest()[:8]
