import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from berth.server import processor
from berth.service.plans import search_process

needs_two = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one processor")


@pytest.mark.parametrize(
    ("load", "own", "expected"),
    [
        ({0: 0.8, 1: 0.0}, 0.8, 0),  # Busy, but with our own work.
        ({0: 1.0, 1: 0.3}, 0.75, 1),  # Two workers, each with a thread elsewhere.
        ({0: 1.0, 1: 0.6}, 1.0, 0),
        ({0: 0.8, 1: 0.6, 2: 0.1}, 0.3, 2),
        ({0: 0.5, 1: 0.3}, 0.0, 0),
        ({1: 0.5, 2: 0.4}, 0.0, 2),  # Ours was taken from us.
        ({0: 1.0, 1: 0.9}, 0.6, None),
        ({}, 0.0, None),
    ],
)
def test_a_worker_moves_only_for_a_clear_gain(load, own, expected):
    assert processor.quietest(0, load, own) == expected


@needs_two
@pytest.mark.parametrize("crowded", [False, True])
def test_a_request_runs_where_the_worker_is_seated(monkeypatch, crowded):
    allowed = os.sched_getaffinity(0)
    seat = None if crowded else max(allowed)
    monkeypatch.setattr(processor._Seat, "__init__", lambda self: setattr(self, "processor", seat))
    monkeypatch.setattr(processor._Seat, "stay_clear", lambda self: None)
    app = processor.on_one_processor(lambda *_: os.sched_getaffinity(0))
    with ThreadPoolExecutor(
        1, initializer=os.sched_setaffinity, initargs=(0, {min(allowed)})
    ) as pool:
        assert pool.submit(app, {}, None).result() == (allowed if crowded else {seat})
    assert os.sched_getaffinity(0) == allowed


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
