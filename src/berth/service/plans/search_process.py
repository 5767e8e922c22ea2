"""Long searches run in a process of their own, on a snapshot, so that the server keeps answering.

The child hands over its best so far when it is told to stop, or when its server has died.
"""

import contextlib
import gc
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.snapshot import Snapshot
from berth.load.expected import ExpectedLoad
from berth.model.errors import BerthError, Unavailable
from berth.model.records import KINDS, Record
from berth.model.schema.capacity import FailureQuery, Failures
from berth.model.schema.plans import Batch, Goal, Plan, Progress, Rebalance
from berth.model.schema.report import FleetReport, ReportQuery
from berth.planner.deadline import Deadline

_TICK = 0.2
_PAGE = 5_000
_GRACE = 300  # Seconds past the limit, for the greedy pass over a huge batch.


class SearchJob(msgspec.Struct):
    """A goal to plan for, a question about failures, or a report to write."""

    goal: Goal | None = None
    failures: FailureQuery | None = None
    report: ReportQuery | None = None
    load: ExpectedLoad | None = None  # For a rebalance by measured load.
    project: str = ""
    strategy: str = "balanced"
    asked_at: float = msgspec.field(default_factory=time.time)

    @property
    def time_limit(self) -> float:
        return (self.goal or self.failures or self.report or FailureQuery()).time_limit


class SearchUpdate(msgspec.Struct):
    """What the child says: its progress, or else one result."""

    progress: Progress | None = None
    plan: Plan | None = None
    failures: Failures | None = None
    report: FleetReport | None = None
    error: str | None = None


def run(
    job: SearchJob, records: Snapshot, go_on: Callable[[Progress | None], bool]
) -> SearchUpdate:
    """Call `go_on` several times a second with the latest progress; False asks for the result."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or the child starts one for each core.
    # A fork would copy the server's threads' locks, and its connections to the database.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(theirs, job), daemon=True)
    child.start()
    theirs.close()
    # The child takes a while to start reading, and `go_on` must be heard from meanwhile.
    sender = threading.Thread(target=_send_records, args=(ours, records), daemon=True)
    sender.start()
    try:
        with contextlib.suppress(EOFError, OSError):
            progress, is_stopping = None, False
            while time.time() < job.asked_at + job.time_limit + _GRACE:
                if ours.poll(_TICK):
                    update: SearchUpdate = ours.recv()
                    if update.progress is None:
                        return update
                    progress = update.progress
                if not (go_on(progress) or is_stopping or sender.is_alive()):
                    is_stopping = True
                    with contextlib.suppress(BrokenPipeError):  # Its result is on the way.
                        ours.send("stop")
        raise Unavailable("The search ended with no result. The server's log may say why.")
    finally:
        child.kill()
        child.join()
        sender.join()
        ours.close()


def _send_records(child: Connection, records: Snapshot) -> None:
    """As JSON, which for records is several times faster than a pickle.

    A page at a time: all at once would double the fleet's memory, and keep requests waiting.
    """
    with contextlib.suppress(OSError):
        for table, rows in records.items():
            for start in range(0, len(rows), _PAGE):
                child.send((table, msgspec.json.encode(rows[start : start + _PAGE])))
        child.send(None)


def _received_records(parent: Connection) -> Iterator[Record]:
    for table, page in iter(parent.recv, None):
        yield from msgspec.json.decode(page, type=list[KINDS[table]])  # type: ignore[valid-type]


def _serve(parent: Connection, job: SearchJob) -> None:
    """The child's whole life."""

    def stop_when_told() -> None:
        with contextlib.suppress(EOFError, OSError):
            parent.recv()
        deadline.stop()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is the parent's to say.
    gc.set_threshold(100_000)  # Loading makes no garbage, and the collector would double its time.
    with contextlib.suppress(EOFError, BrokenPipeError, ConnectionResetError):
        fleet = Fleet(_received_records(parent))
        spent = max(time.time() - job.asked_at, 0)
        deadline = Deadline(job.time_limit, lambda best: parent.send(SearchUpdate(best)), spent)
        threading.Thread(target=stop_when_told, daemon=True).start()
        try:
            parent.send(_search(fleet, job, deadline))
        except BerthError as error:
            parent.send(SearchUpdate(error=str(error)))
    os._exit(0)  # Freeing a large fleet object by object is slow.


def _search(fleet: Fleet, job: SearchJob, deadline: Deadline) -> SearchUpdate:
    from berth.planner.batch.pack import plan_batch, read_batch
    from berth.planner.capacity.failure import survey
    from berth.planner.moves.goals import plan_moves
    from berth.planner.moves.measured import plan_by_load
    from berth.planner.report.survey import report
    from berth.scheduler.scoring import strategy_named

    if job.failures is not None:
        return SearchUpdate(failures=survey(fleet, job.failures.scope, deadline))
    if job.report is not None:
        return SearchUpdate(report=report(fleet, job.report, deadline))
    assert job.goal is not None
    if isinstance(job.goal, Batch):
        return SearchUpdate(
            plan=plan_batch(fleet, read_batch(fleet, job.goal, job.project), deadline)
        )
    if isinstance(job.goal, Rebalance) and job.load is not None:
        return SearchUpdate(plan=plan_by_load(fleet, job.goal, job.load, deadline=deadline))
    strategy = strategy_named(job.strategy)
    return SearchUpdate(plan=plan_moves(fleet, job.goal, strategy=strategy, deadline=deadline))
