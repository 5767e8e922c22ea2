"""Connections and transactions, and what to do when they fail."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_after_delay

from berth.model.errors import Invalid, Unavailable
from berth.store.dialects import dialect_for
from berth.store.dialects.base import execute

T = TypeVar("T")

_RETRIES, _QUICK_SECONDS = 2, 2.5


class DatabaseFailed(Unavailable):
    """A statement or a connection failed. If in a transaction, nothing of that was stored."""


class CommitInDoubt(Unavailable):
    """COMMIT was sent, and may or may not have been carried out."""


def retrying(attempt: Callable[[], T]) -> T:
    """Try again after a quick failure, such as a dropped connection or a deadlock.

    A slow one is a timeout, and the caller has waited long enough.
    """
    began = time.monotonic()
    try:
        return attempt()  # Every request comes here, and tenacity costs more than its query.
    except DatabaseFailed:
        if (left := _QUICK_SECONDS - (time.monotonic() - began)) <= 0:
            raise
    stop = stop_after_attempt(_RETRIES) | stop_after_delay(left)
    return Retrying(retry=retry_if_exception_type(DatabaseFailed), stop=stop, reraise=True)(attempt)


class Database:
    """Any failure of the database comes out as Unavailable.

    A `patient` one has no short time limits, for migrations and copies.
    """

    def __init__(self, path_or_url: str, *, patient: bool = False) -> None:
        self.address = path_or_url
        self.dialect = dialect_for(path_or_url, patient=patient)
        self.name = self.dialect.name
        try:
            self._readers = self.dialect.engine(write=False)
            self._writers = self.dialect.engine(write=True)
        except ImportError:
            fix = f"pip install 'berth-scheduler[{self.dialect.extra}]'"
            raise Invalid(f"The driver for {self.name} is not installed. Run: {fix}") from None
        except (SQLAlchemyError, ValueError) as error:
            raise Invalid(f"The URL of {self.name} has a bad option: {error}") from None
        self._errors = SQLAlchemyError, self._readers.dialect.loaded_dbapi.Error
        self._polling: tuple[Any, Any] | None = None
        self._writing: Connection | None = None

    @contextmanager
    def connect(self, *, write: bool = False) -> Iterator[Connection]:
        """A connection on which each statement is its own transaction."""
        engine = self._writers if write else self._readers
        try:
            with self._open(engine) as connection:
                yield connection
        except self._errors as error:
            raise self._failed(engine, error) from error

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """A write, or else a snapshot in which all reads see the same commit."""
        with self.connect(write=write) as connection:
            yield from self._in_transaction(connection, write)

    @contextmanager
    def routine_write(self) -> Iterator[Connection]:
        """A write on a connection that is kept out of the pool. For one thread at a time."""
        try:
            if self._writing is None:
                self._writing = self._open(self._writers)
            yield from self._in_transaction(self._writing, write=True)
        except BaseException as error:
            self._stop_writing()
            if isinstance(error, self._errors):
                raise self._failed(self._writers, error) from error
            raise

    def poll(self, sql: str) -> Sequence[Any]:
        """The rows of a small query, at a tenth of the usual cost. For one thread at a time."""
        self.dialect.check_in_place()
        try:
            if self._polling is None:
                connection = self._open(self._readers)
                self._polling = connection, connection.connection.cursor()
            cursor = self._polling[1]
            cursor.execute(sql)
            rows: Sequence[Any] = cursor.fetchall()
        except self._errors as error:
            self._stop_polling()
            raise self._failed(self._readers, error) from error
        return rows

    def close(self) -> None:
        self._stop_polling()
        self._stop_writing()
        self._readers.dispose()
        self._writers.dispose()

    def _open(self, engine: Engine) -> Connection:
        try:
            return engine.connect()
        except TypeError as error:  # The URL's options are handed to the driver as arguments.
            raise Invalid(f"The URL of {self.name} has a bad option: {error}") from None

    def _in_transaction(self, connection: Connection, write: bool) -> Iterator[Connection]:
        try:
            self.dialect.begin(connection, write=write)
            yield connection
            self._commit(connection, write)
        except BaseException:
            connection.invalidate()  # Closing it rolls back, whatever state it is in.
            raise

    def _commit(self, connection: Connection, write: bool) -> None:
        try:
            execute(connection, "COMMIT")
        except self._errors as error:
            if not write or self.dialect.surely_not_committed(_cause(error)):
                raise
            raise CommitInDoubt(self._failed(self._writers, error).message) from error

    def _stop_polling(self) -> None:
        if self._polling is not None:
            (connection, _), self._polling = self._polling, None
            connection.invalidate()
            connection.close()

    def _stop_writing(self) -> None:
        if self._writing is not None:
            connection, self._writing = self._writing, None
            connection.invalidate()
            connection.close()

    def _failed(self, engine: Engine, error: BaseException) -> DatabaseFailed:
        engine.dispose()  # What broke one connection has probably broken the idle ones.
        cause = self.dialect.describe(_cause(error)).rstrip(".")
        return DatabaseFailed(f"The database cannot be used: {cause}.")


def _cause(error: BaseException) -> BaseException:
    return getattr(error, "orig", None) or error
