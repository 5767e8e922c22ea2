"""The database and its copy in memory, as one thing to read and write."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import select

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Unavailable
from berth.model.journal import Entry
from berth.model.records import Record
from berth.store import codec, comparison, schema, tables
from berth.store.database import Database, retrying
from berth.store.fair_share import SYSTEM
from berth.store.heartbeats import Heartbeats
from berth.store.replica import Replica
from berth.store.writer import Writer

T = TypeVar("T")


class Store:
    """The fleet, to read and to change durably. Threads may share it; calls must not nest."""

    def __init__(self, path_or_url: str) -> None:
        self.database = Database(path_or_url)
        self._replica = Replica(self.database)
        try:
            schema.upgrade(self.database)
            self._replica.refresh()  # Now, as a large load could outlast the first write's wait.
        except BaseException:
            self.database.close()
            raise
        self._readers: list[str] = []  # The party of each read, whether it runs or still waits.
        self.heartbeats = Heartbeats(self.database)
        self._writer = Writer(self.database, self._replica)

    @contextmanager
    def read(self, only: type[Record] | None = None) -> Iterator[Fleet]:
        """The fleet with every acknowledged write in it. Others wait meanwhile: do no I/O.

        A promise to look at `only` one kind of record spares a commit under way some work.
        """
        replica, party = self._replica, self._party()
        self._readers.append(party)
        try:
            while True:
                replica.refresh()
                with replica.held(party, only):
                    if replica.whole:
                        yield replica.fleet
                        return
        finally:
            self._readers.remove(party)

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on the latest state, and return its result once the change is durable.

        It runs in the writer's thread, and must change nothing but the transaction.
        If it raises, or breaks a rule, nothing is changed and the error is raised here.
        After a fault of the database it may be run again. OutcomeUnknown is the only error
        that leaves it open whether the change was stored.
        """
        return self._writer.submit(work, self._party()).wait()

    def peek(self, *, refresh: bool) -> Fleet:
        """The fleet without its mutex, for one look-up by key. It may be changing meanwhile, and
        show a write that is not committed. Only with `refresh` has it every acknowledged one."""
        if refresh:
            self._replica.refresh()
        return self._replica.fleet

    def others_wait(self, party: str) -> bool:
        """Whether a read or write of another party is waiting for its turn."""
        return self._replica.mutex.others_wait(party) or self._writer.others_wait(party)

    def backlog(self, party: str) -> int:
        """How many of a party's own reads and writes wait behind the one that is running."""
        own_read = self._replica.mutex.holder == party
        return self._readers.count(party) - own_read + self._writer.queued(party)

    def seconds_since_write(self) -> float:
        """Since this process was last asked for one."""
        return time.monotonic() - self._writer.last_submitted

    def check_ready(self) -> None:
        """Raise Unavailable, with the reason, if reads or writes are failing."""
        self._replica.refresh()
        if fault := self._writer.fault:
            raise Unavailable(fault)

    def differences(self) -> list[comparison.Difference]:
        """Where this process's memory is not what the tables say. Reads all of both."""
        return comparison.differences(self.database, self._replica)

    def weak_settings(self) -> list[str]:
        with self.database.connect() as connection:
            return self.database.dialect.weak_settings(connection)

    def cluster_node(self) -> str | None:
        with self.database.connect() as connection:
            return self.database.dialect.cluster_node(connection)

    def entries(
        self,
        journal: str,
        project: str | None,
        *,
        after: int = 0,
        before: int = 2**63 - 1,
        limit: int,
        newest_first: bool = False,
        holding: Sequence[str] = (),
    ) -> list[Entry]:
        """Part of a journal; of every project if `project` is None.

        `holding` is text that a body must contain, though perhaps in another letter case.
        """
        columns = tables.journal.c
        query = (
            select(tables.journal)
            .where(columns.journal == journal, columns.number > after, columns.number < before)
            .where(*(columns.body.contains(text, autoescape=True) for text in holding))
            .order_by(columns.number.desc() if newest_first else columns.number)
            .limit(limit)
        )
        if project is not None:
            if not codec.is_key(project):
                return []
            query = query.where(columns.project == project)

        def read() -> list[Entry]:
            with self.database.connect() as connection:
                return [Entry(*row) for row in connection.execute(query)]

        return retrying(read)

    def close(self) -> None:
        self._writer.close()
        self.database.close()

    def _party(self) -> str:
        """Whose turn the calling thread's reads and writes take."""
        return SYSTEM
