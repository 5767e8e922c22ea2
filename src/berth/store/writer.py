"""The one thread that writes. Waiting writes share a commit.

With the database's write lock held, it tries each write on the fleet under the mutex, notes the
changes and undoes them all. It then writes and commits without the mutex, so readers go on, and
see the changes only once they are durable.
"""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from berth.fleet.transaction import Transaction
from berth.model.errors import Unavailable
from berth.model.journal import Entry
from berth.store import codec, commit
from berth.store.database import Database
from berth.store.replica import Replica, read_head

T = TypeVar("T")

_MAX_BATCH = 128
_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Job:
    work: Callable[[Transaction], Any]
    future: Future[Any] = field(default_factory=Future)
    result: Any = None
    error: Exception | None = None


class Writer:
    def __init__(self, database: Database, replica: Replica) -> None:
        self._database = database
        self._replica = replica
        self._queue: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._accepting = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="berth-writer", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[Transaction], T]) -> Future[T]:
        job = _Job(work)
        with self._accepting:
            if self._closed:
                raise Unavailable("Berth is stopping. Try again shortly.")
            self._queue.put(job)
        return job.future

    def close(self) -> None:
        """Finish the writes that are waiting, and take no more."""
        with self._accepting:
            self._closed = True
            self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (first := self._queue.get()) is not None:
            batch = [first]
            try:
                self._commit(batch)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    _log.exception("A commit failed")
                # Even a refusal may have rested on a write of this batch that did not last.
                for job in batch:
                    job.error = Unavailable(str(error)) if isinstance(error, Unavailable) else error
            for job in batch:
                if job.error is None:
                    job.future.set_result(job.result)
                else:
                    job.future.set_exception(job.error)

    def _commit(self, batch: list[_Job]) -> None:
        replica = self._replica
        with self._database.transaction(write=True) as connection:
            head = read_head(connection, lock=True)
            self._gather(batch)
            with replica.mutex:
                replica.catch_up(connection, head)
                rows, entries = self._decide(batch)
            if not rows:
                return
            new_head = commit.write(self._database, connection, head, rows, entries)
        with replica.mutex:
            if replica.is_at(head):  # Otherwise a reader has found the commit in the log.
                replica.advance(new_head, [row.change for row in rows])

    def _gather(self, batch: list[_Job]) -> None:
        while len(batch) < _MAX_BATCH and not self._queue.empty():
            if (job := self._queue.get()) is None:
                self._queue.put(None)
                return
            batch.append(job)

    def _decide(self, batch: list[_Job]) -> tuple[list[codec.Row], list[Entry]]:
        fleet = self._replica.fleet
        rows: dict[tuple[str, str], codec.Row] = {}
        entries: list[Entry] = []
        done: list[Transaction] = []
        try:
            for job in batch:
                try:
                    with Transaction(fleet) as tx:
                        job.result = job.work(tx)
                        own = [codec.to_row(change) for change in tx.changes()]
                except Exception as error:
                    if fleet.damaged:
                        raise
                    job.error = error
                else:
                    done.append(tx)
                    rows.update(((row.table, row.change.id), row) for row in own)
                    entries += tx.entries
        finally:
            for tx in reversed(done):
                tx.rollback()
        return list(rows.values()), entries
