"""From an OVT submission and a dataset to a result."""

from collections.abc import Mapping
from itertools import chain

import msgspec
import numpy as np

from leaderboard.bootstrap import Group, Ratios, Resampled, resample
from leaderboard.ovt.metrics import RATIOS, Counts, count_scene, percentages
from leaderboard.ovt.submission import Submission, encode_submission, read_submission
from leaderboard.ratios import breakdown, to_resample
from leaderboard.result import Result
from leaderboard.scored import Scored
from ovt.dataset import Split, fingerprint
from ovt.graph import Graph
from ovt.presets import preset_name
from ovt.recipe import Recipe, pair_id
from ovt.scene import Answer
from sgbase.errors import UserError
from sgbase.files import StrPath

# Raised whenever the same predictions would score differently.
PROTOCOL = 1
TRUTH_FORMAT = 1


def score(answers: Mapping[str, Graph | str], split: Split, method: str | None = None) -> Result:
    """Score graphs, sentences or raw texts, by scene id, exactly as their submission file would be."""
    submission = read_submission(encode_submission(answers, split, method), "the answers")
    return score_submission(submission, split.root, first=len(split)).result


class Truth(msgspec.Struct, kw_only=True):
    """The scenes that are scored. A board stores this."""

    format: int = TRUTH_FORMAT
    split: str
    recipe: Recipe
    answers: list[Answer]


def score_submission(submission: Submission, data: StrPath | None, *, first: int | None = None) -> "ScoredScenes":
    header = submission.header
    whole = Split(header.data_folder(data, "ovt"), header.split)
    answers = list(Split(whole.root, whole.name, min(first or len(whole), len(whole))).answers())
    truth = Truth(split=whole.name, recipe=whole.manifest.recipe, answers=answers)
    scored = ScoredScenes(submission, truth, whole)
    claimed = header.fingerprint and header.fingerprint.strip().lower()
    # Ids repeat across recipes, so only a fingerprint can show that the predictions are for other data.
    if claimed not in (None, scored.result.fingerprint) and claimed != (found := whole.fingerprint()):
        raise UserError(
            f"the submission's `fingerprint` is {str(claimed)[:80]}, but the {whole.name} split of {whole.root} has "
            f"{found}. The predictions are for another dataset or, if they are for its start, need --first N"
        )
    known = {pair_id(whole.name, index) for index in range(len(whole))}
    if (unknown := next((name for name in submission.graphs if name not in known), None)) is not None:
        raise UserError(
            f"scene {unknown[:80]!r}: unknown `id`. The {whole.name} split of {whole.root} runs from "
            f"{pair_id(whole.name, 0)} to {pair_id(whole.name, len(whole) - 1)}"
        )
    return scored


class ScoredScenes(Scored):
    """`split` is the dataset that `truth` came from, if that is at hand."""

    def __init__(self, submission: Submission, truth: Truth, split: Split | None = None) -> None:
        self.submission, self.truth, self.split = submission, truth, split
        header, graphs, answers, nothing = submission.header, submission.graphs, truth.answers, Graph()
        rows = (count_scene(own.graph, graphs.get(own.id) or nothing) for own in answers)
        self.counts = np.fromiter(chain.from_iterable(rows), np.int64).reshape(len(answers), -1)
        self._patterns = [own.pattern for own in answers]
        missing = [own.id for own in answers if own.id not in graphs]
        written = [graphs[own.id] is not None for own in answers if own.id in submission.written]
        first, scored = len(answers) if len(answers) < len(split or ()) else None, fingerprint(answers)
        notes = []
        if first:
            notes.append(f"Only the first {first:,} of {len(split or ()):,} scenes were scored.")
        if missing:
            notes.append(
                f"{len(missing):,} of {len(answers):,} scenes are missing, from {missing[0]} on, and count as wrong."
            )
        if written:
            notes.append(f"{sum(written):,} of {len(written):,} sentences and texts parsed; any others count as wrong.")
        sizes = [len(own.changes) for own in answers]
        self.result = Result(
            task="ovt",
            split=truth.split,
            method=header.method,
            fingerprint=scored,
            data=msgspec.to_builtins({"preset": preset_name(scored), "recipe": truth.recipe}),
            pictures=header.pictures or (split.manifest.pictures if split else None),
            protocol={"version": PROTOCOL, "first": first},
            provenance=header.provenance,
            counts={"scenes": len(answers), "missing": len(missing), "written": len(written), "parsed": sum(written)},
            metrics=percentages(self.counts),
            breakdowns={
                "changes": breakdown(self.counts, sizes, sorted(set(sizes)), percentages),
                "pattern": breakdown(self.counts, self._patterns, truth.recipe.patterns, percentages),
            },
            notes=notes,
        )

    def resample(self) -> Resampled:
        """Every metric, with `scene_accuracy` broken down by pattern."""
        _, parts, wholes = all_scenes = to_resample(self.counts, Counts._fields, RATIOS)
        column = np.array(self._patterns)
        members = {name: np.flatnonzero(column == name) for name in self.result.breakdowns["pattern"]}
        by_pattern = (Ratios(rows, parts[rows, :1], wholes[rows, :1]) for rows in members.values())
        every, *each = resample(len(column), [all_scenes, *by_pattern])
        return Resampled(
            dict(zip(RATIOS, every.T, strict=True)),
            {
                name: Group(len(rows), len(rows) / len(column), own[:, 0])
                for (name, rows), own in zip(members.items(), each, strict=True)
            },
        )
