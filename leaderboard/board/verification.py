"""Scoring a board's entries again."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

import vg_tools
from leaderboard.board.entries import PREDICTIONS, TRUTH, Entry, entry_folders, read_entry, truth_file
from leaderboard.captions import scoring as captions
from leaderboard.captions.programs import Unavailable
from leaderboard.captions.submission import read_captions
from leaderboard.evaluation import score_file
from leaderboard.ovt.scoring import TRUTH_FORMAT, ScoredScenes, Truth
from leaderboard.ovt.submission import read_submission
from leaderboard.result import CAPTIONS, OVT, Result
from leaderboard.scene_graphs.settings import Settings
from sgbase.errors import UserError
from sgbase.files import StrPath, data_root
from sgbase.jsonio import decode_stored, read_json_bytes

_TOLERANCE = 1e-9  # points. Machines add in different orders


class Verdict(NamedTuple):
    folder: Path
    state: Literal["verified", "unchecked", "failed"]
    reason: str = ""


def verify(board: StrPath = "board", data: Sequence[StrPath] = ()) -> Iterator[Verdict]:
    """A verdict on each entry. Truth that the board lacks is sought in `data`, then by name under `$SGBENCH_DATA`."""
    load = cache(lambda path: vg_tools.load(path, check_photos=()))
    given = [load(Path(own)) for own in data]
    for folder in entry_folders(board):
        try:
            entry = read_entry(folder)
            if entry.result.task == CAPTIONS:
                yield _judge_captions(entry)
                continue
            if entry.result.task == OVT:
                found = [_rescore_scenes(entry)]
            else:
                usual = data_root() / Path(str(entry.result.data.get("name"))).name
                kept = sorted(folder.parent.glob(f"{TRUTH}*/")) or [usual] * (usual.is_dir() and usual != data_root())
                found = list(_rescore_graphs(entry, [*given, *map(load, kept)]))
            yield _judge(entry, found)
        except (UserError, OSError) as error:
            yield Verdict(folder, "failed", str(error))


def _judge(entry: Entry, found: list[Result]) -> Verdict:
    recorded = entry.result
    if not found:
        if recorded.pictures or not (entry.folder / PREDICTIONS).is_file():
            raise UserError(f"the board lacks its {PREDICTIONS}, or truth with the fingerprint {recorded.fingerprint}")
        reason = (
            f"it needs {recorded.data.get('name')}, with the fingerprint {recorded.fingerprint}. Name it with --data"
        )
        return Verdict(entry.folder, "unchecked", reason)
    fewest = min((list(_differences("", _claims(recorded), _claims(own))) for own in found), key=len)
    if fewest:
        raise UserError(fewest[0] + f", and {len(fewest) - 1:,} more differ" * (len(fewest) > 1))
    return Verdict(entry.folder, "verified")


def _judge_captions(entry: Entry) -> Verdict:
    """By the metrics that it records. One that this machine cannot compute leaves it unchecked."""
    recorded, stored, path = entry.result, entry.folder / PREDICTIONS, truth_file(entry.folder, entry.result)
    truth = decode_stored(read_json_bytes(path), captions.Truth, path, captions.TRUTH_FORMAT)
    if not truth.references or not all(truth.references.values()):
        raise UserError(f"{path} has no scenes, or one with no captions")
    texts, tokenizer = read_captions(read_json_bytes(stored), stored), str(recorded.protocol.get("tokenizer"))
    try:
        scored = captions.ScoredCaptions(texts, truth, tokenizer, wanted=recorded.metrics)
    except Unavailable as error:
        return Verdict(entry.folder, "unchecked", str(error))
    for name in [*recorded.metrics]:
        if ("BLEU-4" if name.startswith("BLEU") else name) in scored.left_out:
            del recorded.metrics[name]
            recorded.intervals.pop(name, None)
    verdict = _judge(entry, [scored.with_intervals()])
    reasons = "; ".join(f"{name} is not checked: {why}" for name, why in scored.left_out.items())
    return Verdict(entry.folder, "unchecked", reasons) if reasons else verdict


def _rescore_scenes(entry: Entry) -> Result:
    stored, path = entry.folder / PREDICTIONS, truth_file(entry.folder, entry.result)
    truth = decode_stored(read_json_bytes(path), Truth, path, TRUTH_FORMAT)
    if fault := next(filter(None, (own.fault() for own in truth.answers)), None if truth.answers else "no scenes"):
        raise UserError(f"{path}: {fault}")
    return ScoredScenes(read_submission(read_json_bytes(stored), stored), truth).with_intervals()


def _rescore_graphs(entry: Entry, datasets: list[vg_tools.Dataset]) -> Iterator[Result]:
    """With each dataset that has the entry's images."""
    recorded = entry.result
    if not isinstance(first := recorded.protocol.get("first"), int | None):
        raise UserError(f"protocol.first is {first!r}, and not a number")
    for dataset in datasets:
        graphs = dataset.splits.get(recorded.split)
        if graphs and graphs.take(range(len(graphs))[:first]).fingerprint(dataset.vocabulary) == recorded.fingerprint:
            settings = Settings(detection_map="mAP50" in recorded.metrics)
            yield score_file(entry.folder / PREDICTIONS, dataset, first, settings).with_intervals()


def _claims(result: Result) -> dict[str, Any]:
    """All but the release, the wording of its notes, and what the data's folder was called."""
    claims = msgspec.json.decode(msgspec.json.encode(result))
    del claims["version"], claims["notes"]
    claims["data"].pop("name", None)
    return claims


def _differences(place: str, recorded: Any, found: Any) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key in recorded | found:
            yield from _differences(f"{place}.{key}".lstrip("."), recorded.get(key), found.get(key))
    elif isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        for at, pair in enumerate(zip(recorded, found, strict=True)):
            yield from _differences(f"{place}[{at}]", *pair)
    elif isinstance(recorded, float) and isinstance(found, float):
        if not math.isclose(recorded, found, rel_tol=0, abs_tol=_TOLERANCE):
            yield f"{place} is recorded as {recorded}, and comes to {found}"
    elif recorded != found:
        yield f"{place} is recorded as {recorded!r:.80}, and comes to {found!r:.80}"
