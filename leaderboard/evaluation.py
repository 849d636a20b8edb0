"""Scoring a prediction file, whatever its task and format."""

from os import PathLike
from typing import TYPE_CHECKING

from leaderboard.outline import read_outline
from leaderboard.result import Result
from leaderboard.scene_graphs.protocol import TASKS
from leaderboard.scene_graphs.settings import Settings
from sgbase.errors import UserError
from sgbase.files import StrPath

if TYPE_CHECKING:
    from vg_tools import Dataset


def evaluate(
    path: StrPath,
    data: "StrPath | Dataset | None" = None,
    *,
    first: int | None = None,
    settings: Settings | None = None,
) -> Result:
    """Score the predictions at `path` against the dataset in `data`, or against its `first` scenes or images.

    For scene graphs alone, `data` may be a loaded `vg_tools.Dataset`, and `settings` holds further choices.
    """
    settings = settings or Settings()
    text, outline = read_outline(path)
    if outline and outline.task == "ovt":
        from leaderboard.ovt.scoring import score_submission
        from leaderboard.ovt.submission import read_submission

        if not isinstance(data, str | PathLike | None):
            raise UserError(f"{path} is for OVT, and the data is a set of scene graphs")
        if settings != Settings():
            raise UserError(
                f"{path} is for OVT: --zero-shot, --map, --split, --task and --resized are for scene graphs"
            )
        return score_submission(read_submission(text, path), data, first=first)
    if outline and outline.task not in ("", *TASKS):
        raise UserError(f"{path}: unknown `task` {outline.task[:80]!r}. It must be one of ovt, {', '.join(TASKS)}")
    from leaderboard.scene_graphs.scoring import open_source, score_source
    from leaderboard.scene_graphs.source import Request

    request = Request(path, data, first, settings)
    return score_source(open_source(request, text, outline), request)
