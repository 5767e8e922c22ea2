"""One process's copy of the fleet, which only ever shows committed state."""

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from berth.fleet.fleet import Change, Fleet
from berth.model.records import Record
from berth.store import codec, tables
from berth.store.database import Database

_READ_HEAD = select(tables.head.c.revision, tables.head.c.stamp)
_LOCK_HEAD = _READ_HEAD.with_for_update()
_READ_LOG = (
    select(tables.change_log)
    .where(tables.change_log.c.revision.between(bindparam("first"), bindparam("last")))
    .order_by(tables.change_log.c.revision)
)
_SPARE_ROWS = 10_000


class Position(NamedTuple):
    revision: int
    stamp: int


NOWHERE = Position(-1, 0)


def read_head(connection: Connection, *, lock: bool = False) -> Position:
    return Position(*connection.execute(_LOCK_HEAD if lock else _READ_HEAD).one())


def read_records(connection: Connection) -> Iterator[Record]:
    for name, table in tables.records.items():
        yield from map(codec.DECODERS[name], connection.execute(select(table.c.body)).scalars())


class Replica:
    """Hold `mutex` to use `fleet` or call any method."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.mutex = threading.Lock()
        self.fleet = Fleet()
        self.position = NOWHERE

    def is_at(self, head: Position) -> bool:
        return self.position == head and not self.fleet.damaged

    def catch_up(self, connection: Connection, head: Position) -> None:
        """Follow the log to `head`, which must have been read under the mutex or the write lock."""
        if self.is_at(head):
            return
        if self.position != NOWHERE and not self.fleet.damaged:
            span = {"first": self.position.revision + 1, "last": head.revision}
            for revision, stamp, parent_stamp, body in connection.execute(_READ_LOG, span).all():
                if body is None or self.position != (revision - 1, parent_stamp):
                    break
                self.advance(Position(revision, stamp), codec.decode_log(body))
        if not self.is_at(head):
            self._reload()

    def advance(self, position: Position, changes: Iterable[Change]) -> None:
        self.position = NOWHERE  # Until the whole change is in.
        self.fleet.apply(changes)
        columns = self.fleet.columns
        if len(columns) > 2 * len(columns.rows) + _SPARE_ROWS:
            self.fleet = Fleet(self.fleet.records())  # Drops the rows of deleted providers.
        self.position = position

    def _reload(self) -> None:
        self.fleet, self.position = Fleet(), NOWHERE  # Two fleets might not fit in memory.
        with self._database.transaction(write=False) as connection:
            position = read_head(connection)
            self.fleet = Fleet(read_records(connection))
        self.position = position
