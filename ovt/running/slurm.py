"""Talking to Slurm: submitting an array of calls through submitit, and asking which jobs are alive."""

import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import NamedTuple

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from sgbase.errors import UserError

# sbatch's long options without their dashes. `True` stands for an option that takes no value.
Options = Mapping[str, str | int | bool]

# These would change which tasks run, where their logs go, or how sbatch reports the job.
_RESERVED = ("array", "clusters", "error", "output", "parsable", "quiet", "test-only", "wait", "wrap")
_NAME = re.compile(r"[a-z][a-z0-9-]*")


class Job(NamedTuple):
    id: str  # as squeue prints it: 123, or 123_4 in an array
    log: str


def check_submission(logs: Path, options: Options) -> None:
    """Refuse what a batch script could not hold as plain text, and a machine without Slurm."""
    for name, value in options.items():
        if not _NAME.fullmatch(name):
            raise UserError(f"{name!r} is not the name of an sbatch option. Write one as in partition=cpu")
        # sbatch accepts any unambiguous start of a name.
        if taken := next((reserved for reserved in _RESERVED if reserved.startswith(name)), None):
            raise UserError(f"sbatch's --{taken} cannot be set: shards are tracked by it")
        if value is False or not str(value).isprintable() or value == "":
            raise UserError(f"the Slurm option {name} needs one line of text as its value, not {value!r}")
    if not str(logs).isprintable() or {"%", "\\"} & set(str(logs)):
        raise UserError(f"Slurm cannot log to {str(logs)!r}: choose an --out with no %, backslash or line break")
    if missing := next((command for command in ("sbatch", "squeue", "srun") if not shutil.which(command)), None):
        raise UserError(f"{missing} is not on the PATH. Run this on a Slurm login node, or use --shard I/N")


def submit(calls: Sequence[Callable[[], object]], logs: Path, options: Options) -> list[Job]:
    """Submit the calls as one array job, with the cluster's own defaults for whatever `options` leaves out."""
    # sbatch reads a backslash as an escape even between the single quotes that submitit puts around a value.
    flags = {name: value if value is True else str(value).replace("\\", "\\\\") for name, value in options.items()}
    executor = submitit.SlurmExecutor(logs, python=f"{shlex.quote(sys.executable)} -P")
    executor.update_parameters(
        time=None,  # submitit's own default is five minutes
        wckey=None,
        array_parallelism=len(calls),
        stderr_to_stdout=True,
        use_srun=False,
        job_name=None,
        additional_parameters={"job-name": "ovt", **flags},
    )
    try:
        with redirect_stderr(io.StringIO()):  # submitit prints sbatch's complaint, and raises it too
            jobs = executor.map_array(_run, calls)
    except (FailedJobError, FailedSubmissionError) as error:
        raise UserError(f"Slurm refused the job: {error}") from error
    return [Job(job.job_id, str(job.paths.stdout)) for job in jobs]


def live_jobs() -> set[str]:
    """The ids of this user's jobs that are queued, running or being cleaned up.

    submitit asks `sacct`, which knows nothing where accounting is off, and then waits for ever on a killed job.
    """
    # A user's SQUEUE_PARTITION or SQUEUE_STATES would hide jobs.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise UserError(f"{result.stderr.strip()}\nAny submitted shards carry on. Repeat the command to follow them")
    return set(result.stdout.split())


def _run(call: Callable[[], object]) -> None:
    # submitit ignores SIGTERM in order to checkpoint. A shard needs no checkpoint, and should end when it is cancelled.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        call()
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
