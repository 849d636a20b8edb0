"""Speed of decoding and of scoring captions. Run each part on an idle machine:

python -m perf.captions decoding DATA RUN... | scoring
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

import ovt
from ovt.multi_change import write_caption
from perf.commands import seconds
from sgbase.jsonio import read_json, write_json

_DIRECT = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
meteor = Meteor()
captions, references = (json.load(open(name)) for name in sys.argv[1:3])
scorers = {"BLEU-4": Bleu(), "CIDEr": Cider(), "ROUGE-L": Rouge(), "METEOR": meteor}
scores = {name: own.compute_score(references, captions)[0] for name, own in scorers.items()}
json.dump(scores | {"BLEU-4": scores["BLEU-4"][3]}, open(sys.argv[3], "w"))
"""


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("data", type=click.Path(exists=True))
@click.argument("runs", nargs=-1, type=click.Path(exists=True))
@click.option("--pairs", default=128, show_default=True)
def decoding(data: str, runs: tuple[str, ...], pairs: int) -> None:
    """Each run's decoder on test pairs, beside a plain loop over single pairs; then both with their encoders."""
    import baselines
    from baselines.captioners.model import greedy
    from baselines.pairs.images import read_pairs
    from perf.plain_captioner import plain_greedy

    images = read_pairs(ovt.dataset.open_split(data), range(pairs))
    for run in runs:
        model = (predictor := baselines.Predictor(run, "cpu")).model
        inputs, shape = model.prepare(images), model.task.shapes[model.form]
        with predictor.inferring():
            model.answer(inputs[: model.batch])
            batches, encoding = _timed(model.encode, inputs.split(model.batch))
            singles, plain_encoding = _timed(model.encode, inputs.split(1))
            ours, fast = _timed(partial(greedy, model.decoder, shape=shape), [own[0] for own in batches])
            plain, slow = _timed(partial(plain_greedy, model.decoder, shape=shape), [own[0] for own in singles])
        print(
            f"{predictor.method}: {pairs / fast:,.0f} pairs a second, {slow / fast:.1f} times the loop, or "
            f"{(slow + plain_encoding) / (fast + encoding):.1f} with the encoder; "
            f"{sum(map(list.__eq__, chain(*ours), plain))} of {pairs} are equal"
        )


def _timed(work: Callable[[Any], Any], items: Iterable[Any]) -> tuple[list[Any], float]:
    start = time.perf_counter()
    return list(map(work, items)), time.perf_counter() - start


@main.command()
@click.option("--pairs", default=10_000, show_default=True)
def scoring(pairs: int) -> None:
    """`sgbench evaluate` beside a script that calls pycocoevalcap, on multi-change captions with five references."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plan = ovt.Plan(recipe=ovt.MultiChangeRecipe(seed=2027), pairs=6 * pairs, split="test", labels_only=True)
        ovt.render(plan, folder, quiet=True)
        truth = list(ovt.MultiChangeSplit(folder).answers())
        captions, references, ours, theirs = (folder / f"{own}.json" for own in ("a", "b", "ours", "theirs"))
        # Every other caption belongs to another pair.
        write_json(captions, {own.id: [write_caption(truth[at - at % 2].changes)] for at, own in enumerate(truth)})
        write_json(references, {own.id: own.captions for own in truth})
        fast = seconds(
            [sys.executable, "-m", "leaderboard", "evaluate", captions, "--data", references, "--json", ours]
        )
        slow = seconds([sys.executable, "-c", _DIRECT, captions, references, theirs])
        found = read_json(ours, dict)["metrics"]
        gap = max(abs(found[metric] - 100 * value) for metric, value in read_json(theirs, dict).items())
        print(f"{pairs:,} pairs: {fast:.1f} s, and {slow:.1f} s directly. Scores differ by at most {gap:.1g}")


if __name__ == "__main__":
    main()
