"""The one thread that writes, and the bounded queue in front of it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.limits import MAX_REQUESTS_UNDER_WAY
from berth.store.batch import Committer
from berth.store.database import Database
from berth.store.fair_share import SYSTEM, WRITER, FairQueue
from berth.store.pending import PendingWrite
from berth.store.replica import Replica

T = TypeVar("T")
Batch = list[PendingWrite[Any]]

MAX_WAITING = 1_024
# Each waiting write is a request under way. While the writer is stalled, room is kept for reads.
MAX_WAITING_IN_A_STALL = MAX_REQUESTS_UNDER_WAY // 2
STALL_SECONDS = 2.0
_PROBE_SECONDS = 0.5  # How long a retry of a failing database may hold up new writes.
MAX_WAIT_SECONDS = 60.0
_MAX_BATCH = 128
# A commit takes no more writes once they have held the fleet this long: briefly if a reader is
# waiting, and otherwise for as long as other replicas can be kept from the database's lock.
_BATCH_SECONDS_IF_AWAITED, _BATCH_SECONDS = 0.025, 0.075
_IDLE_SECONDS = 1.0
_BUSY = "Too many writes are waiting. This one changed nothing: try again shortly."
_log = logging.getLogger(__name__)


class Writer:
    """Runs every write of a process, on one thread. Writes that wait together share a commit.

    Their parties take turns, by how much of the writer's time each has had.
    """

    def __init__(self, database: Database, replica: Replica) -> None:
        self.fault: str | None = None  # Why writes are failing, until one is stored again.
        self.waiting = 0
        self.last_submitted = -math.inf
        self._replica = replica
        self._pause = database.dialect.pause_for_other_writers
        self._committer = Committer(database, replica)
        self._queue = FairQueue[PendingWrite[Any]]()
        self._guard = threading.Lock()
        self._arrival = threading.Condition(self._guard)
        self._closed = False
        self._busy_since: float | None = None
        self._cut_short = False  # Whether the last batch left writes waiting for lack of time.
        self._thread = threading.Thread(target=self._run, name="berth-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Transaction], T], party: str = SYSTEM) -> PendingWrite[T]:
        job = PendingWrite(work, party, now := time.monotonic())
        busy_for = now - (self._busy_since or now)
        most = MAX_WAITING_IN_A_STALL if busy_for > STALL_SECONDS else MAX_WAITING
        with self._guard:
            if self._closed:
                raise Unavailable("Berth is stopping. Try again shortly.")
            if busy_for > _PROBE_SECONDS and (fault := self.fault):
                raise Unavailable(fault)
            if self.waiting >= most:
                raise Unavailable(_BUSY)
            self.waiting += 1
            self.last_submitted = now
            self._queue.put(party, job)
            self._arrival.notify()
        return job

    def others_wait(self, party: str) -> bool:
        return self._queue.has_others(party)

    def queued(self, party: str) -> int:
        return self._queue.count(party)

    def close(self) -> None:
        """Finish the writes that are waiting, and take no more."""
        with self._guard:
            self._closed = True
            self._arrival.notify()
        self._thread.join()
        self._committer.close()

    def _run(self) -> None:
        while True:
            with self._guard:
                self._arrival.wait_for(lambda: self._queue or self._closed, _IDLE_SECONDS)
                if self._closed and not self._queue:
                    return
            if self._queue:
                self._write()
            else:
                self._while_idle()

    def _while_idle(self) -> None:
        """Find out when a fault is over, and keep memory within reach of the log."""
        if self.fault:
            self._write(even_if_empty=True)
        elif self._replica.whole:
            self._busy_since = time.monotonic()
            with suppress(Exception):  # The next request will report it.
                self._replica.refresh()
            self._busy_since = None

    def _write(self, *, even_if_empty: bool = False) -> None:
        batch: Batch = []
        self._busy_since, self._cut_short = time.monotonic(), False
        try:
            if self._committer.commit(lambda: self._gather(batch), even_if_empty=even_if_empty):
                self._note_fault(None)
        except Unavailable as error:
            self._fail(batch, error)
        except Exception as error:
            _log.exception("A commit failed")
            batch += () if batch else self._take_all()
            for job in batch:
                job.error = error
        self._busy_since = None
        with self._guard:
            self.waiting -= len(batch)
        for job in batch:
            job.finished.set()
        if self._cut_short:
            time.sleep(self._pause)

    def _gather(self, batch: Batch) -> Iterator[PendingWrite[Any]]:
        """Move jobs from the queue to `batch` while time lasts, and yield those worth running.

        Each is charged for the time until the next is asked for. A retry starts afresh.
        """
        began = now = time.monotonic()
        with self._guard:
            while batch:
                self._queue.put_back(batch[-1].party, batch.pop())
        while self._queue and len(batch) < _MAX_BATCH:
            if now - began > _BATCH_SECONDS_IF_AWAITED and (
                now - began > _BATCH_SECONDS or self._replica.mutex.others_wait(WRITER)
            ):
                self._cut_short = True
                return
            with self._guard:
                batch.append(job := self._queue.take())
            if now - job.submitted_at > MAX_WAIT_SECONDS:  # Its client has probably gone.
                job.error = Unavailable(_BUSY)
                continue
            yield job
            started, now = now, time.monotonic()
            self._queue.charge(job.party, now - started)

    def _take_all(self) -> Batch:
        jobs: Batch = []
        with self._guard:
            while self._queue:
                jobs.append(self._queue.take())
        return jobs

    def _fail(self, batch: Batch, error: Unavailable) -> None:
        unknown = isinstance(error, OutcomeUnknown)
        fault = "The database failed during a commit." if unknown else error.message
        self._note_fault(fault)
        # Even a refusal may have rested on a write of this batch that did not last.
        for job in batch:
            stored_maybe = unknown and job.error is None
            job.error = OutcomeUnknown(error.message) if stored_maybe else Unavailable(fault)
        # Those behind would only wait for the same failure, one batch after another.
        for job in self._take_all():
            job.error = Unavailable(fault)
            batch.append(job)

    def _note_fault(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            _log.error("Writes are failing. %s", fault)
        elif self.fault and not fault:
            _log.warning("Writes work again.")
        self.fault = fault
