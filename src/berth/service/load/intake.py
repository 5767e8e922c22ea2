"""Taking readings in. Nothing here writes to the fleet or raises its revision."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from berth.fleet.lookup import find, find_host
from berth.load.readings import Sent
from berth.load.subjects import NOBODY, Subjects
from berth.model.errors import at
from berth.model.records import Server
from berth.model.schema.load import LoadSpec, Series
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.observability import counters

_SERIES_AT_ONCE = 2_500  # Between these, bookings get their turn at the fleet.
_REST_FOR_EACH_SECOND = 12  # Of work.
_LONGEST_REST_SECONDS = 0.5
_LATELY_SECONDS = 0.25


@contextmanager
def giving_way(service: Service) -> Iterator[None]:
    """While writes are coming in, hold the reply back in proportion to the work done inside.

    Readings and bookings share one interpreter. A sender that waits for each reply then takes only
    a small share of it.
    """
    began = time.thread_time()
    yield
    if service.store.seconds_since_write() < _LATELY_SECONDS:
        rest = _REST_FOR_EACH_SECOND * (time.thread_time() - began)
        time.sleep(min(rest, _LONGEST_REST_SECONDS))


def take_load(service: Service, caller: Caller, spec: LoadSpec) -> None:
    """Store the readings of the servers and hosts that Berth knows.

    Any source lags behind the fleet, so a series of another is passed over, unless all are.
    """
    caller.require("service")
    if not spec.series:
        return
    sent, found = Sent(spec.series, time.time()), []
    for start in range(0, len(spec.series), _SERIES_AT_ONCE):
        part = slice(start, start + _SERIES_AT_ONCE)
        with service.store.read() as fleet:
            found.append(fleet.derived(Subjects).find(sent.servers[part], sent.hosts[part]))
    subjects = np.concatenate(found)
    known = int(np.count_nonzero(subjects[:, 0] != NOBODY))
    if not known:
        _refuse(service, spec.series[0])
    readings = sent.readings(subjects)
    if len(readings):
        service.load.add(readings)
    counters.count_series(taken=known, unknown=len(spec.series) - known)


def _refuse(service: Service, series: Series) -> None:
    """Raise what a look-up would."""
    with service.store.read() as fleet, at("series", 0):
        if series.server is not None:
            find(fleet, Server, series.server)
        else:
            find_host(fleet, series.host or "")
