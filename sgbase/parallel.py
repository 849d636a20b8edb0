"""Mapping a function over forked processes, which share the parent's memory and so need no input copied."""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from sgbase.errors import UserError
from sgbase.threads import usable_cores

MAX_WORKERS = 8
# Starting a process costs about as much as a few jobs.
_JOBS_PER_WORKER = 4

_inherited: tuple[Callable[[Any], Any], Sequence[Any]]


def forked_map[T, R](function: Callable[[T], R], jobs: Sequence[T], workers: int | None = None) -> Iterator[R]:
    """Yield `function(job)` for each job, in order. Only the results are pickled, so `function` may be a closure.

    `workers` defaults to the usable cores, up to `MAX_WORKERS`. The work stays in this process when there is
    little of it, inside a daemon process, and outside Linux, where forking is unsafe or absent.
    """
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        workers = 1
    elif workers is None:
        workers = min(usable_workers(), len(jobs) // _JOBS_PER_WORKER)
    if workers <= 1:
        yield from map(function, jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (function, jobs))
    try:
        yield from pool.map(_run, range(len(jobs)))
    except BrokenExecutor as error:
        raise UserError("A worker process was killed, most likely because memory ran out") from error
    finally:
        pool.shutdown(cancel_futures=True)


def usable_workers() -> int:
    return min(usable_cores(), MAX_WORKERS)


def _inherit(function: Callable[[Any], Any], jobs: Sequence[Any]) -> None:
    global _inherited
    _inherited = function, jobs
    gc.freeze()  # a collection would write to every inherited object, and so copy the pages that hold them
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent alone reports Ctrl-C


def _run(index: int) -> Any:
    function, jobs = _inherited
    return function(jobs[index])
