"""The caption metrics' practical ceiling: what a model would score that saw every change."""

from leaderboard.captions.submission import write_captions
from ovt.dataset import MultiChangeSplit
from ovt.multi_change import write_caption
from sgbase.files import StrPath


def write_oracle_submission(path: StrPath, data: StrPath | None = None) -> None:
    """Tell the true changes by the templates that VTGen uses."""
    pairs = MultiChangeSplit(data, "test")
    texts = {own.id: write_caption(sorted(own.changes)) for own in pairs.answers()}
    write_captions(
        path, texts, pairs, "Oracle (the true changes, by template)", {"supervision": "oracle", "compute": []}
    )
