"""Every feature's time and memory at two sizes, beside a peer or a floor. Run it on an idle machine:

python -m perf.table [GROUP]... [--scale 10]
"""

import gc
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import click

from perf.jobs import GROUPS, OUT, Job

# A child's peak memory starts at its parent's, so a small process stands between.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""
_HEADER = (
    "Job",
    "Large input",
    "Command: small, s",
    "large, s",
    "MB",
    "In Python: small, s",
    "large, s",
    "Beside",
    "s",
    "Ratio",
)


def timed(work: Callable[[], object]) -> float:
    gc.collect()
    os.sync()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(job: Job) -> tuple[float, float, float]:
    """A whole command's seconds and its largest process's megabytes, and the seconds in a Python that has started."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
        (package, *first), (_, *second) = (job.command.replace(OUT, f"{folder}/{name}").split() for name in "ab")
        os.environ["SGBENCH_DATA"] = f"{folder}/first"  # so that no run finds another's cache
        os.sync()
        watched = subprocess.run(
            [sys.executable, "-c", _WATCH, sys.executable, "-m", package, *first], capture_output=True
        )
        if watched.returncode:
            raise click.ClickException(f"{job.command}\n{watched.stderr.decode()}")
        whole, megabytes = map(float, watched.stdout.split())
        os.environ["SGBENCH_DATA"] = f"{folder}/second"
        command = resolve_name(f"{package}.cli:main")
        return whole, megabytes, timed(lambda: command(second, standalone_mode=False))


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option("--scale", type=click.IntRange(1), default=1, help="10 makes the large inputs ten times the usual size.")
def main(groups: tuple[str, ...], scale: int) -> None:
    os.environ["PATH"] = ""  # with no Java
    print("| " + " | ".join(_HEADER) + " |\n" + "|---" * len(_HEADER) + "|")
    for group in groups or GROUPS:
        small, rows = {}, []
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            for size in (scale, 10 * scale):
                with tempfile.TemporaryDirectory() as folder:
                    os.environ["SGBENCH_DATA"] = folder
                    for job in GROUPS[group](Path(folder), size):
                        if size == scale:
                            measure(job)  # for imports, and for code that is compiled at first use
                            small[job.name] = measure(job)
                            continue
                        (whole, megabytes, inside), floor, few = measure(job), timed(job.floor.run), small[job.name]
                        rows.append(
                            f"| {job.name} | {job.size} | {few[0]:.2f} | {whole:.2f} | {megabytes:,.0f} | {few[2]:.2f} "
                            f"| {inside:.2f} | {job.floor.name} | {floor:.2f} | {inside / floor:.1f} |"
                        )
        print("\n".join(rows), flush=True)


if __name__ == "__main__":
    main()
