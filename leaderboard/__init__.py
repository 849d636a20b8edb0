"""Scoring submissions. Names are imported on first use, so that the command starts fast."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from leaderboard.evaluation import evaluate as evaluate
    from leaderboard.result import Result as Result

__all__, __getattr__ = lazy_exports(__name__, {"evaluation": ["evaluate"], "result": ["Result"]})
