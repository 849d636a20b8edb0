"""Recalls as pure functions of the truth and a table of ranks (see `matching`). Values are percentages."""

import numpy as np

from leaderboard.bootstrap import RESAMPLES, Group, Ratios, Resampled, resample
from leaderboard.scene_graphs.matching import Rank
from leaderboard.scene_graphs.protocol import GRAPH_CUTS, RECALL_CUTS
from leaderboard.scene_graphs.truth import Truth
from vg_tools import SceneGraphs, ragged

_LISTS = {"": Rank.CONSTRAINED, "ng": Rank.UNCONSTRAINED}


class Shares:
    """Turns a flag on each true relation into the share flagged within each group of relations."""

    def __init__(self, groups: np.ndarray) -> None:
        self.keys, self._members, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def __call__(self, flags: np.ndarray) -> np.ndarray:
        """(len(keys),) shares."""
        return np.bincount(self._members[flags], minlength=len(self._sizes)) / self._sizes

    def mean(self, flags: np.ndarray) -> float:
        """The mean share over the groups."""
        return 100 * float(self(flags).mean())


def predicate_recalls(graphs: SceneGraphs, ranks: np.ndarray, predicates: int) -> dict[str, np.ndarray]:
    """`R@K` and `ngR@K` of each predicate, over the images that hold it. An absent predicate has 0."""
    cells = Shares(ragged.owners(graphs.relation_offsets) * predicates + graphs.relations[:, 2] - 1)
    kinds = cells.keys % predicates
    holders = np.maximum(np.bincount(kinds, minlength=predicates), 1)
    return {
        f"{prefix}R@{cut}": 100 * (np.bincount(kinds, cells(ranks[:, column] < cut), predicates) / holders)
        for prefix, column in _LISTS.items()
        for cut in RECALL_CUTS
    }


def mean_recalls(by_predicate: dict[str, np.ndarray], chosen: np.ndarray | slice = slice(None)) -> dict[str, float]:
    """`mR@K` and `ngmR@K` over all predicates, or over the `chosen` entries of `predicate_recalls`."""
    return {name.replace("R@", "mR@"): float(values[chosen].mean()) for name, values in by_predicate.items()}


def recalls(images: np.ndarray, ranks: np.ndarray, kind: str = "R") -> dict[str, float]:
    """`R@K` and `ngR@K` over the given rows, each of which belongs to one of `images`. `kind` renames them."""
    shares = Shares(images)
    return {
        f"{prefix}{kind}@{cut}": shares.mean(ranks[:, column] < cut)
        for prefix, column in _LISTS.items()
        for cut in RECALL_CUTS
    }


def harmonic_means(metrics: dict[str, float]) -> dict[str, float]:
    """`F@K`, from `R@K` and `mR@K`."""
    pairs = {f"F@{cut}": (metrics[f"R@{cut}"], metrics[f"mR@{cut}"]) for cut in RECALL_CUTS}
    return {name: 2 * plain * mean / (plain + mean) if plain else 0.0 for name, (plain, mean) in pairs.items()}


def pair_accuracies(ranks: np.ndarray) -> dict[str, float]:
    """`A@K`, pooled over all rows."""
    return {f"A@{cut}": 100 * float((ranks[:, Rank.TRUE_PAIRS] < cut).mean()) for cut in RECALL_CUTS}


def graph_accuracies(images: np.ndarray, ranks: np.ndarray) -> dict[str, float]:
    """`graph@N` and `graph_labelled@N`."""
    shares = Shares(images)
    return {
        f"{name}@{cut}": shares.mean(ranks[:, column] < cut)
        for name, column in (("graph", Rank.PAIR), ("graph_labelled", Rank.LABELLED_PAIR))
        for cut in GRAPH_CUTS
    }


def resampled_recalls(truth: Truth, ranks: np.ndarray) -> Resampled:
    """`R`, `mR`, `F` and `zR`, with `mR@100` broken down by predicate."""
    images, predicates = ragged.owners(truth.graphs.relation_offsets), truth.graphs.relations[:, 2]
    names, hits = truth.vocabulary.predicates, ranks[:, Rank.CONSTRAINED, None] < RECALL_CUTS

    def over_images(rows: np.ndarray) -> Ratios:
        shares = Shares(images[rows])
        return Ratios(shares.keys, np.column_stack([*map(shares, hits[rows].T)]), np.ones((len(shares.keys), 1)))

    order = np.argsort(predicates, kind="stable")
    present, starts = np.unique(predicates[order], return_index=True)
    members = np.split(order, starts[1:])
    plain, unseen, *each = resample(len(truth.graphs), [*map(over_images, (order, truth.zero_shot_rows, *members))])
    mean = sum(each, np.zeros((1 + RESAMPLES, 1))) / len(names)
    kinds = {"R": plain, "mR": mean, "F": 2 * plain * mean / np.where(plain > 0, plain + mean, np.inf)}
    kinds |= {"zR": unseen} if truth.zero_shot_rows.any() else {}
    return Resampled(
        {f"{kind}@{cut}": own[:, at] for kind, own in kinds.items() for at, cut in enumerate(RECALL_CUTS)},
        {
            names[number - 1]: Group(len(rows), 1 / len(names), own[:, -1])
            for number, rows, own in zip(present, members, each, strict=True)
        },
    )
