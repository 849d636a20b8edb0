"""Scoring OVT."""

from leaderboard.ovt.scoring import score
from leaderboard.ovt.submission import write_submission

__all__ = ["score", "write_submission"]
