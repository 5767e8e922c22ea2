"""What a dialect provides, and how long anything may wait."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine

from berth.model.errors import Invalid

CONNECT_SECONDS = 3
# Each of these must be shorter than the next. The database ends a writer that holds the lock
# and says nothing; a writer gives up on the lock; and Berth gives up on a silent database.
LEASE_SECONDS = 5
LOCK_WAIT_SECONDS = 8
SILENCE_SECONDS = 10
# In place of all three for migrations and restores, whose single statements may be long.
PATIENT_SECONDS = 3600

Values = Sequence[tuple[Any, ...]]


class Dialect(ABC):
    """One kind of database: how to connect, lock and write, and what its errors mean."""

    driver: str
    extra: str  # Of the distribution, to install the driver.
    pause_for_other_writers = 0.0  # Seconds to leave the write lock free after a long hold.

    def __init__(self, url: URL, *, patient: bool) -> None:
        if not url.database:
            raise Invalid(f"The URL names no database. Write {self.extra}://USER@HOST/NAME.")
        self.url = url.set(drivername=self.driver)
        self.name = url.set(query={}).render_as_string()  # Safe to show.
        self.lease = PATIENT_SECONDS if patient else LEASE_SECONDS
        self.lock_wait = PATIENT_SECONDS if patient else LOCK_WAIT_SECONDS
        self.silence = PATIENT_SECONDS if patient else SILENCE_SECONDS

    @abstractmethod
    def engine(self, *, write: bool) -> Engine: ...

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> None:
        """Begin a write, or else a snapshot in which all reads see the same commit."""

    @abstractmethod
    def put(self, connection: Connection, table: Table, rows: Values) -> None:
        """Insert rows, replacing those with the same primary key."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Wait until nobody else is migrating. The lock lasts until the connection closes."""

    def prepare(self, connection: Connection) -> None:
        """Check or set what Berth needs of a database that is empty or its own."""
        return

    def check_in_place(self) -> None:
        """Raise Unavailable if open connections no longer lead to the database."""
        return

    def renew_lease(self, cursor: Any) -> None:
        cursor.execute("SELECT 1")

    def surely_not_committed(self, error: BaseException | None) -> bool:
        """Whether this error from COMMIT proves that nothing was stored."""
        return False

    def describe(self, error: BaseException) -> str:
        return str(error).strip().partition("\n")[0]

    def weak_settings(self, connection: Connection) -> list[str]:
        """The server's settings under which a crash can lose an acknowledged write."""
        return []

    def cluster_node(self, connection: Connection) -> str | None:
        """Which node this is, in words, if the database has several that take writes."""
        return None

    def _engine(self, **defaults: Any) -> Engine:
        """Transactions are begun by hand, so a plain read is one statement and one round trip."""
        return create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            connect_args={k: v for k, v in defaults.items() if k not in self.url.query},
            pool_size=4,
            max_overflow=0,
            pool_timeout=self.silence,
        )


def execute(connection: Connection, sql: str, values: Sequence[Any] | None = None) -> Any:
    """Run a statement of every commit on the driver's own cursor, and return that.

    SQLAlchemy would take longer over it than SQLite does. Errors are the driver's.
    """
    cursor = connection.connection.cursor()
    cursor.execute(*((sql,) if values is None else (sql, values)))
    return cursor


def value_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if not column.primary_key]


@cache
def replace_on_conflict(table: Table) -> str:
    keys = ", ".join(column.name for column in table.primary_key)
    values = ", ".join(f"{name} = excluded.{name}" for name in value_columns(table))
    return f"ON CONFLICT ({keys}) DO UPDATE SET {values}"


@cache
def insert_into(table: Table) -> str:
    return f"INSERT INTO {table.name} ({', '.join(table.columns.keys())})"
