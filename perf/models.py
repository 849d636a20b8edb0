"""Speed and memory of training and predicting. Run each part on an idle machine, with a dataset that has images:

python -m perf.models training DATA | predicting DATA | memory DATA
"""

import copy
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import torch
from PIL import Image

import baselines
import ovt
from baselines.course import Course
from baselines.hardware import start_fabric
from baselines.model import INPUTS, Stage, Tensors
from baselines.pairs.images import image_paths
from baselines.pairs.model import PairLearner
from baselines.training import Trainer
from perf.commands import peak_megabytes, seconds

COMMAND = (sys.executable, "-m", "baselines")
DATA = click.argument("data", type=click.Path(exists=True, path_type=Path))
_WARM_UP = 3


@click.group()
def main() -> None:
    pass


def steps_a_second(steps: Iterable[object]) -> float:
    times = [time.perf_counter() for _ in steps][_WARM_UP:]
    return (len(times) - 1) / (times[-1] - times[0])


class PlainPairs(torch.utils.data.Dataset):
    def __init__(self, model: PairLearner, split: ovt.Split) -> None:
        self.model, self.split = model, split

    def __len__(self) -> int:
        return len(self.split)

    def __getitem__(self, index: int) -> dict[str, object]:
        images = np.stack([Image.open(path) for path in image_paths(self.split, index)])
        return {"images": images, **self.model.targets(self.split[index])}


def plain_loop(model: PairLearner, split: ovt.Split, batch: int, steps: int) -> Iterable[None]:
    """float32, a default DataLoader and a default optimiser."""
    optimizer = torch.optim.AdamW(model.parameters())
    own: Tensors
    for _, own in zip(range(steps), torch.utils.data.DataLoader(PlainPairs(model, split), batch, True), strict=False):
        own[INPUTS] = model.prepare(own["images"])
        sum(model.loss(model(*model.given(own)), own).values()).backward()
        optimizer.step()
        yield optimizer.zero_grad()


@main.command()
@DATA
@click.option("--steps", default=100, show_default=True)
@click.option("--pairs", default=4000, show_default=True, help="How many to cache, and train on.")
def training(data: Path, steps: int, pairs: int) -> None:
    """Each stage of each `small` recipe as it trains, on one batch in memory, and in a plain loop."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SGBENCH_DATA"] = folder
        timed = set()  # models share a namer
        for name, entry in baselines.MODELS.items():
            if "OVT" in entry.benchmarks:
                settings = entry.settings("small", {"examples": pairs, "held_out": 0})
                model = entry.build(settings)
                for stage, learner, own in (*model.earlier_stages(), Stage(name, model, settings)):
                    if stage not in timed:
                        timed.add(stage)
                        compare_loops(stage, learner, entry.open_course(data, own), ovt.Split(data, "train"), steps)
                    learner.requires_grad_(False)


def compare_loops(name: str, learner: PairLearner, course: Course, split: ovt.Split, steps: int) -> None:
    fabric, settings, untouched = start_fabric("cpu"), course.settings, copy.deepcopy(learner)
    with patch("baselines.pairs.backbones.autocast", lambda _: nullcontext()):
        plain = steps_a_second(plain_loop(untouched, split, settings.batch, steps // 4))
    trainer = Trainer(fabric, learner, settings, 0)
    course.prepare(learner, fabric, settings.steps * settings.batch)
    (batch,) = trainer.batches(course, range(1))
    loaded = steps_a_second(map(trainer.step, range(steps), trainer.batches(course, range(steps))))
    held = steps_a_second(trainer.step(step, batch) for step in range(steps))
    print(
        f"{name}: {loaded * settings.batch:.0f} pairs a second, which is {loaded / held:.0%} of the rate in "
        f"memory, and {loaded / plain:.1f} times a plain loop's {plain * settings.batch:.0f}"
    )


@main.command()
@DATA
def predicting(data: Path) -> None:
    """The shipped state reader on a test split, from files to submission."""
    split = ovt.Split(data)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        start = time.perf_counter()
        baselines.predict("state-reader", data, out, device="cpu")
        print(f"from Python: {len(split) / (time.perf_counter() - start):.0f} pairs a second, of {len(split):,}")
        print(f"the command: {seconds([*COMMAND, 'predict', 'state-reader', '--data', data, '--out', out]):.1f} s")
        print(f"explain: {seconds([*COMMAND, 'explain', *image_paths(split, 0), '--out', out], 3):.1f} s")


@main.command()
@DATA
def memory(data: Path) -> None:
    """Peak memory of 30 steps of VTGen, on 1,000 pairs and on the whole train split."""
    for pairs in (1000, 0):
        with tempfile.TemporaryDirectory() as out:
            options = ["--steps", 30, "--set", f"examples={pairs}", "--set", "validations=0", "--out", out]
            peak = peak_megabytes([*COMMAND, "train", "vtgen", "--data", data, *options])
            print(f"{pairs or 'all'} pairs: {peak:.0f} MB")


if __name__ == "__main__":
    main()
