"""Reading a board's entries."""

import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from leaderboard.board import SUPERVISIONS
from leaderboard.result import FORMAT, PAIR_TASKS, Result
from leaderboard.scene_graphs.protocol import TASKS
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode_stored, read_json_bytes

PREDICTIONS, RESULT, TRUTH = "predictions.json.gz", "result.json", "truth-"
UNDECLARED = "undeclared"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")

# The first ranks the entries.
OVT_COLUMNS = {
    "scene_accuracy": "Per-scene",
    "ordered_accuracy": "Ordered acc.",
    "ordered_recall": "Ordered recall",
    "unordered_accuracy": "Unordered acc.",
    "unordered_recall": "Unordered recall",
}
CAPTION_COLUMNS = {
    "scene_accuracy": "Per-scene",
    "change_accuracy": "Change acc.",
    **{name: name for name in ("BLEU-4", "CIDEr", "METEOR", "ROUGE-L", "SPICE")},
}
GRAPH_COLUMNS = {name: name for name in ("F@100", "R@50", "R@100", "mR@50", "mR@100", "zR@50")}

_BREAKDOWNS: dict[str, dict[str, set[str]]] = {
    "ovt": {"changes": {"scenes", *OVT_COLUMNS}, "pattern": {"scenes", *OVT_COLUMNS}},
    "captions": {"changes": {"scenes", "scene_accuracy"}},
    **{task: {"predicate": {"relations", "R@100"}} for task in map(str, TASKS)},
}
_MAX_RESULT_BYTES = 64 << 20


class _Spent(msgspec.Struct):
    device: str
    seconds: float
    processes: int = 1


class Entry(NamedTuple):
    folder: Path
    result: Result

    @property
    def path(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def method(self) -> str:
        return " ".join((self.result.method or self.folder.name).split())

    @property
    def columns(self) -> dict[str, str]:
        return headline_columns(self.result)

    @property
    def score(self) -> float:
        return self.result.metrics[next(iter(self.columns))]

    @property
    def interval(self) -> tuple[float, float]:
        return self.result.intervals[next(iter(self.columns))]

    @property
    def headline(self) -> str:
        low, high = self.interval
        return f"{next(iter(self.columns))} {self.score:.2f} (95% interval {low:.2f} to {high:.2f})"

    @property
    def supervision(self) -> str:
        declared = str((self.result.provenance or {}).get("supervision")).strip().lower()
        return declared if declared in SUPERVISIONS else UNDECLARED

    @property
    def compute(self) -> tuple[str, float | None]:
        """The training that it declares, its detector's included: in words, and in seconds if those are known."""
        provenance = self.result.provenance or {}
        own, detector = provenance.get("compute"), provenance.get("detector")
        if isinstance(own, str):
            return " ".join(own.split()), None
        try:
            spent = msgspec.convert(own, list[_Spent])
            spent += msgspec.convert(detector.get("compute", []) if isinstance(detector, dict) else [], list[_Spent])
        except msgspec.ValidationError:
            return "not given", None
        seconds = sum(own.seconds for own in spent)
        unit, size = next((own for own in (("h", 3600), ("min", 60)) if seconds >= 2 * own[1]), ("s", 1))
        devices = dict.fromkeys(f"{own.processes} x " * (own.processes > 1) + own.device for own in spent)
        return (
            f"{seconds / size:.{int(unit == 'h')}f} {unit} on {' and '.join(devices)}" if spent else "none"
        ), seconds


def headline_columns(result: Result) -> dict[str, str]:
    if result.task == "captions":
        return {name: label for name, label in CAPTION_COLUMNS.items() if name in result.metrics}
    columns = OVT_COLUMNS if result.task == "ovt" else GRAPH_COLUMNS
    return {name: label for name, label in columns.items() if name in result.metrics or not name.startswith("zR")}


def truth_file(folder: Path, result: Result) -> Path:
    """Of an entry for image pairs."""
    return folder.with_name(f"{TRUTH}{result.fingerprint}.json.gz")


def entry_folders(board: StrPath) -> list[Path]:
    """Hidden folders hold submissions that are still being filed."""
    found = sorted(own for own in Path(board).glob("[!.]*/[!.]*/") if not own.name.startswith(TRUTH))
    if not found:
        raise UserError(f"{board} has no entries. File one with `sgbench submit`, or name another --board")
    return found


def read_entry(folder: Path) -> Entry:
    if not (NAME.fullmatch(folder.name) and NAME.fullmatch(folder.parent.name)):
        raise UserError(f"{folder}: a board's folders are named with up to 80 small letters, digits, - and _")
    path = folder / RESULT
    result = decode_stored(read_json_bytes(path, _MAX_RESULT_BYTES), Result, path, FORMAT)
    sound = (
        result.task in _BREAKDOWNS
        and {*headline_columns(result), *["scene_accuracy"] * (result.task in PAIR_TASKS)} - {"METEOR"}
        <= result.metrics.keys() & result.intervals.keys()
    )
    if not sound or not all(
        result.breakdowns.get(name) and all(keys <= own.keys() for own in result.breakdowns[name].values())
        for name, keys in _BREAKDOWNS[result.task].items()
    ):
        raise UserError(f"{path} lacks figures that an entry has. File its predictions with `sgbench submit`")
    return Entry(folder, result)
