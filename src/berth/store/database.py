"""Connections and transactions, and all that differs between the three databases."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from berth.model.errors import Invalid, Unavailable

_LOCK_WAIT_SECONDS = 30


@dataclass(frozen=True)
class _Dialect:
    driver: str
    extra: str
    begin_write: str
    begin_snapshot: str


_MARIADB = _Dialect(
    "mysql+pymysql", "mariadb", "START TRANSACTION", "START TRANSACTION WITH CONSISTENT SNAPSHOT"
)
_POSTGRESQL = _Dialect(
    "postgresql+psycopg", "postgresql", "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
)
_DIALECTS = {
    "sqlite": _Dialect("sqlite", "", "BEGIN IMMEDIATE", "BEGIN"),
    "postgresql": _POSTGRESQL,
    "postgres": _POSTGRESQL,
    "mariadb": _MARIADB,
    "mysql": _MARIADB,
}


class Database:
    """Any failure of the database comes out as Unavailable."""

    def __init__(self, path_or_url: str) -> None:
        url = _parse(path_or_url)
        self._dialect = _DIALECTS[url.get_backend_name()]
        sqlite = self._dialect.driver == "sqlite"
        self.name = str(url.database) if sqlite else url.set(query={}).render_as_string()
        try:
            # Transactions are begun by hand, so a plain read is one statement and one round trip.
            self.engine = create_engine(
                url.set(drivername=self._dialect.driver),
                isolation_level="AUTOCOMMIT",
                connect_args={"timeout": _LOCK_WAIT_SECONDS} if sqlite else {},
                pool_size=16,
                max_overflow=-1,
            )
        except ImportError:
            fix = f"pip install 'berth-scheduler[{self._dialect.extra}]'"
            raise Invalid(f"The driver for {self.name} is not installed. Run: {fix}") from None
        if sqlite:
            event.listen(self.engine, "connect", _make_durable)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise Unavailable(f"The database cannot be used: {cause}") from error

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """A write, or else a snapshot in which all reads see the same commit."""
        begin = self._dialect.begin_write if write else self._dialect.begin_snapshot
        with self.connect() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.invalidate()  # Closing it rolls back, whatever state it is in.
                raise

    def upsert(self, table: Table) -> Executable:
        """Insert rows, replacing those with the same primary key."""
        return _upsert(self.engine.dialect.name, table)

    def close(self) -> None:
        self.engine.dispose()


def _parse(path_or_url: str) -> URL:
    try:
        url = (
            make_url(path_or_url)
            if "://" in path_or_url
            else URL.create("sqlite", database=path_or_url)
        )
    except (ArgumentError, ValueError):
        raise Invalid("The database URL is malformed. Write postgresql://USER@HOST/NAME.") from None
    if url.get_backend_name() not in _DIALECTS:
        raise Invalid(f"Berth runs on sqlite, postgresql or mariadb, not {url.get_backend_name()}.")
    if url.get_backend_name() != "sqlite":
        return url
    if url.database in (None, "", ":memory:"):
        raise Invalid("SQLite needs a file. To work in memory, use `berth simulate`.")
    path = Path(str(url.database)).expanduser().absolute()
    if not path.parent.is_dir():
        raise Invalid(f"The database's folder, {path.parent}, does not exist. Create it first.")
    return url.set(database=str(path))


def _make_durable(connection: Any, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


@cache
def _upsert(dialect: str, table: Table) -> Executable:
    from sqlalchemy.dialects import mysql, postgresql, sqlite

    values = [column.name for column in table.columns if not column.primary_key]
    if dialect == "mysql":
        insert = mysql.insert(table)
        return insert.on_duplicate_key_update({name: insert.inserted[name] for name in values})
    standard = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return standard.on_conflict_do_update(
        index_elements=table.primary_key, set_={name: standard.excluded[name] for name in values}
    )
