"""Why each true relation was missed, and what was predicted in its place."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from leaderboard.scene_graphs.checks import check
from leaderboard.scene_graphs.matching import NEVER, Rank
from leaderboard.scene_graphs.predictions import Prediction, Predictions
from leaderboard.scene_graphs.protocol import RECALL_CUTS
from leaderboard.scene_graphs.scoring import ScoredGraphs
from leaderboard.scene_graphs.submission import constrained_relations
from leaderboard.scene_graphs.tally import Tally
from sgbase.parallel import forked_map
from vg_tools import ragged

CUT = max(RECALL_CUTS)
KINDS = (
    "Found",
    f"Right, but ranked below {CUT}",
    "The pair is given another predicate",
    "An object is given another class",
    "The pair is not proposed, or its boxes do not fit",
    "The image is missing",
)
FOUND, TOO_LOW, OTHER_PREDICATE, OTHER_CLASS, NO_PAIR, NO_IMAGE = range(len(KINDS))


def error_kinds(tally: Tally) -> np.ndarray:
    """Each true relation's place in `KINDS`: the first that holds."""
    ranks, seen = tally.ranks, tally.seen[ragged.owners(tally.truth.graphs.relation_offsets)]
    listed = ranks[:, [Rank.CONSTRAINED, Rank.LABELLED_PAIR, Rank.PAIR]] != NEVER
    return np.column_stack([ranks[:, Rank.CONSTRAINED] < CUT, listed, seen, ~seen]).argmax(1)


def read_again(
    scored: ScoredGraphs, kinds: np.ndarray, wanted: Collection[int]
) -> tuple[Counter[tuple[int, int]], dict[int, Prediction]]:
    """Counts of (true, predicted) predicates that were confused, and the `wanted` images, ranked and constrained."""
    source, tally = scored.source, scored.tally
    offsets, predicates = tally.truth.graphs.relation_offsets, tally.truth.graphs.relations[:, 2]

    def work(job: range) -> tuple[list[tuple[int, int]], dict[int, Prediction]]:
        checked = check(Predictions.of(list(map(source.read, job))), source.truth, tally.task, source.numbering)
        confused, images = list[tuple[int, int]](), {}
        for position, image in zip(checked.positions.tolist(), checked.predictions.images(), strict=True):
            rows = offsets[position] + np.flatnonzero(
                kinds[offsets[position] : offsets[position + 1]] == OTHER_PREDICATE
            )
            if len(rows) or position in wanted:
                ranked = constrained_relations(image.relations)[:, :3].astype(np.int64)
                said = ranked[tally.ranks[rows, Rank.LABELLED_PAIR], 2]
                confused += zip(predicates[rows].tolist(), said.tolist(), strict=True)
                if position in wanted:
                    images[position] = image._replace(relations=ranked, ng_relations=None)
        return confused, images

    confusions, found = Counter[tuple[int, int]](), dict[int, Prediction]()
    for confused, images in forked_map(work, source.jobs):
        confusions.update(confused)
        found |= images
    return confusions, found
