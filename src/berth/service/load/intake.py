"""Taking readings in. Nothing here writes to the fleet or raises its revision."""

import time

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find, find_host
from berth.load.layout import host_size, server_size, tree_of
from berth.load.readings import check_series, readings_of
from berth.model.errors import at
from berth.model.records import Provider, Server
from berth.model.schema.load import LoadSpec, Series
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.observability import counters

_SERIES_AT_ONCE = 1_000  # Between these, bookings get their turn at the fleet.


def take_load(service: Service, caller: Caller, spec: LoadSpec) -> None:
    """Store the readings of the servers and hosts that Berth knows.

    Any source lags behind the fleet, so a series of another is passed over, unless all are.
    """
    caller.require("service")
    now = time.time()
    check_series(spec.series, now)
    known, ids, sizes = [], [], []
    for start in range(0, len(spec.series), _SERIES_AT_ONCE):
        with service.store.read() as fleet:
            for series in spec.series[start : start + _SERIES_AT_ONCE]:
                if subject := _subject(fleet, series):
                    known.append(series)
                    ids.append(subject[0])
                    sizes.append(subject[1])
    if spec.series and not known:
        _refuse(service, spec.series[0])
    readings = readings_of(known, ids, sizes, now)
    if len(readings):
        service.load.add(readings)
    counters.count_series(taken=len(known), unknown=len(spec.series) - len(known))


def _subject(fleet: Fleet, series: Series) -> tuple[str, list[int]] | None:
    """The id and size of what a series is of, unless that is unknown or ambiguous."""
    if series.server is not None:
        server = fleet.servers.get(series.server)
        servers = [server] if server else fleet.named(Server, series.server)
        return (servers[0].id, server_size(servers[0])) if len(servers) == 1 else None
    assert series.host is not None
    host = fleet.providers.get(series.host) or next(iter(fleet.named(Provider, series.host)), None)
    if host is None or host.parent is not None:
        return None
    return host.id, host_size(tree_of(fleet, fleet.columns.rows[host.id]))


def _refuse(service: Service, series: Series) -> None:
    """Raise what a look-up would."""
    with service.store.read() as fleet, at("series", 0):
        if series.server is not None:
            find(fleet, Server, series.server)
        else:
            find_host(fleet, series.host or "")
