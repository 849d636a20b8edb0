"""One page on a scored file: its metrics, its commonest errors, and its worst cases."""

from leaderboard.board.entries import headline_columns
from leaderboard.board.tables import about_test, title_of
from leaderboard.captions.scoring import ScoredCaptions
from leaderboard.ovt.scoring import ScoredScenes
from leaderboard.pages.caption_cases import caption_cases
from leaderboard.pages.image_cases import image_cases
from leaderboard.pages.scene_cases import scene_cases
from leaderboard.result import Result
from leaderboard.scene_graphs.scoring import ScoredGraphs
from leaderboard.scored import Scored
from sgbase.files import StrPath, write_atomic
from sgbase.pages import render_page

WORST = 10


def write_report(scored: Scored, path: StrPath) -> None:
    context = result_context(scored.result)
    if isinstance(scored, ScoredScenes):
        write_atomic(path, render_page("leaderboard/scene_report.html", **context, **scene_cases(scored, WORST)))
    elif isinstance(scored, ScoredCaptions):
        write_atomic(path, render_page("leaderboard/caption_report.html", **context, **caption_cases(scored, WORST)))
    elif isinstance(scored, ScoredGraphs):
        write_atomic(path, render_page("leaderboard/image_report.html", **context, **image_cases(scored, WORST)))


def result_context(result: Result) -> dict[str, object]:
    """What `result.html` shows."""
    return {
        "result": result,
        "test": title_of(result),
        "about": about_test(result),
        "columns": headline_columns(result),
    }
