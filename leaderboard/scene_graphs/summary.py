"""From a tally to a result: every metric, its breakdowns, and what a reader must know about them."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from leaderboard.result import Result
from leaderboard.scene_graphs import metrics, protocol
from leaderboard.scene_graphs.detection import mean_average_precision
from leaderboard.scene_graphs.tally import Tally
from leaderboard.scene_graphs.truth import Truth
from vg_tools import ragged

_IDS_SHOWN = 3


def summarise(
    tally: Tally, form: str, method: str | None, provenance: dict[str, Any] | None, notes: Sequence[str] = ()
) -> Result:
    """Reduce a tally. `form` names what the predictions were read from, and `notes` say how."""
    truth, counts = tally.truth, _counts(tally)
    by_predicate = metrics.predicate_recalls(truth.graphs, tally.ranks, len(truth.vocabulary.predicates))
    groups = {name: [truth.vocabulary.predicates[number - 1] for number in ids] for name, ids in truth.groups.items()}
    return Result(
        task=tally.task,
        split=truth.split,
        method=method,
        fingerprint=truth.fingerprint,
        data={"name": truth.dataset, "canonical_vg150": not truth.departures, "groups": groups, "read_from": form},
        pictures=truth.pictures,
        protocol={
            "version": protocol.VERSION,
            "iou": protocol.MIN_IOU,
            "first": truth.first,
            "zero_shot": msgspec.to_builtins(truth.zero_shot),
            "groups_from": truth.groups_from,
        },
        provenance=provenance,
        counts=counts,
        metrics=_metrics(tally, by_predicate),
        breakdowns=_breakdowns(truth, by_predicate),
        notes=[*notes, *_prediction_notes(tally, counts), *_truth_notes(truth)],
    )


def _counts(tally: Tally) -> dict[str, int]:
    return {
        "images": len(tally.seen),
        "missing": int((~tally.seen).sum()),
        "empty": int((tally.seen & (tally.images["relations"] == 0)).sum()),
        "unscored": len(tally.unscored),
        "true_relations": len(tally.ranks),
        "repeated_pairs": int(tally.images["repeats"].sum()),
        "images_with_second_predicates": int(tally.images["alternatives"].sum()),
    }


def _metrics(tally: Tally, by_predicate: dict[str, np.ndarray]) -> dict[str, float]:
    graphs, unseen = tally.truth.graphs, tally.truth.zero_shot_rows
    images = ragged.owners(graphs.relation_offsets)
    values = metrics.recalls(images, tally.ranks) | metrics.mean_recalls(by_predicate)
    values |= metrics.harmonic_means(values)
    if unseen.any():
        values |= metrics.recalls(images[unseen], tally.ranks[unseen], "zR")
    if tally.task != "sgdet":
        values |= metrics.pair_accuracies(tally.ranks)
    values |= metrics.graph_accuracies(images, tally.ranks)
    if tally.detection_map:
        values["mAP50"] = mean_average_precision(np.concatenate(tally.detections), graphs.labels)
    return values


def _breakdowns(truth: Truth, by_predicate: dict[str, np.ndarray]) -> dict[str, dict[str, dict[str, float]]]:
    names = truth.vocabulary.predicates
    rows = np.bincount(truth.graphs.relations[:, 2] - 1, minlength=len(names))
    return {
        "predicate": {
            name: {"relations": int(rows[place])} | {key: float(values[place]) for key, values in by_predicate.items()}
            for place, name in enumerate(names)
        },
        "group": {
            name: {"relations": int(rows[ids - 1].sum())} | metrics.mean_recalls(by_predicate, ids - 1)
            for name, ids in truth.groups.items()
            if len(ids)
        },
    }


def _prediction_notes(tally: Tally, counts: dict[str, int]) -> Iterator[str]:
    if missing := counts["missing"]:
        shown = [str(tally.truth.graphs.ids[place]) for place in np.flatnonzero(~tally.seen)[:_IDS_SHOWN]]
        listed = ", ".join(shown) + (", ..." if missing > _IDS_SHOWN else "")
        yield f"{missing:,} of {counts['images']:,} images are missing ({listed}), and count as zero."
        if (present := counts["images"] - missing) and tally.seen[:present].all():
            yield f"The predictions cover just the first {present:,} images: --first {present} scores those alone."
    if counts["empty"]:
        yield f"{counts['empty']:,} of {counts['images']:,} images have no predicted relation, and count as zero."
    if counts["unscored"]:
        reason = "have no true relation" + (" or lie past --first" if tally.truth.first else "")
        yield f"Set aside {counts['unscored']:,} of the predicted images, which {reason}."
    if counts["repeated_pairs"]:
        yield f"The graph constraint dropped {counts['repeated_pairs']:,} repeated pairs, which only ng metrics count."
    if not counts["images_with_second_predicates"]:
        yield "No pair has a second predicate, so the ng metrics are not comparable with published unconstrained ones."


def _truth_notes(truth: Truth) -> Iterator[str]:
    if truth.first:
        yield f"Only the first {truth.first:,} images of the split were scored."
    if truth.zero_shot is None:
        yield "Zero-shot recall is left out: the data has no train split, and no --zero-shot file was given."
    elif not truth.zero_shot.rows:
        yield f"Zero-shot recall is left out: by the {truth.zero_shot.source}, no true relation is zero-shot."
    else:
        yield f"Zero-shot recall covers {truth.zero_shot.rows:,} true relations, by the {truth.zero_shot.source}."
    if truth.groups_from != "train":
        yield f"Head, body and tail follow the counts in {truth.groups_from}, as the data has no train split."
    if truth.departures:
        yield f"This is not the canonical VG150: {'; '.join(truth.departures)}."
    yield from truth.notes
