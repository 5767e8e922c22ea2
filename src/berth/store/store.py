"""The database and its copy in memory, as one thing to read and write."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import select

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.journal import Entry
from berth.store import schema, tables
from berth.store.database import Database
from berth.store.replica import Replica, read_head
from berth.store.writer import Writer

T = TypeVar("T")


class Store:
    """Safe to share between threads. Calls must not nest."""

    def __init__(self, path_or_url: str) -> None:
        self.database = Database(path_or_url)
        schema.upgrade(self.database)
        self._replica = Replica(self.database)
        self._writer = Writer(self.database, self._replica)

    @contextmanager
    def read(self) -> Iterator[Fleet]:
        """The fleet with every acknowledged write in it. Others wait meanwhile: do no I/O."""
        replica = self._replica
        with self.database.connect() as connection:
            head = read_head(connection)
        with replica.mutex:
            if not replica.is_at(head):
                with self.database.connect() as connection:
                    replica.catch_up(connection, read_head(connection))
            yield replica.fleet

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on the latest state, and return its result once the change is durable.

        It runs in the writer's thread, and must change nothing but the transaction.
        If it raises, or breaks a rule, nothing is changed and the error is raised here.
        """
        return self._writer.submit(work).result()

    def entries(
        self,
        journal: str,
        project: str | None,
        *,
        after: int = 0,
        before: int = 2**63 - 1,
        limit: int,
        newest_first: bool = False,
    ) -> list[Entry]:
        """Part of a journal; of every project if `project` is None."""
        columns = tables.journal.c
        query = (
            select(tables.journal)
            .where(columns.journal == journal, columns.number > after, columns.number < before)
            .order_by(columns.number.desc() if newest_first else columns.number)
            .limit(limit)
        )
        if project is not None:
            query = query.where(columns.project == project)
        with self.database.connect() as connection:
            return [Entry(*row) for row in connection.execute(query)]

    def close(self) -> None:
        self._writer.close()
        self.database.close()
