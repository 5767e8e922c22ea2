"""Keeping a copy of OpenNebula's state in step."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from berth.integrations.opennebula.cloud import Cloud
from berth.model.errors import BerthError

log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """`at` is when the read began: the copy holds all that had happened by then."""

    cloud: Cloud
    at: float
    seconds: float


class Mirror:
    """Reads in a thread of its own, every `interval` seconds and on demand.

    A failed read leaves the last copy in place, and its cause in `error`.
    """

    def __init__(
        self, read: Callable[[], Cloud], interval: float, on_reading: Callable[[Reading], object]
    ) -> None:
        self.latest: Reading | None = None
        self.error: str | None = None
        self._read, self._interval, self._on_reading = read, interval, on_reading
        self._changed = threading.Condition()
        self._wanted = self._tried = 0.0
        self._closed = False
        threading.Thread(target=self._run, name="opennebula-mirror", daemon=True).start()

    def since(self, moment: float, patience: float) -> Reading | None:
        """Wait a while for a read that began at `moment` or later. Return the latest there is."""
        with self._changed:
            self._wanted = max(self._wanted, moment)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._tried >= moment or self._closed, patience)
            return self.latest

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while not self._closed:
            began = time.time()
            self._refresh(began)
            with self._changed:
                self._tried = began
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._wanted > self._tried or self._closed, self._interval
                )

    def _refresh(self, began: float) -> None:
        try:
            known = self.latest.cloud.faults if self.latest else ()
            self.latest = Reading(self._read(), began, time.time() - began)
            for fault in set(self.latest.cloud.faults).difference(known):
                log.warning("In OpenNebula: %r", fault)
            self.error = None
            self._on_reading(self.latest)
        except Exception as error:  # Whatever went wrong, the thread must go on.
            if str(error) != self.error and not self._closed:
                expected = isinstance(error, BerthError)
                log.warning("Cannot sync with OpenNebula: %s", error, exc_info=not expected)
            self.error = str(error)
