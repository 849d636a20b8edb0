"""The worst cases of a report on captions."""

from collections import Counter
from typing import NamedTuple

from leaderboard.captions.scoring import ScoredCaptions
from leaderboard.pages.scene_cases import picture_sources
from ovt.multi_change import Change, parse_caption
from ovt.multi_change.records import CaptionedPair


class Case(NamedTuple):
    name: str
    caption: str
    reference: str
    missed: list[Change]
    invented: list[Change]
    pair: CaptionedPair | None
    sources: list[str]


def caption_cases(scored: ScoredCaptions, worst: int) -> dict[str, object]:
    """Those with the most wrong changes. Without exact metrics, there are none."""
    if scored.counts is None:
        return {"worst": []}
    _, _, true, predicted, right = scored.counts.T
    errors, names, split, cases = true + predicted - 2 * right, list(scored.truth.references), scored.split, []
    for index in (-errors).argsort(kind="stable")[: min(worst, (errors > 0).sum())].tolist():
        texts = scored.texts[index], scored.truth.references[names[index]][0]
        said, meant = (Counter(parse_caption(own)) for own in texts)
        pair = split[index] if split else None
        sources = picture_sources(split, pair) if split and pair else []
        cases.append(Case(names[index], *texts, list(meant - said), list(said - meant), pair, sources))
    return {"worst": cases, "size": split and split.manifest.size}
