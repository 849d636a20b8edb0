"""Spreading work that releases the GIL over threads."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

MAX_WORKERS = 1024
_AHEAD = 4  # jobs a thread, so that one slow job does not leave the other threads idle


def usable_cores() -> int:
    """The cores that this process may run on, which under a scheduler are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_chunks(indices: range, size: int) -> list[range]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def threaded_map[T, R](function: Callable[[T], R], jobs: Iterable[T], workers: int) -> Generator[R]:
    """Yield `function(job)` for each job, in order, working only a little ahead. `jobs` may be endless."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) > _AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
