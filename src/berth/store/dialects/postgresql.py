"""PostgreSQL, through psycopg."""

from collections.abc import Generator
from typing import Any

from sqlalchemy import Connection, Engine, Table, event

from berth.model.errors import Conflict
from berth.store.dialects.base import (
    CONNECT_SECONDS,
    Dialect,
    Values,
    execute,
    insert_into,
    replace_on_conflict,
)

_SCHEMA_LOCK = int.from_bytes(b"berth")
_ROWS_A_STATEMENT = 2_000
_TICK_SECONDS = 0.1
_ARRAY_TYPES = {int: "bigint", str: "text", bytes: "bytea"}


class PostgreSQL(Dialect):
    driver = "postgresql+psycopg"
    extra = "postgresql"

    def engine(self, *, write: bool) -> Engine:
        engine = self._engine(
            application_name="berth",
            client_encoding="utf8",
            connect_timeout=CONNECT_SECONDS,
            target_session_attrs="read-write",  # A standby would give stale reads.
            prepare_threshold=None,  # Behind a pooler, each transaction may get another session.
        )
        connect = _giving_up_after(self.silence).connect
        event.listen(engine, "do_connect", lambda _, __, args, kwargs: connect(*args, **kwargs))
        return engine

    def begin(self, connection: Connection, *, write: bool) -> None:
        execute(
            connection,
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = '{self.lock_wait}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{self.lease}s'"
            if write
            else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        )

    def put(self, connection: Connection, table: Table, rows: Values) -> None:
        # Not executemany: a client that freezes inside its pipeline is never counted as idle.
        kinds = (_ARRAY_TYPES[column.type.python_type] for column in table.columns)
        arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
        sql = f"{insert_into(table)} SELECT * FROM unnest({arrays}) {replace_on_conflict(table)}"
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            columns = zip(*rows[start : start + _ROWS_A_STATEMENT], strict=True)
            execute(connection, sql, tuple(map(list, columns)))

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")

    def prepare(self, connection: Connection) -> None:
        if (encoding := _setting(connection, "server_encoding")) != "UTF8":
            raise Conflict(
                f"{self.name} has the encoding {encoding}, which cannot hold every name. "
                "Create it with: createdb --encoding=UTF8 --template=template0"
            )

    def describe(self, error: BaseException) -> str:
        if getattr(error, "sqlstate", None) == "55P03":
            return f"another writer has held the lock for {self.lock_wait} s"
        return super().describe(error)

    def weak_settings(self, connection: Connection) -> list[str]:
        names = "fsync", "synchronous_commit"
        return [f"{name} = off" for name in names if _setting(connection, name) == "off"]


def _setting(connection: Connection, name: str) -> str:
    return str(connection.exec_driver_sql(f"SHOW {name}").scalar_one())


def _giving_up_after(seconds: float) -> Any:
    """A connection class with a read timeout. TCP's own never fires on a server that is hung."""
    import psycopg

    def bounded(connection: Any, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        ticks = 0  # Not a clock, which would also count time that this process was held up.
        try:
            wanted = next(steps)
            while ticks * _TICK_SECONDS < seconds:
                ready = yield wanted
                ticks = 0 if ready else ticks + 1
                wanted = steps.send(ready)
        except StopIteration as done:
            return done.value
        connection.pgconn.finish()
        raise psycopg.OperationalError(f"no answer for {seconds} s")

    class Bounded(psycopg.Connection[Any]):
        def wait(self, gen: Any, *_: Any, **__: Any) -> Any:
            return super().wait(bounded(self, gen), _TICK_SECONDS)

    return Bounded
