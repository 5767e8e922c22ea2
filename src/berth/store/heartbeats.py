"""When each host's agent was last heard. This table is outside the change log and the revision."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future

from sqlalchemy import false, func, select

from berth.store.database import Database, retrying
from berth.store.tables import heartbeats

_COLUMNS = heartbeats.c


class Heartbeats:
    """Times are milliseconds since the epoch. Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, tuple[str, int, int]] = {}
        self._next: Future[None] = Future()  # The commit that will store those waiting.
        self._adding = threading.Lock()
        self._writing = threading.Lock()

    def record(self, host: str, now: int, period: int) -> None:
        """Return once it is stored. Those that arrive during a commit share the next one."""
        with self._adding:
            self._waiting[host] = host, now + period, period
            stored = self._next
        with self._writing:
            if not stored.done():
                with self._adding:
                    rows, self._waiting, self._next = self._waiting, {}, Future()
                try:
                    retrying(lambda: self._put(rows.values()))
                    stored.set_result(None)
                except BaseException as error:
                    stored.set_exception(error)
        stored.result()

    def forget(self, hosts: Iterable[str]) -> None:
        for host in hosts:
            with self._database.transaction(write=True) as connection:
                connection.execute(heartbeats.delete().where(_COLUMNS.host == host))

    def overdue(self, now: int) -> dict[str, tuple[int, int]]:
        """The hosts whose next heartbeat has not come: when it was due, and their period."""
        with self._database.connect() as connection:
            rows = connection.execute(select(heartbeats).where(_COLUMNS.due < now))
            return {host: (due, period) for host, due, period in rows}

    def count(self) -> int:
        with self._database.connect() as connection:
            return connection.execute(select(func.count()).select_from(heartbeats)).scalar_one()

    def check_writable(self) -> None:
        """Wait, or raise, as a heartbeat would now."""
        with self._database.transaction(write=True) as connection:
            connection.execute(heartbeats.delete().where(false()))

    def _put(self, rows: Iterable[tuple[str, int, int]]) -> None:
        with self._database.transaction(write=True) as connection:
            # In one order, so that two replicas cannot deadlock.
            self._database.dialect.put(connection, heartbeats, sorted(rows))
