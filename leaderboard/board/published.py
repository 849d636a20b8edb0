"""The two papers' tables. They are cited, never recomputed, and never ranked with a board's entries."""

from pathlib import Path

import msgspec

from leaderboard.board.tables import Rows
from sgbase.jsonio import read_json


class Published(msgspec.Struct):
    name: str
    title: str
    source: str
    header: list[str]  # "Method", "Kind", and then the metrics
    figures: list[list[str | float | None]]

    @property
    def about(self) -> str:
        return f"As published, and not recomputed: {self.source}"

    def rows(self) -> Rows:
        return self.header, list(self.figures)

    def all_rows(self) -> Rows:
        return [*self.header, "source"], [[*row, self.about] for row in self.figures]


def published_tables() -> list[Published]:
    return read_json(Path(__file__).with_suffix(".json"), list[Published])
