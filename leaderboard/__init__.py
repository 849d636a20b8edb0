"""Scoring submissions. Names are imported on first use, so that the command starts fast."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from leaderboard.board.filing import submit as submit
    from leaderboard.board.formats import write_latex as write_latex
    from leaderboard.board.tables import board_tables as board_tables
    from leaderboard.board.verification import verify as verify
    from leaderboard.evaluation import compare as compare
    from leaderboard.evaluation import evaluate as evaluate
    from leaderboard.pages.site import build_site as build_site
    from leaderboard.result import Result as Result

__all__, __getattr__ = lazy_exports(
    __name__,
    {
        "board.filing": ["submit"],
        "board.formats": ["write_latex"],
        "board.tables": ["board_tables"],
        "board.verification": ["verify"],
        "evaluation": ["compare", "evaluate"],
        "pages.site": ["build_site"],
        "result": ["Result"],
    },
)
