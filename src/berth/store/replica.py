"""One process's copy of the fleet, which only ever shows committed state."""

import gc
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Table, bindparam, select

from berth.fleet.fleet import Change, Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Unavailable
from berth.model.records import Record
from berth.store import codec, schema, tables
from berth.store.database import Database, retrying
from berth.store.dialects.base import execute
from berth.store.fair_share import URGENT, FairLock

_READ_HEAD = "SELECT revision, stamp, (SELECT version_num FROM alembic_version) FROM head"
_READ_LOG = (
    select(tables.change_log)
    .where(tables.change_log.c.revision.between(bindparam("first"), bindparam("last")))
    .order_by(tables.change_log.c.revision)
)
_LOG_PAGE = 64
_RECORD_PAGE = 500
_WAIT_WHILE_FAILING_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Position(NamedTuple):
    revision: int
    stamp: int


NOWHERE = Position(-1, 0)


def read_head(connection: Connection, *, lock: bool = False) -> Position:
    """SQLite has no row locks: there, the write transaction is the lock."""
    locking = " FOR UPDATE" if lock and connection.dialect.name != "sqlite" else ""
    return _position(execute(connection, _READ_HEAD + locking).fetchall())


def _position(rows: Sequence[Any]) -> Position:
    if not rows or rows[0][2] is None:
        raise Unavailable("The database is incomplete. Is a restore under way?")
    revision, stamp, version = rows[0]
    if version != tables.VERSION:
        raise Unavailable(schema.mismatch("The database", version))
    return Position(revision, stamp)


def logged_commits(
    database: Database, reached: Position, head: Position
) -> Iterator[tuple[Position, list[Change]]]:
    """The commits after `reached`, up to `head` or to where the log stops leading there."""
    pieces = []
    while reached.revision < head.revision:
        first = reached.revision + 1
        span = {"first": first, "last": min(head.revision, first + _LOG_PAGE)}
        with database.connect() as connection:
            entries = connection.execute(_READ_LOG, span).all()
        if not entries:
            return
        for revision, stamp, parent_stamp, body in entries:
            if body is None or reached != (revision - 1, parent_stamp):
                return
            reached = Position(revision, stamp)
            pieces.append(body)
            if not body.startswith(codec.MORE_FOLLOWS):
                yield reached, codec.decode_log(pieces)
                pieces = []


def read_records(connection: Connection) -> Iterator[Record]:
    """Everything, a page at a time: the text of a whole table might not fit beside the fleet."""
    # Memberships come last, so that they can share the ids of their servers.
    for name, table in sorted(tables.records.items(), key=lambda item: item[0] == "memberships"):
        try:
            for text in _joined_pages(connection, table):
                yield from codec.read_many(name, text)
        except msgspec.DecodeError:
            for page in tables.pages(connection, table, _RECORD_PAGE):
                for id_, body in page:
                    codec.read_row(name, id_, body)  # Raises, and names the row.
            raise


def _load(connection: Connection) -> Fleet:
    try:
        return Fleet(read_records(connection))
    except KeyError as error:  # Loading looks up only providers.
        raise codec.missing_provider(error.args[0]) from error


def _joined_pages(connection: Connection, table: Table) -> Iterator[str]:
    if connection.dialect.name != "sqlite":
        for page in tables.pages(connection, table, _RECORD_PAGE):
            yield ",".join([body for _, body in page])
        return
    # Python's driver gives up the GIL for each row, which costs more than reading it.
    query = (
        f"SELECT max(id), group_concat(body) FROM (SELECT id, body FROM {table.name} "
        f"WHERE id {{}} ? ORDER BY id LIMIT {_RECORD_PAGE})"
    )
    last, text = connection.exec_driver_sql(query.format(">="), ("",)).one()
    while text is not None:
        yield text
        last, text = connection.exec_driver_sql(query.format(">"), (last,)).one()


