"""Scoring and converting prediction files, in any format that we read."""

from collections.abc import Iterator
from pathlib import Path

from leaderboard.bootstrap import Resampled
from leaderboard.outline import Outline, read_outline
from leaderboard.scene_graphs.checks import check
from leaderboard.scene_graphs.foreign.custom import open_custom
from leaderboard.scene_graphs.foreign.eval_results import open_eval_results
from leaderboard.scene_graphs.foreign.pypi import open_pypi
from leaderboard.scene_graphs.metrics import resampled_recalls
from leaderboard.scene_graphs.predictions import Predictions
from leaderboard.scene_graphs.settings import Settings
from leaderboard.scene_graphs.source import Request, Source
from leaderboard.scene_graphs.submission import encode_images, open_submission, write_submission
from leaderboard.scene_graphs.summary import summarise
from leaderboard.scene_graphs.tally import Counted, Tally
from leaderboard.scored import Scored
from sgbase.errors import UserError
from sgbase.files import StrPath
from sgbase.parallel import forked_map
from vg_tools import Dataset


def open_source(request: Request, text: bytes, outline: Outline | None) -> Source:
    """Open the file that `read_outline` gave `text` and `outline` for."""
    if outline and not outline.task and outline.images is None:
        return open_custom(text, request)
    if request.settings.resized:
        raise UserError(f"--resized is for custom_prediction.json, which {request.path} is not")
    if outline is None:
        return open_eval_results(request)
    if outline.task:
        return open_submission(outline, request)
    if outline.version:
        return open_pypi(outline, request)
    raise UserError(f"{request.path}: `task` is missing")


class ScoredGraphs(Scored):
    """An open file, with every image checked and counted."""

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request, header = source, request, source.header
        self.tally = Tally(source.truth, header.task, request.settings.detection_map)
        for _ in _fill(self.tally, source, request.path, encode=False):
            pass
        self.result = summarise(self.tally, source.form, header.method, header.provenance, source.notes)
        self.result.pictures = header.pictures or self.result.pictures

    def resample(self) -> Resampled:
        return resampled_recalls(self.tally.truth, self.tally.ranks)


def convert(
    path: StrPath,
    out: StrPath,
    data: StrPath | Dataset | None = None,
    *,
    settings: Settings | None = None,
    method: str | None = None,
    force: bool = False,
) -> list[str]:
    """Write the predictions at `path` as a submission that scores the same. Returns notes on how they were read.

    They are checked as for scoring, and `data` supplies the ids and sizes that other formats lack. A file at `out`
    is replaced only with `force`.
    """
    if Path(out).exists() and Path(out).samefile(path):
        raise UserError(f"--out {out} would overwrite the predictions")
    if Path(out).exists() and not force:
        raise UserError(f"{out} exists: choose another --out, or replace it with --force")
    request = Request(path, data, None, settings or Settings())
    text, outline = read_outline(path)
    if outline is None:  # a pickle's own truth has no ids to write
        request = request._replace(data=request.dataset(request.header("sgdet")))
    source = open_source(request, text, outline)
    tally, header = Tally(source.truth, source.header.task), source.header
    batches = _fill(tally, source, path, encode=True)
    write_submission(out, tally.task, source.truth, batches, method or header.method, header.provenance)
    return [*source.notes, f"Wrote {tally.seen.sum():,} of the {len(tally.seen):,} {header.split} images to {out}"]


def _fill(tally: Tally, source: Source, where: object, *, encode: bool) -> Iterator[bytes]:
    """Count the file into `tally` on every core, yielding each batch's JSON if asked for it."""

    def work(job: range) -> tuple[Counted, bytes]:
        checked = check(Predictions.of(list(map(source.read, job))), source.truth, tally.task, source.numbering)
        return tally.count(checked, job.start), encode_images(
            checked.predictions.images(), tally.task
        ) if encode else b""

    try:
        for counted, encoded in forked_map(work, source.jobs):
            tally.add(counted)
            yield encoded
        tally.check(source.frame_advice)
    except UserError as error:
        raise UserError(f"{where}: {error}") from error
