"""Long searches run in a process of their own, on a snapshot, so that the server keeps answering.

The child reads one line, the job. It writes a line for each report, and last the result. When its
input closes it hands over its best so far, which also ends it soon after a server that has died.
"""

import contextlib
import gc
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import IO

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.snapshot import Snapshot
from berth.model.errors import BerthError, Unavailable
from berth.model.records import KINDS
from berth.model.schema.capacity import FailureQuery, Failures
from berth.model.schema.plans import Batch, Goal, Plan, Progress
from berth.planner.deadline import Deadline

_TICK = 0.2
_GRACE = 300  # Seconds past the limit, for the greedy pass over a huge batch.


class SearchJob(msgspec.Struct):
    """A goal to plan for, or else a question about failures."""

    goal: Goal | None = None
    failures: FailureQuery | None = None
    project: str = ""
    strategy: str = "balanced"
    asked_at: float = msgspec.field(default_factory=time.time)
    records: dict[str, msgspec.Raw] = {}

    @property
    def time_limit(self) -> float:
        return (self.goal or self.failures or FailureQuery()).time_limit


class SearchUpdate(msgspec.Struct, omit_defaults=True):
    progress: Progress | None = None
    plan: Plan | None = None
    failures: Failures | None = None
    error: str | None = None


def run(
    job: SearchJob, records: Snapshot, go_on: Callable[[Progress | None], bool]
) -> SearchUpdate:
    """Call `go_on` several times a second with the latest progress; False asks for the result."""
    job.records = {name: msgspec.Raw(msgspec.json.encode(rows)) for name, rows in records.items()}
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert child.stdin is not None
    try:
        threading.Thread(target=_pump, args=(child.stdout, lines), daemon=True).start()
        with contextlib.suppress(BrokenPipeError):
            child.stdin.write(msgspec.json.encode(job) + b"\n")
            child.stdin.flush()
        progress = None
        while time.time() < job.asked_at + job.time_limit + _GRACE:
            with contextlib.suppress(queue.Empty):
                if not (line := lines.get(timeout=_TICK)):
                    break
                report = msgspec.json.decode(line, type=SearchUpdate)
                if report.progress is None:
                    return report
                progress = report.progress
            if not go_on(progress):
                child.stdin.close()
        raise Unavailable("The search ended with no result. The server's log may say why.")
    finally:
        child.kill()
        child.wait()
        with contextlib.suppress(BrokenPipeError):
            child.stdin.close()


def _pump(stream: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with stream:
        for line in stream:
            if line.endswith(b"\n"):
                lines.put(line)
    lines.put(b"")


def _search(job: SearchJob, deadline: Deadline) -> SearchUpdate:
    from berth.planner.batch.pack import plan_batch, read_batch
    from berth.planner.capacity.failure import survey
    from berth.planner.moves.goals import plan_moves
    from berth.scheduler.scoring import strategy_named

    gc.disable()  # Loading makes no garbage, and the collector would double its time.
    tables = (msgspec.json.decode(raw, type=list[KINDS[name]]) for name, raw in job.records.items())  # type: ignore[valid-type]
    fleet = Fleet(record for table in tables for record in table)
    gc.freeze()
    gc.enable()
    if job.failures is not None:
        return SearchUpdate(failures=survey(fleet, job.failures.scope, deadline))
    assert job.goal is not None
    if isinstance(job.goal, Batch):
        return SearchUpdate(
            plan=plan_batch(fleet, read_batch(fleet, job.goal, job.project), deadline)
        )
    strategy = strategy_named(job.strategy)
    return SearchUpdate(plan=plan_moves(fleet, job.goal, strategy=strategy, deadline=deadline))


def _main() -> None:
    def send(report: SearchUpdate) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
        sys.stdout.buffer.flush()

    def stop_at_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        deadline.stop()

    with contextlib.suppress(AttributeError, OSError):  # Leave the worker's one processor.
        os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=SearchJob)
    spent = max(time.time() - job.asked_at, 0)
    deadline = Deadline(job.time_limit, lambda progress: send(SearchUpdate(progress)), spent)
    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    try:
        send(_search(job, deadline))
    except BerthError as error:
        send(SearchUpdate(error=str(error)))


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt):
        _main()
    os._exit(0)  # Freeing a large fleet object by object is slow.
