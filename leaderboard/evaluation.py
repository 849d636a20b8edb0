"""Scoring a prediction file, whatever its task and format."""

from os import PathLike
from typing import TYPE_CHECKING

from leaderboard.comparison import Comparison, compare_scored
from leaderboard.outline import read_outline
from leaderboard.result import Result
from leaderboard.scene_graphs.protocol import TASKS
from leaderboard.scene_graphs.settings import Settings
from leaderboard.scored import Scored
from sgbase.errors import UserError
from sgbase.files import StrPath, check_page_name

if TYPE_CHECKING:
    from vg_tools import Dataset

type Data = StrPath | Dataset | None


def evaluate(
    path: StrPath,
    data: Data = None,
    *,
    first: int | None = None,
    settings: Settings | None = None,
    intervals: bool = False,
    report: StrPath | None = None,
) -> Result:
    """Score the predictions at `path` against the dataset in `data`, or against its `first` scenes or images.

    For scene graphs alone, `data` may be a loaded `vg_tools.Dataset`, and `settings` holds further choices.
    `intervals` adds bootstrap intervals. So does `report`, which names an HTML page to write.
    """
    if report:
        check_page_name(report)
    scored = score_file(path, data, first, settings)
    if intervals or report:
        scored.with_intervals()
    if report:
        from leaderboard.pages.report import write_report

        write_report(scored, report)
    return scored.result


def compare(
    a: StrPath, b: StrPath, data: Data = None, *, first: int | None = None, settings: Settings | None = None
) -> Comparison:
    """The paired difference of two prediction files, each read as by `evaluate`."""
    return compare_scored(score_file(a, data, first, settings), score_file(b, data, first, settings))


def score_file(path: StrPath, data: Data, first: int | None = None, settings: Settings | None = None) -> Scored:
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
    from leaderboard.scene_graphs.scoring import ScoredGraphs, open_source
    from leaderboard.scene_graphs.source import Request

    request = Request(path, data, first, settings)
    return ScoredGraphs(open_source(request, text, outline), request)
