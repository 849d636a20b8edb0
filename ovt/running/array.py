"""Running a dataset's shards as a Slurm array job. The folders say what is done, and `squeue` what is still alive."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
from filelock import FileLock

from ovt.folders import LABELS
from ovt.running import slurm
from ovt.running.runner import Folder, check_disk_space, shard_folders
from sgbase.console import note, progress_bar
from sgbase.errors import UserError
from sgbase.jsonio import read_json, write_json

_LEDGER = "jobs.json"
# Looks are frequent at first, when mistakes show, and then rare enough not to burden the controller.
_FIRST_PAUSE, _LONGEST_PAUSE, _PAUSE_GROWTH = 0.5, 15.0, 1.1
_FAILURES_SHOWN = 20
_LOG_TAIL = 300


class _Ledger(msgspec.Struct):
    """The latest job of each shard. Array indices are not shard numbers, as finished shards are not submitted."""

    work: str
    shards: int
    jobs: dict[int, slurm.Job]


class _Backlog:
    """How many records each shard lacks. A folder is read again only when its labels have changed."""

    def __init__(self, root: Path, counts: Mapping[str, int], shards: int) -> None:
        self._root = root
        used = min(shards, len(shard_folders(counts)))
        self._folders = {shard: shard_folders(counts, (shard, shards)) for shard in range(used)}
        self._seen: dict[Folder, tuple[int, int]] = {}

    def read(self) -> dict[int, int]:
        """Only the shards that have work left."""
        left = {shard: sum(map(self._remaining, folders)) for shard, folders in self._folders.items()}
        return {shard: count for shard, count in left.items() if count}

    def _remaining(self, folder: Folder) -> int:
        try:
            # Opening the file makes a network file system check its size, where `stat` may answer from a cache.
            with (self._root / folder.name / LABELS).open("rb") as file:
                size = file.seek(0, os.SEEK_END)
        except FileNotFoundError:
            return len(folder.indices)
        if folder not in self._seen or self._seen[folder][0] != size:
            self._seen[folder] = size, folder.remaining(self._root)
        return self._seen[folder][1]


class ShardArray:
    """The shards of one dataset on Slurm. Scripts and logs go in `<root>.slurm`, so that `root` is a single run's.

    `counts` are the records in each split. `options` go to sbatch.
    """

    def __init__(self, root: Path, counts: Mapping[str, int], shards: int, options: slurm.Options) -> None:
        if shards < 1:
            raise UserError(f"the number of shards must be at least 1, not {shards}")
        self.root = root.resolve()
        self._logs = Path(f"{self.root}.slurm")
        slurm.check_submission(self._logs, options)
        self._counts, self._shards, self._options = counts, shards, options
        self._backlog = _Backlog(self.root, counts, shards)

    def run(self, make: Callable[..., object], work: str, *, record_bytes: int, quiet: bool = False) -> int:
        """Call `make(shard=(I, N))` on the cluster for each shard that needs it, and wait. Returns the records made.

        `work` describes what is being made: jobs from an earlier call are adopted only if it is the same.
        """
        if not (missing := sum(self._backlog.read().values())):
            return 0
        check_disk_space(self.root, missing * record_bytes)
        say = (lambda _: None) if quiet else note
        jobs = self._start(make, work, say)
        total = sum(self._counts.values())
        try:
            with ExitStack() as cleanup:
                advance = None if quiet else cleanup.enter_context(progress_bar("Pairs", total, total - missing))
                left = self._follow(jobs, missing, advance)
        except KeyboardInterrupt:
            say(f"The shards carry on. Repeat the command to follow them, or stop them with: {_scancel(jobs)}")
            raise
        if left:
            raise UserError(self._failures(left, jobs))
        return missing

    def _start(self, make: Callable[..., object], work: str, say: Callable[[str], None]) -> dict[int, slurm.Job]:
        """The job of each unfinished shard: the one that it has, if that is alive, or else a new one."""
        self._logs.mkdir(parents=True, exist_ok=True)
        with FileLock(self._logs / "lock"):
            jobs = self._adopt(work)
            # Read after the queue, so that a shard that has just finished is not taken for one that died.
            idle = [shard for shard in self._backlog.read() if shard not in jobs]
            if jobs:
                say(f"Shards that are already queued or running: {len(jobs)} of {self._shards}.")
            if idle:
                calls = [partial(make, shard=(shard, self._shards)) for shard in idle]
                submitted = slurm.submit(calls, self._logs, self._options)
                jobs.update(zip(idle, submitted, strict=True))
                write_json(self._logs / _LEDGER, _Ledger(work, self._shards, jobs), indent=2)
                array = _array_id(submitted[0])
                say(f"Submitted {len(idle)} of {self._shards} shards as job {array}. Logs are in {self._logs}")
        if (folders := len(shard_folders(self._counts))) < self._shards:
            say(f"A shard owns whole folders, so no more than {folders} can work on this dataset.")
        return jobs

    def _adopt(self, work: str) -> dict[int, slurm.Job]:
        if not (self._logs / _LEDGER).exists():
            return {}
        ledger, alive = read_json(self._logs / _LEDGER, _Ledger), slurm.live_jobs()
        jobs = {shard: job for shard, job in ledger.jobs.items() if job.id in alive}
        if jobs and (ledger.work, ledger.shards) != (work, self._shards):
            raise UserError(
                f"shards from a command with other options (and --slurm {ledger.shards}) are still making "
                f"{self.root}. Wait for them, or stop them with: {_scancel(jobs)}"
            )
        return jobs

    def _follow(
        self, jobs: dict[int, slurm.Job], missing: int, advance: Callable[[int], None] | None
    ) -> dict[int, int]:
        """Wait until no job is alive, and return what each shard still lacks."""
        pause = _FIRST_PAUSE
        while True:
            alive = slurm.live_jobs()
            left = self._backlog.read()
            if advance and (made := missing - sum(left.values())) > 0:
                advance(made)
                missing -= made
            if not any(job.id in alive for job in jobs.values()):
                return left
            time.sleep(pause)
            pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)

    def _failures(self, left: dict[int, int], jobs: dict[int, slurm.Job]) -> str:
        lines = [f"{len(left)} of {self._shards} shards ended unfinished. Repeat the command to make what is missing."]
        for shard, count in list(left.items())[:_FAILURES_SHOWN]:
            lines.append(f"Shard {shard}/{self._shards} lacks {count:,} pairs. {_last_words(jobs.get(shard))}")
        if len(left) > _FAILURES_SHOWN:
            lines.append(f"{self._logs / _LEDGER} names the logs of the rest.")
        return "\n".join(lines)


def _last_words(job: slurm.Job | None) -> str:
    if job is None:
        return "Its labels were removed during the run."
    if not Path(job.log).exists():
        return f"Job {job.id} left no log: it was cancelled in the queue, or its node cannot write {job.log}"
    lines = Path(job.log).read_text(errors="replace").strip().splitlines()
    return f"Job {job.id}'s log is {job.log}" + (f"\n    {lines[-1][-_LOG_TAIL:]}" if lines else "")


def _array_id(job: slurm.Job) -> str:
    return job.id.partition("_")[0]


def _scancel(jobs: dict[int, slurm.Job]) -> str:
    return " ".join(["scancel", *sorted(set(map(_array_id, jobs.values())))])
