"""pycocoevalcap's metrics, which measure a caption's overlap with its references. They run side by side."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from leaderboard.captions import programs
from leaderboard.captions.programs import References, Unavailable
from sgbase.parallel import forked_map, usable_workers

Scores = np.ndarray | float  # a row for each caption, or one figure for them all


class Overlap(NamedTuple):
    scores: dict[str, Scores]  # `BLEU-4`'s are the counts that `bleu` takes
    left_out: dict[str, str]  # and why


def measure(captions: Sequence[str], references: References, wanted: Collection[str]) -> Overlap:
    def run(name: str) -> Scores | str:
        try:
            programs.package_file()
            return METRICS[name](captions, references)
        except Unavailable as error:
            return str(error)

    names = [name for name in METRICS if name in wanted]
    found = dict(zip(names, forked_map(run, names, min(usable_workers(), len(names))), strict=True))
    return Overlap(
        {name: own for name, own in found.items() if not isinstance(own, str)},
        {name: own for name, own in found.items() if isinstance(own, str)},
    )


def bleu(ratios: np.ndarray) -> np.ndarray:
    """BLEU-1 to 4 from (..., 5): each length of n-gram's precision, and the captions' length over the references'."""
    with np.errstate(divide="ignore"):
        brevity = np.exp(np.minimum(1 - 1 / ratios[..., 4:], 0))
    return ratios[..., :4].cumprod(-1) ** (1 / np.arange(1, 5)) * brevity


def _bleu_counts(captions: Sequence[str], references: References) -> np.ndarray:
    """(captions, 2, 5): the parts and the wholes of `bleu`'s ratios."""
    from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test

    cooked = (cook_test(own, cook_refs(others), "closest") for own, others in zip(captions, references, strict=True))
    return np.array([[[*own["correct"], own["testlen"]], [*own["guess"], own["reflen"]]] for own in cooked])


def _cider(captions: Sequence[str], references: References) -> np.ndarray:
    from pycocoevalcap.cider.cider import Cider

    if len(captions) == 1:
        raise Unavailable("it weights words by their rarity among images, and there is only one image")
    return Cider().compute_score(dict(enumerate(map(list, references))), dict(enumerate(map(list, zip(captions)))))[1]


def _rouge(captions: Sequence[str], references: References) -> np.ndarray:
    from pycocoevalcap.rouge.rouge import Rouge

    return np.array([Rouge().calc_score([own], others) for own, others in zip(captions, references, strict=True)])


# Slowest first.
METRICS: dict[str, Callable[[Sequence[str], References], Scores]] = {
    "SPICE": programs.spice,
    "METEOR": programs.meteor,
    "CIDEr": _cider,
    "ROUGE-L": _rouge,
    "BLEU-4": _bleu_counts,
}
