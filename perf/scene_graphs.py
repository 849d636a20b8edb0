"""Time scene-graph scoring and preparation at full size, on generated files. Linux only, as memory is read from /proc.

python -m venv /tmp/pypi && /tmp/pypi/bin/pip install 'sgbench[all]'
python -m perf.scene_graphs score --pypi /tmp/pypi/bin/python
python -m perf.scene_graphs scale | pickle | loop | raw
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

import vg_tools
from leaderboard.scene_graphs import Evaluator
from perf import scene_graphs_inputs as inputs
from perf.commands import report, seconds
from perf.scene_graphs_pickle import write_eval_results
from vg_tools.dataset import VG150_SIZES

SGBENCH = (sys.executable, "-m", "leaderboard")
JSON_LOAD = "import json, sys, time; t = time.time(); x = json.load(open(sys.argv[1])); print(time.time() - t)"


def prepared(folder: Path, test_images: int = VG150_SIZES["test"]) -> vg_tools.SceneGraphs:
    inputs.write_hdf5(folder / "hdf5", test_images)
    return vg_tools.prepare(folder / "hdf5", folder / "data", force=True)[0].split("test")


def evaluation(file: Path, *options: object) -> tuple[object, ...]:
    """The command that scores `file` against the `prepared` data beside it."""
    return *SGBENCH, "evaluate", file, "--data", file.parent / "data", "--json", file.parent / "result.json", *options


def megabytes(file: Path) -> str:
    return f"{file.stat().st_size / 1e6:,.0f} MB"


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory()))


@main.command()
@click.option("--pypi", help="The Python of an environment that has PyPI's sgbench.")
@click.pass_obj
def score(folder: Path, pypi: str | None) -> None:
    """A full-size SGDet submission, beside json.load and PyPI's sgbench."""
    graphs, file = prepared(folder), folder / "sgdet.json"
    inputs.write_sgdet(file, graphs)
    print(f"sgbench --help: {seconds((*SGBENCH, '--help'), 5):.2f} s")
    ours = report(f"sgbench evaluate, {len(graphs):,} images, {megabytes(file)}", evaluation(file), 5)
    report("  with --map", evaluation(file, "--map"), 3)
    report("  on the HDF5 files", evaluation(file, "--data", folder / "hdf5"), 3)
    print(f"  on one core: {seconds(('taskset', '-c', 0, *evaluation(file)), 3):.2f} s")
    loading = float(subprocess.check_output([sys.executable, "-c", JSON_LOAD, file]))
    print(f"json.load alone: {loading:.2f} s, of which ours is {ours / loading:.2f}")
    if pypi:
        files = folder / "pypi_truth.json", folder / "pypi_predictions.json"
        inputs.write_for_pypi(*files, graphs)
        theirs = report(f"PyPI's sgbench, {megabytes(files[1])} in its format", (pypi, "-m", "sgbench", *files))
        print(f"  which is {theirs / ours:.1f} times ours")


@main.command()
@click.pass_obj
def scale(folder: Path) -> None:
    """The same submission with ten times the images."""
    times, file = [], folder / "sgdet.json"
    for images in (VG150_SIZES["test"], 10 * VG150_SIZES["test"]):
        inputs.write_sgdet(file, prepared(folder, images))
        times.append(report(f"{images:,} images, {megabytes(file)}", evaluation(file), 3))
    print(f"Ten times the size takes {times[1] / times[0]:.1f} times as long")


@main.command()
@click.option("--images", default=VG150_SIZES["test"], show_default=True)
@click.option("--pairs", default=680, show_default=True, help="For each image. All pairs of 80 boxes are 6,320.")
@click.pass_obj
def pickle(folder: Path, images: int, pairs: int) -> None:
    """An SGDet eval_results.pytorch, by default of 4 GB."""
    graphs, file = prepared(folder, images), folder / "eval_results.pytorch"
    write_eval_results(file, zip(graphs, inputs.dense_images(graphs, pairs), strict=True))
    report(f"{images:,} images of {pairs:,} pairs, {megabytes(file)}", evaluation(file))


@main.command()
@click.pass_obj
def loop(folder: Path) -> None:
    """The Python API, on dense scores for all 6,320 pairs of 80 boxes."""
    graphs = prepared(folder, 1_000)
    images = list(inputs.dense_images(graphs, 6_320))
    evaluator, start = Evaluator(folder / "data", "sgdet"), time.perf_counter()
    for number, image in zip(graphs.ids, images, strict=True):
        boxes, labels, scores, pairs, dense = image.values()
        evaluator.add(number, boxes=boxes, labels=labels, scores=scores, pairs=pairs, predicate_scores=dense)
    evaluator.compute()
    print(f"Evaluator.add and compute: {1000 * (time.perf_counter() - start) / len(graphs):.2f} ms an image")


@main.command()
@click.pass_obj
def raw(folder: Path) -> None:
    """vg-tools prepare, on raw Visual Genome of the real size."""
    inputs.write_raw(folder / "raw")
    command = (Path(sys.executable).with_name("vg-tools"), "prepare", folder / "raw", "--out", folder / "data")
    report(f"{inputs.RAW_IMAGES:,} images, {inputs.RAW_RELATIONS:,} relations", command)


if __name__ == "__main__":
    main()
