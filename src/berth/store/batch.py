"""Writes that share one commit, and how that commit survives faults.

With the database's write lock held, each write is made on the fleet under the mutex, and its
changes are noted. They are then written and committed without the mutex, so readers go on. A
reader that comes meanwhile first undoes them in memory, so they are seen only once durable.
"""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from berth.fleet.fleet import Change
from berth.fleet.transaction import Transaction
from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.journal import Entry
from berth.model.records import Sequence
from berth.store import codec, commit
from berth.store.database import CommitInDoubt, Database, DatabaseFailed, retrying
from berth.store.fair_share import WRITER
from berth.store.lease import Lease
from berth.store.pending import PendingWrite
from berth.store.replica import Position, Replica, read_head

Gather = Callable[[], Iterable[PendingWrite[Any]]]

MUTEX_WAIT_SECONDS = 0.05  # The most that it waits for the mutex with the database's lock held.
_BATCH_BYTES = 4 << 20
_log = logging.getLogger(__name__)


class _Obstacle(Enum):
    """Why an attempt gave the database's lock back without running any write."""

    MUTEX_HELD = auto()
    RELOAD_NEEDED = auto()


class Committer:
    """Runs batches of writes and commits them, for one thread."""

    def __init__(self, database: Database, replica: Replica) -> None:
        self._database = database
        self._replica = replica
        self._lease = Lease(database.dialect)

    def commit(self, gather: Gather, *, even_if_empty: bool = False) -> bool:
        """Give each job its result or error. Return whether anything was stored.

        `gather` is called once the lock is held, and again on a retry. If this raises anything
        but OutcomeUnknown, no job has changed anything.
        """

        def attempt() -> bool:
            # Other replicas wait for the database's lock, so nothing long is waited for under it.
            reload, reserved_for = False, MUTEX_WAIT_SECONDS
            while isinstance(outcome := self._attempt(gather, even_if_empty, reload), _Obstacle):
                if outcome is _Obstacle.RELOAD_NEEDED:
                    self._replica.refresh()
                    reload = True  # A second one is made under the lock, or it might never end.
                else:
                    reserved_for *= 2
                    self._replica.mutex.reserve(WRITER, reserved_for)
            return outcome

        return retrying(attempt)

    def close(self) -> None:
        self._lease.close()

    def _attempt(self, gather: Gather, even_if_empty: bool, reload: bool) -> bool | _Obstacle:
        new_head = None
        try:
            with self._database.routine_write() as connection:
                head = read_head(connection, lock=True)
                with self._lease.renewed(connection):
                    if not self._replica.mutex.acquire(WRITER, MUTEX_WAIT_SECONDS):
                        return _Obstacle.MUTEX_HELD
                    try:
                        if not self._replica.catch_up(head, reload=reload):
                            return _Obstacle.RELOAD_NEEDED
                        rows, entries = self._decide(gather(), head)
                    finally:
                        self._replica.mutex.release()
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

        def look_up() -> bool | None:
            with self._database.routine_write() as connection:
                head = read_head(connection, lock=True)
                happened = commit.happened(connection, head, position)
                commit.write(self._database, connection, head, [], [])
                return happened

        with suppress(Unavailable):
            if (happened := retrying(look_up)) is not None:
                return happened
        raise OutcomeUnknown(
            f"{doubt.message} It is unknown whether this change was stored. "
            "Look before you repeat it."
        )

    def _decide(
        self, jobs: Iterable[PendingWrite[Any]], head: Position
    ) -> tuple[list[codec.StoredChange], list[Entry]]:
        """Run writes on the fleet, under the mutex. Return the rows and entries to store."""
        if self._replica.position != head:  # Only if the database has taken the lock back.
            raise DatabaseFailed("The write lock was lost. Try again.")
        fleet = self._replica.fleet
        rows: dict[tuple[str, str], codec.StoredChange] = {}
        sequences: dict[str, object] = {}  # Every write moves several, so they are encoded last.
        entries: list[Entry] = []
        done: list[Transaction] = []
        size = 0
        as_stored = True  # Whether memory holds just what a replica will read: no tuple for a list.
        self._replica.leave_in(done)
        for job in jobs:
            try:
                with Transaction(fleet) as tx:
                    job.result, job.error = job.work(tx), None
                    own = [codec.to_row(change) for change in tx.changes(but=Sequence)]
                    codec.check_entries(tx.entries)
            except Exception as error:
                if fleet.damaged:
                    raise
                job.error = error
                continue
            done.append(tx)
            entries += tx.entries
            sequences.update(tx.before().get(Sequence, ()))
            for row in own:
                rows[row.table, row.change.id] = row
                as_stored &= row.change.record == fleet.all(row.change.kind).get(row.change.id)
                size += len(row.body)
            if size > _BATCH_BYTES:
                break
        stored = [
            codec.to_row(Change(Sequence, id_, fleet.sequences.get(id_))) for id_ in sequences
        ]
        stored += rows.values()
        if not (stored and as_stored):
            self._replica.undo_uncommitted()
        return stored, entries
