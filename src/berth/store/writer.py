"""The one thread that writes, and the bounded queue in front of it."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.limits import MAX_REQUESTS_UNDER_WAY
from berth.store.batch import Committer, PendingWrite
from berth.store.database import Database
from berth.store.replica import Replica

T = TypeVar("T")

WRITER_THREAD = "berth-writer"
MAX_WAITING = 1_024
# Each waiting write holds a request thread. While the writer is stalled, some are kept for reads.
MAX_WAITING_IN_A_STALL = MAX_REQUESTS_UNDER_WAY // 2
STALL_SECONDS = 2.0
_PROBE_SECONDS = 0.5  # How long a retry of a failing database may hold up new writes.
MAX_WAIT_SECONDS = 60.0
_MAX_BATCH = 128
_IDLE_SECONDS = 1.0
_BUSY = "Too many writes are waiting. This one changed nothing: try again shortly."
_log = logging.getLogger(__name__)


class Writer:
    def __init__(self, database: Database, replica: Replica) -> None:
        self.fault: str | None = None  # Why writes are failing, until one is stored again.
        self.waiting = 0
        self._replica = replica
        self._committer = Committer(database, replica)
        self._queue: queue.SimpleQueue[PendingWrite[Any] | None] = queue.SimpleQueue()
        self._accepting = threading.Lock()
        self._closed = False
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._run, name=WRITER_THREAD, daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Transaction], T]) -> PendingWrite[T]:
        job = PendingWrite(work, now := time.monotonic())
        busy_for = now - (self._busy_since or now)
        most = MAX_WAITING_IN_A_STALL if busy_for > STALL_SECONDS else MAX_WAITING
        with self._accepting:
            if self._closed:
                raise Unavailable("Berth is stopping. Try again shortly.")
            if busy_for > _PROBE_SECONDS and (fault := self.fault):
                raise Unavailable(fault)
            if self.waiting >= most:
                raise Unavailable(_BUSY)
            self.waiting += 1
            self._queue.put(job)
        return job

    def close(self) -> None:
        """Finish the writes that are waiting, and take no more."""
        with self._accepting:
            self._closed = True
            self._queue.put(None)
        self._thread.join()
        self._committer.close()

    def _run(self) -> None:
        while True:
            try:
                first = self._queue.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._while_idle()
                continue
            if first is None:
                return
            self._write([first])

    def _while_idle(self) -> None:
        """Find out when a fault is over, and keep memory within reach of the log."""
        if self.fault:
            self._write([], even_if_empty=True)
        elif self._replica.whole:
            self._busy_since = time.monotonic()
            with suppress(Exception):  # The next request will report it.
                self._replica.refresh()
            self._busy_since = None

    def _write(self, batch: list[PendingWrite[Any]], *, even_if_empty: bool = False) -> None:
        self._busy_since = time.monotonic()
        try:
            if self._committer.commit(lambda: self._gather(batch), even_if_empty=even_if_empty):
                self._note_fault(None)
        except Unavailable as error:
            self._fail(batch, error)
        except Exception as error:
            _log.exception("A commit failed")
            for job in batch:
                job.error = error
        self._busy_since = None
        with self._accepting:
            self.waiting -= len(batch)
        for job in batch:
            job.finish()

    def _gather(self, batch: list[PendingWrite[Any]]) -> list[PendingWrite[Any]]:
        """Add what is waiting, and return the jobs that are worth running."""
        batch += self._take(_MAX_BATCH - len(batch))
        too_old = time.monotonic() - MAX_WAIT_SECONDS  # Its client has probably gone.
        for job in batch:
            if job.submitted_at < too_old:
                job.error = Unavailable(_BUSY)
        return [job for job in batch if job.submitted_at >= too_old]

    def _take(self, most: int) -> list[PendingWrite[Any]]:
        jobs: list[PendingWrite[Any]] = []
        while len(jobs) < most and not self._queue.empty():
            if (job := self._queue.get()) is None:
                self._queue.put(None)
                break
            jobs.append(job)
        return jobs

    def _fail(self, batch: list[PendingWrite[Any]], error: Unavailable) -> None:
        unknown = isinstance(error, OutcomeUnknown)
        fault = "The database failed during a commit." if unknown else error.message
        self._note_fault(fault)
        # Even a refusal may have rested on a write of this batch that did not last.
        for job in batch:
            stored_maybe = unknown and job.error is None
            job.error = OutcomeUnknown(error.message) if stored_maybe else Unavailable(fault)
        # Those behind would only wait for the same failure, one batch after another.
        for job in self._take(MAX_WAITING):
            job.error = Unavailable(fault)
            batch.append(job)

    def _note_fault(self, fault: str | None) -> None:
        if fault and fault != self.fault:
            _log.error("Writes are failing. %s", fault)
        elif self.fault and not fault:
            _log.warning("Writes work again.")
        self.fault = fault
