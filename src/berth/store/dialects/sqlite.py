"""SQLite, in WAL mode."""

import contextlib
import os
import sqlite3
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, event
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from berth.model.errors import Invalid, Unavailable
from berth.store.dialects.base import Dialect, Values, execute, insert_into, replace_on_conflict

_ROWS_A_STATEMENT = 200


class SQLite(Dialect):
    driver = extra = "sqlite"
    pause_for_other_writers = 0.003  # SQLite has no queue for its lock: waiting writers poll it.

    def __init__(self, url: URL, *, patient: bool) -> None:
        if url.database in (None, "", ":memory:"):
            raise Invalid("SQLite needs a file. To work in memory, use `berth simulate`.")
        self.path = path = Path(str(url.database)).expanduser().absolute()
        if not path.parent.is_dir():
            raise Invalid(f"The database's folder, {path.parent}, does not exist. Create it first.")
        if path.is_dir():
            raise Invalid(f"{path} is a folder. Name a file, such as {path / 'berth.db'}.")
        super().__init__(url.set(database=str(path)), patient=patient)
        self.name = str(path)
        self._inode: int | None = None
        self._while_busy = Retrying(
            retry=retry_if_exception(_is_busy),
            wait=wait_fixed(0.001),
            stop=stop_after_delay(self.lock_wait),
            reraise=True,
        )

    def engine(self, *, write: bool) -> Engine:
        engine = self._engine(timeout=self.lock_wait)

        @event.listens_for(engine, "do_connect")
        def before(*_: Any) -> None:
            self.check_in_place()

        @event.listens_for(engine, "connect")
        def after(connection: Any, _: object) -> None:
            self._inode = self._inode or self.path.stat().st_ino
            if write:
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
                # SQLite's own wait backs off to 100 ms, and so starves beside a busy writer.
                connection.execute("PRAGMA busy_timeout = 1")

        return engine

    def begin(self, connection: Connection, *, write: bool) -> None:
        self.check_in_place()
        self._insist(connection, "BEGIN IMMEDIATE" if write else "BEGIN")

    def put(self, connection: Connection, table: Table, rows: Values) -> None:
        # Not executemany, which would queue for the GIL again after each row.
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            part = rows[start : start + _ROWS_A_STATEMENT]
            execute(connection, _put_sql(table, len(part)), tuple(chain.from_iterable(part)))

    def lock_schema(self, connection: Connection) -> None:
        """The write transaction is the lock."""

    def prepare(self, connection: Connection) -> None:
        if not self.path.stat().st_size:
            self.path.chmod(0o600)  # It will hold secrets. The -wal file copies this mode.
        self._insist(connection, "PRAGMA journal_mode = WAL")

    def check_in_place(self) -> None:
        if self._inode is None:
            return
        with contextlib.suppress(OSError):
            if os.stat(self.name).st_ino == self._inode:  # noqa: PTH116  On every request.
                return
        raise Unavailable(
            f"{self.name} was deleted or replaced while in use, so writes to it would be lost. "
            "Stop Berth, delete that file and its -wal and -shm, and run `berth db restore`."
        )

    def renew_lease(self, cursor: Any) -> None:
        """SQLite cannot take the lock from a process, so there is no lease."""

    def surely_not_committed(self, error: BaseException | None) -> bool:
        # A commit whose sync failed is whole in the WAL, and may come back after a crash.
        return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)

    def describe(self, error: BaseException) -> str:
        if _code(error) == sqlite3.SQLITE_IOERR_WRITE:
            return "a write failed; its disk may be full, or over a quota"
        if _is_busy(error):
            return "another process holds its write lock; if that is stuck, find it with lslocks"
        if _code(error) & 0xFF in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return f"{self.name} is damaged, or is no database"
        if _code(error) & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            return f"{error}; check the permissions of {self.name} and its folder"
        return super().describe(error)

    def _insist(self, connection: Connection, statement: str) -> None:
        try:
            execute(connection, statement).close()  # Tenacity would cost more than the statement.
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
            self._while_busy(lambda: execute(connection, statement).close())


@lru_cache(maxsize=256)
def _put_sql(table: Table, rows: int) -> str:
    values = ", ".join([f"({', '.join('?' * len(table.columns))})"] * rows)
    return f"{insert_into(table)} VALUES {values} {replace_on_conflict(table)}"


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0)


def _is_busy(error: BaseException | None) -> bool:
    return _code(error) & 0xFF == sqlite3.SQLITE_BUSY
