"""Tells a busy writer from a frozen one.

PostgreSQL and MariaDB end a session that holds the write lock and stays silent. While the writer
computes, this thread speaks for it; if the process is frozen, so is this thread.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from berth.store.dialects.base import Dialect

_RENEWALS_A_LEASE = 8
_LONGEST_SECONDS = 300  # A writer that is still computing by then is stuck.


class Lease:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._lock = threading.Lock()
        self._lent: tuple[Any, float] | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="berth-lease", daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def renewed(self, connection: Connection) -> Iterator[None]:
        """The connection must not be used inside."""
        self._lent = connection.connection, time.monotonic() + _LONGEST_SECONDS
        try:
            yield
        finally:
            with self._lock:
                self._lent = None

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closed.wait(self._dialect.lease / _RENEWALS_A_LEASE):
            # If the connection has failed, the writer's next statement will say so.
            with self._lock, contextlib.suppress(Exception):
                if self._lent and time.monotonic() < self._lent[1]:
                    self._dialect.renew_lease(self._lent[0].cursor())
