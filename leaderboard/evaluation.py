"""Scoring a prediction file, whatever its task and format."""

from os import PathLike
from typing import TYPE_CHECKING

from leaderboard.comparison import Comparison, compare_scored
from leaderboard.outline import read_outline
from leaderboard.result import CAPTIONS, OVT, Result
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
    tokenizer: str | None = None,
) -> Result:
    """Score the predictions at `path` against the dataset in `data`, or against its `first` scenes or images.

    For scene graphs alone, `data` may be a loaded `vg_tools.Dataset`, and `settings` holds further choices.
    `intervals` adds bootstrap intervals. So does `report`, which names an HTML page to write.
    For captions alone, `data` may be a file of references, and `tokenizer` is `none` (the default) or `ptb`.
    """
    if report:
        check_page_name(report)
    scored = score_file(path, data, first, settings, tokenizer)
    if intervals or report:
        scored.with_intervals()
    if report:
        from leaderboard.pages.report import write_report

        write_report(scored, report)
    return scored.result


def compare(
    a: StrPath,
    b: StrPath,
    data: Data = None,
    *,
    first: int | None = None,
    settings: Settings | None = None,
    tokenizer: str | None = None,
) -> Comparison:
    """The paired difference of two prediction files, each read as by `evaluate`."""
    return compare_scored(*(score_file(own, data, first, settings, tokenizer) for own in (a, b)))


def score_file(
    path: StrPath, data: Data, first: int | None = None, settings: Settings | None = None, tokenizer: str | None = None
) -> Scored:
    settings = settings or Settings()
    text, outline = read_outline(path)
    if outline and outline.task == CAPTIONS:
        from leaderboard.captions.scoring import score_captions
        from leaderboard.captions.submission import read_captions

        if not isinstance(data, str | PathLike | None) or settings != Settings(split=settings.split):
            raise UserError(f"{path} has captions: --zero-shot, --map, --task and --resized are for scene graphs")
        return score_captions(read_captions(text, path, settings.split), data, first, tokenizer or "none")
    if tokenizer:
        raise UserError(f"{path} has no captions, so it takes no --tokenizer")
    if outline and outline.task == OVT:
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
        raise UserError(
            f"{path}: unknown `task` {outline.task[:80]!r}. It must be one of ovt, captions, {', '.join(TASKS)}"
        )
    from leaderboard.scene_graphs.scoring import ScoredGraphs, open_source
    from leaderboard.scene_graphs.source import Request

    request = Request(path, data, first, settings)
    return ScoredGraphs(open_source(request, text, outline), request)
