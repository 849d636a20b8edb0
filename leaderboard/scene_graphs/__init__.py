"""Scoring scene graphs: `Evaluator` inside a training loop, and `leaderboard.evaluate` for files."""

from typing import TYPE_CHECKING

from sgbase.lazy import lazy_exports

if TYPE_CHECKING:
    from leaderboard.scene_graphs.evaluator import Evaluator as Evaluator
    from leaderboard.scene_graphs.scoring import convert as convert
    from leaderboard.scene_graphs.settings import Settings as Settings

__all__, __getattr__ = lazy_exports(
    __name__, {"evaluator": ["Evaluator"], "scoring": ["convert"], "settings": ["Settings"]}
)
