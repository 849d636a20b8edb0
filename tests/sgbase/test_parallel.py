import os
import sys

import pytest

from sgbase.errors import UserError
from sgbase.parallel import forked_map

forks = pytest.mark.skipif(sys.platform != "linux", reason="the work stays in one process")


@forks
def test_closures_run_in_other_processes_and_results_keep_their_order():
    offset = 100
    results = list(forked_map(lambda job: (job + offset, os.getpid()), range(50), workers=2))
    assert [value for value, _ in results] == list(range(100, 150))
    assert os.getpid() not in {process for _, process in results}


def test_a_little_work_stays_in_this_process():
    assert set(forked_map(lambda _: os.getpid(), range(3))) == {os.getpid()}


@pytest.mark.parametrize("workers", [1, 2])
def test_the_earliest_failure_is_the_one_raised(workers):
    def fail_from_seven(job):
        if job >= 7:
            raise UserError(f"job {job}")

    with pytest.raises(UserError, match=r"^job 7$"):
        list(forked_map(fail_from_seven, range(40), workers))


@forks
def test_a_killed_worker_is_reported_and_does_not_hang():
    with pytest.raises(UserError, match="worker process was killed"):
        list(forked_map(lambda _: os._exit(1), range(10), workers=2))
