"""Speed of intervals, boards and the viewer, at full size. Run each part on an idle machine:

python -m perf.board intervals | site | view DATA
"""

import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

import leaderboard
import ovt
from leaderboard.board.entries import RESULT, entry_folders, read_entry
from leaderboard.evaluation import score_file
from leaderboard.ovt import write_submission
from perf.commands import report
from perf.scene_graphs import SGBENCH, prepared
from perf.scene_graphs_inputs import write_sgdet

ENTRIES = 500


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory()))


@main.command()
@click.pass_obj
def intervals(folder: Path) -> None:
    """1,000 resamples, on `v1`'s test split and on a generated SGDet file of VG150's size."""
    write_sgdet(folder / "sgdet.json", prepared(folder))
    labels = ["--preset", "v1", "--split", "test", "--labels-only", "--out", folder / "v1"]
    subprocess.run([sys.executable, "-m", "ovt", "render", *labels], check=True, capture_output=True)
    split = ovt.Split(folder / "v1")
    write_submission(folder / "ovt.json", {own.id: ovt.Graph(own.changes) for own in split.answers()}, split, "x")
    for path, data in ((folder / "ovt.json", folder / "v1"), (folder / "sgdet.json", folder / "data")):
        print(
            f"{path.stem}, resampling: {min(timeit.repeat(score_file(path, data).resample, number=1, repeat=3)):.2f} s"
        )


@main.command()
@click.pass_obj
def site(folder: Path) -> None:
    """A board of 500 entries, which are the project's own results under other names."""
    entries = list(map(read_entry, entry_folders(Path(leaderboard.__file__).with_name("entries"))))
    for number in range(ENTRIES):
        entry = entries[number % len(entries)]
        entry.result.method = f"Model {number}"
        entry.result.save(folder / "board" / entry.folder.parent.name / str(number) / RESULT)
    report(f"{ENTRIES} entries", [*SGBENCH, "board", "--board", folder / "board", "--out", folder / "site"], 3)


@main.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def view(data: Path) -> None:
    """From starting `ovt view` until an open Chromium has loaded the first page and its images."""
    command = [sys.executable, "-m", "ovt", "view", data, "--no-open"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            url = next(word for word in server.stdout.readline().split() if word.startswith("http:"))
            for name, query in (("opening", ""), ("a filtered page far in", "?pattern=free1&type=delete&start=50000")):
                page.goto(url + query)
                print(f"{name}: {time.perf_counter() - start:.2f} s, {page.locator('article').count()} pairs")
                start = time.perf_counter()
            server.terminate()


if __name__ == "__main__":
    main()
