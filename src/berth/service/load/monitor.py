"""A worker's way to measured load."""

import logging
import threading
import time
from collections.abc import Iterator

import numpy as np

from berth.fleet.index.arrays import Ints
from berth.load.expected import ExpectedLoad
from berth.load.history import History, Readings
from berth.load.layout import Layout
from berth.load.views import fleet_load
from berth.model.errors import Unavailable
from berth.model.schema.load import FleetLoad
from berth.scheduler.scoring import Strategy
from berth.scheduler.scoring.measured import HostPeaks, KnownPeaks, LeastLoaded, booked_on
from berth.scheduler.scoring.registry import WeightedSum
from berth.store.load import LoadStore
from berth.store.store import Store

_TICK_SECONDS = 2
_INTERVAL_SECONDS = 60
_PAUSE_FOR_EACH_SECOND = 100  # Of work, so that a large fleet's forecast takes 1% of a processor.
_KEEP_FOR_EACH_SECOND = 30
_AT_ONCE_UP_TO = 500  # Servers.

_log = logging.getLogger(__name__)


class LoadMonitor:
    """Stores readings, and forecasts from them. It does I/O: do not hold the fleet meanwhile.

    If the strategy has the load scorer, a thread keeps that supplied, so that no booking waits.
    """

    def __init__(self, store: Store, strategy: Strategy) -> None:
        terms = strategy.terms if isinstance(strategy, WeightedSum) else [(strategy, 1.0)]
        self._store = store
        self._stored = LoadStore(store.database)
        self._due = 0.0
        self._is_quick = False
        self._refreshing = threading.Lock()
        self._summing_up = threading.Lock()
        self._summary: tuple[FleetLoad, float] | None = None  # And when it expires.
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        if any(isinstance(scorer, LeastLoaded) for scorer, _ in terms):
            self._refresh()
            self._thread = threading.Thread(target=self._run, name="berth-load", daemon=True)
            self._thread.start()

    def add(self, readings: Readings) -> None:
        self._stored.add(readings, time.time())
        if self._is_quick:  # A small fleet's readings count at once in the worker that took them.
            self._try_refresh(now=True)

    def histories(self, keys: Ints) -> Iterator[History]:
        return self._stored.histories(keys, time.time())

    def expected(self, layout: Layout) -> ExpectedLoad:
        now = time.time()
        return ExpectedLoad.forecast(layout, self._stored.histories(layout.keys, now), now)

    def of_fleet(self) -> FleetLoad:
        """Each host's forecast. A large fleet's is kept for a while, as it is slow to make."""
        with self._summing_up:
            if (kept := self._summary) and time.monotonic() < kept[1]:
                return kept[0]
            began = time.thread_time()
            with self._store.read() as fleet:
                layout = Layout.of(fleet)
            summary = fleet_load(layout, self.expected(layout))
            if len(layout.servers) > _AT_ONCE_UP_TO:
                keep = _KEEP_FOR_EACH_SECOND * (time.thread_time() - began)
                self._summary = summary, time.monotonic() + keep
            return summary

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            self._try_refresh(now=False)

    def _try_refresh(self, *, now: bool) -> None:
        try:
            with self._store.read() as fleet:
                reloaded = fleet.derived(KnownPeaks).peaks is None
            if now or reloaded or time.monotonic() >= self._due:
                self._refresh()
        except Unavailable:
            pass  # Requests and /readyz report it.
        except Exception:
            _log.exception("The forecast for the load scorer failed")

    def _refresh(self) -> None:
        with self._refreshing:
            began = time.thread_time()
            with self._store.read() as fleet:
                layout, known = Layout.of(fleet), fleet.derived(KnownPeaks)
                rows = np.flatnonzero(fleet.columns.is_host)
                booked = booked_on(fleet, np.arange(len(fleet.columns)))
            known.peaks = HostPeaks.of(self.expected(layout), rows, booked)
            pause = _PAUSE_FOR_EACH_SECOND * (time.thread_time() - began)
            self._due = time.monotonic() + max(pause, _INTERVAL_SECONDS)
            self._is_quick = len(layout.servers) <= _AT_ONCE_UP_TO
