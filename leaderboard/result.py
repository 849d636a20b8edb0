"""The one result type, which `sgbench evaluate --json` writes."""

from typing import Any

import msgspec

import sgbase
from ovt.manifest import Pictures
from sgbase.files import StrPath
from sgbase.jsonio import check_depth, write_json

FORMAT = 1
OVT, CAPTIONS = PAIR_TASKS = ("ovt", "captions")  # the other tasks are of scene graphs


class Result(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = sgbase.__version__
    task: str
    split: str
    method: str | None
    fingerprint: str  # of the items that were scored
    data: dict[str, Any]  # what the items are
    pictures: Pictures | None = None  # that the model saw, if they were generated
    protocol: dict[str, Any]  # the choices that the numbers depend on
    provenance: dict[str, Any] | None = None
    counts: dict[str, int]  # items scored, missing and so on
    metrics: dict[str, float]  # percentages
    intervals: dict[str, tuple[float, float]] = {}  # 95%, of the main metrics, if they were asked for
    breakdowns: dict[str, dict[str, dict[str, float]]]  # grouping, then group, then metric
    notes: list[str]  # what a reader of the numbers must know

    def __post_init__(self) -> None:
        for name in ("data", "protocol", "provenance"):
            check_depth(f"`{name}`", getattr(self, name))

    def save(self, path: StrPath) -> None:
        write_json(path, self, indent=2)