class Replica:
    """A fleet that follows the database. Use `fleet` only with `mutex` held."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.mutex = FairLock()
        self._uncommitted: list[Transaction] = []
        self.fleet = Fleet()
        self.position = NOWHERE
        self._checking = threading.Lock()  # Taken before the mutex.
        self._checks_begun = self._checks_done = 0
        self._failure: str | None = None  # Of the last check.

    @property
    def whole(self) -> bool:
        """Whether the fleet is that of some commit. Certain only under the mutex."""
        return self.position != NOWHERE and not self.fleet.damaged

    @contextmanager
    def held(self, party: str, only: type[Record] | None = None) -> Iterator[None]:
        """Take the mutex, and hide what is not committed; or at least that of `only` one kind."""
        self.mutex.acquire(party)
        try:
            if only is None or any(tx.touches(only) for tx in self._uncommitted):
                self.undo_uncommitted()
            yield
        finally:
            self.mutex.release()

    def leave_in(self, transactions: list[Transaction]) -> None:
        """Let writes stay in the fleet during their commit, unless somebody comes to look."""
        self._uncommitted = transactions

    def undo_uncommitted(self) -> None:
        """A damaged fleet is left as it is, to be reloaded."""
        try:
            while self._uncommitted and not self.fleet.damaged:
                self._uncommitted.pop().rollback()
        except BaseException:
            self.position = NOWHERE
            raise

    def refresh(self) -> None:
        """Take in every commit made before this call.

        Callers that wait share the next check, so a process needs one connection for all its
        reads, and a database that does not answer holds up one request, not every thread.
        """
        arrived, failure = self._checks_begun, self._failure
        if not self._checking.acquire(timeout=_WAIT_WHILE_FAILING_SECONDS if failure else -1):
            raise Unavailable(str(failure))
        try:
            # A failure is shared even by those who came after its check began.
            if self._checks_done <= arrived and not (self._failure and not failure):
                self._check()
            if self._failure:
                raise Unavailable(self._failure)
        finally:
            self._checking.release()

    def catch_up(self, head: Position, *, reload: bool) -> bool:
        """Go to `head`, with its lock and the mutex held. False if it may not reload and must."""
        self.undo_uncommitted()
        if self._follow(head):
            return True
        if reload:
            self._reload()
        return reload

    def committed(self, parent: Position, position: Position, changes: Iterable[Change]) -> None:
        """Take in this process's own commit, unless a reader has found it in the log."""
        self.mutex.acquire(URGENT)
        try:
            if self.position == parent:
                self._advance(position, changes, own=True)
        finally:
            self.mutex.release()

    def _check(self) -> None:
        self._checks_begun += 1
        try:
            retrying(self._go_to_head)
            self._failure = None
        except Unavailable as error:
            self._failure = error.message
        self._checks_done = self._checks_begun

    def _go_to_head(self) -> None:
        position = self.position
        head = _position(self._database.poll(_READ_HEAD))
        if head == position and self.whole:
            return
        self.mutex.acquire(URGENT)
        try:
            if self.position not in (position, head):  # The writer may have gone past `head`.
                head = _position(self._database.poll(_READ_HEAD))
            if not self._follow(head):
                self._reload()
        finally:
            self.mutex.release()

    def _follow(self, head: Position) -> bool:
        """Apply the log up to `head`. False if it does not lead there from here."""
        if not self.whole:
            return False
        for position, changes in logged_commits(self._database, self.position, head):
            self._advance(position, changes)
        return self.position == head

    def _advance(self, position: Position, changes: Iterable[Change], *, own: bool = False) -> None:
        try:
            if own and self._uncommitted:
                self._uncommitted = []
            else:
                self.undo_uncommitted()
                self.fleet.apply(changes)
            if self.fleet.columns.worn:
                self.fleet = Fleet(self.fleet.records())
        except BaseException:
            self.position = NOWHERE
            raise
        self.position = position

    def _reload(self) -> None:
        began, former = time.monotonic(), self.position
        with self._database.transaction(write=False) as connection:
            position = read_head(connection)
            self._uncommitted, self.position = [], NOWHERE
            self.fleet = Fleet()
            if former != NOWHERE:
                gc.collect()  # Two fleets might not fit in memory, and the old one is a cycle.
            self.fleet = _load(connection)
            self.position = position
        if former != NOWHERE:
            _log.warning(
                "Reloaded in %.1f s: the log does not lead from revision %d to %d. "
                "That follows a restore, a very large change or a long absence.",
                time.monotonic() - began,
                former.revision,
                position.revision,
            )
