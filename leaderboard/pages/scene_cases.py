"""The errors and cases of an OVT report."""

from collections import Counter
from typing import NamedTuple

from PIL import Image

from leaderboard.ovt.errors import NO_ANSWER, find_errors
from leaderboard.ovt.metrics import Counts
from leaderboard.ovt.scoring import ScoredScenes
from ovt.dataset import AnySplit, Split
from ovt.graph import Graph
from ovt.multi_change.records import CaptionedPair
from ovt.pages.drawing import Drawing, draw_graph
from ovt.scene import Pair
from sgbase.pages import embedded

_LARGEST = (640, 480)


class Case(NamedTuple):
    pair: Pair
    sources: list[str]
    kinds: Counter[str]
    true: Drawing
    predicted: Drawing | None


class Kind(NamedTuple):
    name: str
    scenes: int
    example: Case


def scene_cases(scored: ScoredScenes, worst: int) -> dict[str, object]:
    answers, graphs, split = scored.truth.answers, scored.submission.graphs, scored.split
    assert split is not None
    wrong = (scored.counts[:, Counts._fields.index("exact")] == 0).nonzero()[0].tolist()
    errors = {index: find_errors(answers[index].graph, graphs.get(answers[index].id)) for index in wrong}
    ranking = sorted(wrong, key=lambda index: len(errors[index].kinds))
    counts = Counter(kind for own in errors.values() for kind in dict.fromkeys(own.kinds))

    def case(index: int) -> Case:
        return _case(split, index, graphs.get(answers[index].id))

    answered = [index for index in ranking if NO_ANSWER not in errors[index].kinds]
    return {
        "size": split.manifest.size,
        "wrong": len(wrong),
        "kinds": [
            Kind(name, count, case(next(index for index in ranking if name in errors[index].kinds)))
            for name, count in counts.most_common()
        ],
        "worst": [case(index) for index in answered[::-1][:worst]],
    }


def picture_sources(split: AnySplit, pair: Pair | CaptionedPair) -> list[str]:
    sources = []
    for scene in (pair.before, pair.after) if pair.before.image else ():
        (image := Image.fromarray(split.image(scene))).thumbnail(_LARGEST)
        sources.append(embedded(image))
    return sources


def _case(split: Split, index: int, predicted: Graph | None) -> Case:
    pair = split[index]
    if predicted:  # in the truth's order, so that the two are laid out alike
        places = {change.object: at for at, change in enumerate(pair.changes)}
        keys = [places.get(change.object, len(places)) for change in predicted.changes]
        predicted = predicted.reordered(sorted(range(len(keys)), key=keys.__getitem__))
    errors = find_errors(pair.graph, predicted)
    return Case(
        pair,
        picture_sources(split, pair),
        Counter(errors.kinds),
        draw_graph(pair.graph, errors.true_nodes, errors.true_edges),
        None if predicted is None else draw_graph(predicted, errors.predicted_nodes, errors.predicted_edges),
    )
