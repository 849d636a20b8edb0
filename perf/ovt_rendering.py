"""Speed, quality and memory of OVT's engines. Run each part on an idle machine:

python -m perf.ovt_rendering speed | walls | serial | quality | memory | labels | full
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from statistics import median

import click
import numpy as np
import psutil

import ovt
from ovt.engines import Picture, open_engine
from ovt.folders import image_name
from ovt.generators import generate
from ovt.recipe import RECIPES
from perf.commands import seconds

RENDER = (sys.executable, "-m", "ovt", "render")
# Settings were chosen on other seeds.
SEED = 2027
KEEP = click.option("--keep", type=Path, help="A new folder that keeps the dataset.")


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    if keep:
        keep.mkdir(parents=True)
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def command_seconds(pairs: int, *options: object) -> float:
    """A whole `ovt render` command into a new folder: start-up, labels, images and files."""
    with scratch() as out:
        return seconds([*RENDER, "--seed", SEED, "--pairs", pairs, "--out", out, *options])


@click.group()
def main() -> None:
    pass


@main.command()
def speed() -> None:
    """Both engines end to end, beside Cycles at CLEVR's sample count."""
    analytic = ("--engine", "analytic")
    command_seconds(1, *analytic)  # compiles, the first time
    runs = {
        "Blender, 512 samples, no denoiser": (2, "--samples", 512, "--no-denoise"),
        "Blender, default": (100,),
        "analytic": (2000, *analytic),
        "analytic, one worker": (1000, *analytic, "--workers", 1),
    }
    taken = {name: command_seconds(*options) / options[0] for name, options in runs.items()}
    for name, value in taken.items():
        print(f"{name}: {value:.4f} s a pair, over {runs[name][0]:,} pairs")
    slow, default, fast, alone = taken.values()
    print(f"Blender's default is {slow / default:.1f} times as fast as 512 samples")
    print(
        f"analytic is {default / fast:.1f} times as fast as Blender's default, and {alone / fast:.2f} times one worker"
    )
    for name in ("analytic", "blender"):
        print(f"start-up and one pair, {name}: {median(command_seconds(1, '--engine', name) for _ in range(5)):.2f} s")
    stream = ovt.stream_pairs(ovt.Recipe(seed=SEED), count=1001)
    next(stream)
    start = time.perf_counter()
    print(f"stream_pairs: {sum(1 for _ in stream) / (time.perf_counter() - start):.0f} pairs a second")


@main.command()
@click.option("--pairs", default=1500, show_default=True)
def walls(pairs: int) -> None:
    """The analytic engine's rate on each dataset, end to end."""
    command_seconds(1, "--engine", "analytic")
    for dataset in RECIPES:
        taken = command_seconds(pairs, "--engine", "analytic", "--dataset", dataset)
        print(f"{dataset}: {pairs / taken:.1f} pairs a second")


@main.command()
def serial() -> None:
    """The share of one analytic worker's time in which it holds the GIL, which no number of cores shortens."""
    with scratch() as out:
        run = psutil.Popen([*RENDER, "--engine", "analytic", "--workers", "1", "--pairs", "9000", "--out", out / "d"])
        while not (out / "d" / image_name("train", 20, "after")).exists():
            time.sleep(0.1)
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--nonblocking", "--format", "raw"]
        seconds([*spy, "--rate", 200, "--duration", 15, "--pid", run.pid, "--output", out / "stacks"])
        run.kill()
        run.wait()
        held = sum(int(line.rpartition(" ")[2]) for line in (out / "stacks").read_text().splitlines())
        print(f"the GIL is held for {held / (200 * 15):.1%} of the time")


@main.command()
@click.option("--dataset", type=click.Choice(list(RECIPES)), default="ovt", show_default=True)
@click.option("--images", default=10, show_default=True)
@click.option("--keep", type=Path, help="An .npz file that keeps the converged images for the next run.")
def quality(dataset: str, images: int, keep: Path | None) -> None:
    """PSNR of default images against Cycles at 1,024 samples with no denoiser."""
    size = (recipe := RECIPES[dataset](seed=SEED)).FRAME
    scenes = [generate(recipe, "train", index, size).after for index in range(images)]
    if keep and keep.exists():
        converged = list(map(Picture, *np.load(keep).values()))
    else:
        with closing(open_engine("blender", size=size, samples=1024, denoise=False, masks=True)) as engine:
            converged = [engine.draw(scene) for scene in scenes]
        if keep:
            np.savez(keep, *zip(*converged, strict=True))
    for name in ("blender", "analytic"):
        with closing(open_engine(name, size=size)) as engine:
            pictures = [engine.draw(scene) for scene in scenes]
        errors = [(own.image - long.image.astype(float)) ** 2 for own, long in zip(pictures, converged, strict=True)]
        on_objects = [error[long.mask > 0] for error, long in zip(errors, converged, strict=True)]
        for region, squares in (("whole image", errors), ("object pixels", on_objects)):
            pooled, worst = np.concatenate(squares).mean(), max(own.mean() for own in squares)
            print(f"{name}, {region}: {psnr(pooled):.2f} dB pooled, {psnr(worst):.2f} dB in the worst image")


def psnr(mean_square: float) -> float:
    return 10 * np.log10(255**2 / mean_square)


@main.command()
@KEEP
def memory(keep: Path | None) -> None:
    """Resident memory of a run and its workers, over the 3,000 Blender images of `v1-mini`'s test split."""
    with scratch(keep) as out:
        run = psutil.Popen([*RENDER, "--preset", "v1-mini", "--split", "test", "--out", out])
        marks = [100, 500, 900, 1500, 1900, 2500, 2900]
        while run.poll() is None and marks:
            if (out / image_name("test", marks[0] // 2, "after")).exists():
                resident = sum(process.memory_info().rss for process in (run, *run.children()))
                print(f"after {marks.pop(0):,} images: {resident / 1e6:.0f} MB", flush=True)
            time.sleep(0.2)
        run.wait()


@main.command()
def labels() -> None:
    """The labels of `v1`."""
    with scratch() as out:
        command_seconds(1, "--labels-only")
        print(f"150,000 labels: {seconds([*RENDER, '--preset', 'v1', '--labels-only', '--out', out]):.1f} s")


@main.command()
@click.option("--pairs", default=150_000, show_default=True)
@KEEP
def full(pairs: int, keep: Path | None) -> None:
    """`v1` from the analytic engine. It needs 18 GB in the temporary folder."""
    with scratch(keep) as out:
        free = shutil.disk_usage(out).free
        taken = seconds([*RENDER, "--preset", "v1", "--pairs", pairs, "--engine", "analytic", "--out", out])
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        used = free - shutil.disk_usage(out).free
        print(f"{pairs:,} pairs: {taken / 60:.1f} min, {peak / 1e6:.0f} MB of memory, {used / 1e9:.1f} GB of disk")
        print(f"verify: {seconds([sys.executable, '-m', 'ovt', 'verify', out]) / 60:.1f} min")


if __name__ == "__main__":
    main()
