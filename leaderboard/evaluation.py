"""Scoring a submission file, whatever its task."""

from leaderboard.result import Result
from leaderboard.submission import Header
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.jsonio import decode, read_json_bytes


def evaluate(path: StrPath, data: StrPath | None = None, *, first: int | None = None) -> Result:
    """Score the submission at `path` against the dataset in `data`. `first` scores only the first OVT scenes."""
    text = read_json_bytes(path)
    task = decode(text, Header, path).task
    if task == "ovt":
        from leaderboard.ovt.scoring import score_submission
        from leaderboard.ovt.submission import read_submission

        return score_submission(read_submission(text, path), data, first=first)
    raise UserError(f"{path}: unknown `task` {task!r}")
