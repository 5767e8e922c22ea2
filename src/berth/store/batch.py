"""Writes that share one commit, and how that commit survives faults.

With the database's write lock held, each write is made on the fleet under the mutex, and its
changes are noted. They are then written and committed without the mutex, so readers go on. The
first to come undoes them, so they are seen only once they are durable.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.journal import Entry
from berth.store import codec, commit
from berth.store.database import CommitInDoubt, Database, DatabaseFailed, retrying
from berth.store.lease import Lease
from berth.store.replica import Position, Replica, read_head

T = TypeVar("T")

_log = logging.getLogger(__name__)


class PendingWrite(Generic[T]):
    """A write, and in time its outcome. Lighter than a Future, as every claim makes one."""

    def __init__(self, work: Callable[[Transaction], T], submitted_at: float) -> None:
        self.work = work
        self.submitted_at = submitted_at
        self.result: Any = None
        self.error: Exception | None = None
        self._unfinished = threading.Lock()
        self._unfinished.acquire()

    def finish(self) -> None:
        self._unfinished.release()

    def wait(self) -> T:
        with self._unfinished:
            if self.error is not None:
                raise self.error
            return cast(T, self.result)


class Committer:
    """For one thread."""

    def __init__(self, database: Database, replica: Replica) -> None:
        self._database = database
        self._replica = replica
        self._lease = Lease(database.dialect)

    def commit(
        self, gather: Callable[[], list[PendingWrite[Any]]], *, even_if_empty: bool = False
    ) -> bool:
        """Give each job its result or error. Return whether anything was stored.

        `gather` is called once the lock is held, and again on a retry. If this raises anything
        but OutcomeUnknown, no job has changed anything.
        """

        def attempt() -> bool:
            # A reload is long, so let go of the lock for it; but not twice, or it might never end.
            if (stored := self._attempt(gather, even_if_empty, reload=False)) is None:
                self._replica.refresh()
                stored = self._attempt(gather, even_if_empty, reload=True)
            return bool(stored)

        return retrying(attempt)

    def close(self) -> None:
        self._lease.close()

    def _attempt(
        self, gather: Callable[[], list[PendingWrite[Any]]], even_if_empty: bool, *, reload: bool
    ) -> bool | None:
        new_head = None
        try:
            with self._database.routine_write() as connection:
                head = read_head(connection, lock=True)
                with self._lease.renewed(connection):
                    if not self._replica.catch_up(head, reload=reload):
                        return None
                    rows, entries = self._decide(gather(), head)
                if not rows and not even_if_empty:
                    return False
                new_head = commit.write(self._database, connection, head, rows, entries)
        except CommitInDoubt as doubt:
            if new_head is None or not self._resolve(new_head, doubt):
                raise DatabaseFailed(doubt.message) from doubt
        try:
            self._replica.committed(head, new_head, [row.change for row in rows])
        except Exception:
            _log.exception("A commit was stored but could not be applied; memory will reload")
        return True

    def _resolve(self, position: Position, doubt: CommitInDoubt) -> bool:
        """Ask the database whether a commit happened.

        Getting the lock proves that the doubtful transaction has ended. Committing on top of
        what is found makes the answer durable, whichever it is.
        """

        def ask() -> bool | None:
            with self._database.routine_write() as connection:
                head = read_head(connection, lock=True)
                happened = commit.happened(connection, head, position)
                commit.write(self._database, connection, head, [], [])
                return happened

        with suppress(Unavailable):
            if (happened := retrying(ask)) is not None:
                return happened
        raise OutcomeUnknown(
            f"{doubt.message} It is unknown whether this change was stored. "
            "Look before you repeat it."
        )

    def _decide(
        self, batch: list[PendingWrite[Any]], head: Position
    ) -> tuple[list[codec.StoredChange], list[Entry]]:
        rows: dict[tuple[str, str], codec.StoredChange] = {}
        entries: list[Entry] = []
        done: list[Transaction] = []
        as_stored = True  # Whether memory holds just what a replica will read: no tuple for a list.
        with self._replica.held():
            if self._replica.position != head:  # Only if the database has taken the lock back.
                raise DatabaseFailed("The write lock was lost. Try again.")
            fleet = self._replica.fleet
            self._replica.leave_in(done)
            for job in batch:
                try:
                    with Transaction(fleet) as tx:
                        job.result, job.error = job.work(tx), None
                        changes = tx.changes()
                        own = [codec.to_row(change) for change in changes]
                        codec.check_entries(tx.entries)
                except Exception as error:
                    if fleet.damaged:
                        raise
                    job.error = error
                else:
                    done.append(tx)
                    as_stored &= changes == [row.change for row in own]
                    rows.update(((row.table, row.change.id), row) for row in own)
                    entries += tx.entries
            if not (rows and as_stored):
                self._replica.undo_uncommitted()
        return list(rows.values()), entries
