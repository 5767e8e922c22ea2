import os
import subprocess
import sys

import psutil
import pytest

from berth.server.processor import quietest
from berth.service import search_process
from tests.support.server import Server

needs_two = pytest.mark.skipif(psutil.cpu_count() < 2, reason="there is one processor")


@pytest.mark.parametrize(
    ("load", "own", "expected"),
    [
        ({0: 1.0, 1: 0.0}, 0.95, 0),  # Busy, but with our own work.
        ({0: 1.0, 1: 0.6, 2: 0.1}, 0.5, 2),
        ({0: 1.0, 1: 0.9}, 0.0, 0),
        ({1: 0.9, 2: 0.8}, 0.0, 2),  # Ours was taken from us.
    ],
)
def test_a_worker_moves_only_for_a_clear_gain(load, own, expected):
    assert quietest(0, load, own) == expected


@needs_two
def test_requests_are_served_on_one_processor_and_the_main_thread_keeps_all(tmp_path):
    with Server(tmp_path) as server:
        worker = max(psutil.Process(server.process.pid).children(), key=psutil.Process.num_threads)
        assert min(len(os.sched_getaffinity(thread.id)) for thread in worker.threads()) == 1
        assert os.sched_getaffinity(worker.pid) == os.sched_getaffinity(0)


@needs_two
def test_a_search_may_use_every_processor():
    allowed = os.sched_getaffinity(0)
    with subprocess.Popen(
        [sys.executable, "-m", search_process.__name__],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: os.sched_setaffinity(0, {min(allowed)}),
    ) as child:
        child.stdin.write(b" " * (1 << 20))  # Returns only once the child reads its job.
        found = os.sched_getaffinity(child.pid)
        child.kill()
        child.stdin.raw.close()
    assert found == allowed
