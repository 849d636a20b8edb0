"""Time and memory of whole commands. Linux only, as memory is read from /proc."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def seconds(command: Sequence[object], runs: int = 1) -> float:
    """The median wall time of a whole command."""
    os.sync()  # writing the generated files back to disk would compete with the command
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes(command: Sequence[object]) -> float:
    """The peak memory of a command and its workers together, with shared pages counted once."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(OSError, IndexError):  # a process ended while it was being read
            workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            reports = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (process.pid, *workers))
            peak = max(peak, sum(int(report.split("Pss:")[1].split()[0]) for report in reports))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak * 1024 / 1e6


def report(name: str, command: Sequence[object], runs: int = 1) -> float:
    """Print a command's time and its memory, from separate runs, since watching memory slows it."""
    taken = seconds(command, runs)
    print(f"{name}: {taken:.2f} s, {peak_megabytes(command):,.0f} MB at peak", flush=True)
    return taken
