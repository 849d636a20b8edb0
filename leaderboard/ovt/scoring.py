"""From an OVT submission and a dataset to a result."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from leaderboard.ovt.metrics import count_scene, percentages
from leaderboard.ovt.submission import Submission, encode_submission, read_submission
from leaderboard.result import Result
from ovt.dataset import Split, fingerprint
from ovt.graph import Graph
from ovt.presets import preset_name
from ovt.recipe import pair_id
from sgbase.errors import UserError
from sgbase.files import StrPath

# Raised whenever the same predictions would score differently.
PROTOCOL = 1


def score(answers: Mapping[str, Graph | str], split: Split, method: str | None = None) -> Result:
    """Score graphs, sentences or raw texts, by scene id, exactly as their submission file would be."""
    submission = read_submission(encode_submission(answers, split, method), "the answers")
    return score_submission(submission, split.root, first=len(split))


def score_submission(submission: Submission, data: StrPath | None, *, first: int | None = None) -> Result:
    header, graphs = submission.header, submission.graphs
    whole = Split(header.data_folder(data, "ovt"), header.split)
    truth = list(Split(whole.root, whole.name, min(first or len(whole), len(whole))).answers())
    scored = fingerprint(truth)
    _check_belongs(submission, whole, scored)

    nothing = Graph()
    counts = np.array([count_scene(answer.graph, graphs.get(answer.id) or nothing) for answer in truth], np.int64)
    missing = [answer.id for answer in truth if answer.id not in graphs]
    written = [graphs[answer.id] is not None for answer in truth if answer.id in submission.written]
    notes = []
    if len(truth) < len(whole):
        notes.append(f"Only the first {len(truth):,} of {len(whole):,} scenes were scored.")
    if missing:
        notes.append(
            f"{len(missing):,} of {len(truth):,} scenes are missing, from {missing[0]} on, and count as wrong."
        )
    if written:
        notes.append(f"{sum(written):,} of {len(written):,} sentences and texts parsed; any others count as wrong.")
    sizes = [len(answer.changes) for answer in truth]
    manifest = whole.manifest
    return Result(
        task="ovt",
        split=whole.name,
        method=header.method,
        fingerprint=scored,
        data=msgspec.to_builtins(
            {"preset": preset_name(scored), "recipe": manifest.recipe, "size": manifest.size, "engine": manifest.engine}
        ),
        protocol={"version": PROTOCOL, "first": len(truth) if len(truth) < len(whole) else None},
        provenance=header.provenance,
        counts={"scenes": len(truth), "missing": len(missing), "written": len(written), "parsed": sum(written)},
        metrics=percentages(counts),
        breakdowns={
            "changes": _breakdown(counts, sizes, sorted(set(sizes))),
            "pattern": _breakdown(counts, [answer.pattern for answer in truth], manifest.recipe.patterns),
        },
        notes=notes,
    )


def _check_belongs(submission: Submission, whole: Split, scored: str) -> None:
    """Ids repeat across recipes, so only a fingerprint can show that the predictions are for other data."""
    claimed = submission.header.fingerprint
    if claimed is not None and claimed.strip().lower() != scored:
        found = whole.fingerprint()
        if claimed.strip().lower() != found:
            raise UserError(
                f"the submission's `fingerprint` is {claimed[:80]}, but the {whole.name} split of {whole.root} has "
                f"{found}. The predictions are for another dataset or, if this one has grown since, need --first N"
            )
    known = {pair_id(whole.name, index) for index in range(len(whole))}
    if (unknown := next((name for name in submission.graphs if name not in known), None)) is not None:
        raise UserError(
            f"scene {unknown[:80]!r}: unknown `id`. The {whole.name} split of {whole.root} runs from "
            f"{pair_id(whole.name, 0)} to {pair_id(whole.name, len(whole) - 1)}"
        )


def _breakdown(counts: np.ndarray, keys: Sequence[Any], groups: Sequence[Any]) -> dict[str, dict[str, float]]:
    column = np.array(keys)
    rows = {str(group): counts[column == group] for group in groups}
    return {group: {"scenes": len(own), **percentages(own)} for group, own in rows.items() if len(own)}
