"""The history and forecast of a server or a host, and the load of the whole fleet."""

import math

import numpy as np

from berth.fleet.index.arrays import Floats
from berth.fleet.lookup import find_host
from berth.fleet.views import moment
from berth.load.expected import Basis, subject_keys
from berth.load.forecast import errors
from berth.load.history import History, keys_of, summed
from berth.load.layout import Layout, server_size
from berth.model.records import Provider, Server
from berth.model.schema.load import HOUR, MEASURED, FleetLoad, HostLoad, LoadView, UseView
from berth.service.context.access import Caller
from berth.service.context.service import Service


def show_server_load(service: Service, caller: Caller, reference: str) -> LoadView:
    """One without readings is estimated from the others on its host, which is quick to answer."""
    caller.require("service")
    with service.store.read() as fleet:
        server = caller.find(fleet, Server, reference)
        rows = fleet.host_rows(server.allocations)
        is_guest = len(rows) == 1 and not fleet.is_stand_in(server)
        layout = Layout.of_host(fleet, rows[0]) if is_guest else Layout([], [server])
    expected = service.load.expected(layout)
    index = expected.servers.index(server.id)
    bases = [Basis(basis).name.lower() for basis in expected.basis[index]]
    history = _history(service, server.id)
    return _view(server, history, np.array(server_size(server)), expected.use[index], bases)


def show_host_load(service: Service, caller: Caller, reference: str) -> LoadView:
    """The forecast is that of the servers now on it. So is the history, unless it has its own."""
    caller.require("service")
    with service.store.read() as fleet:
        host = find_host(fleet, reference)
        layout = Layout.of_host(fleet, fleet.columns.rows[host.id])
    history = _history(service, host.id)
    if not history.heard.any() and layout.servers:
        history = summed(service.load.histories(subject_keys(layout)))
    forecast = service.load.expected(layout).by_host()[0]
    return _view(host, history, layout.totals[0], forecast, ["servers"] * len(MEASURED))


def show_fleet_load(service: Service, caller: Caller) -> FleetLoad:
    caller.require("service")
    with service.store.read() as fleet:
        layout = Layout.of(fleet)
    expected = service.load.expected(layout)
    percent = (100 * expected.by_host() / expected.totals.clip(1)[..., None]).round(1)
    hosts = [
        HostLoad(layout.hosts[n].name, _named(percent[n, :, 0]), _named(percent[n].max(axis=-1)))
        for n in np.argsort(
            -percent[:, expected.has_readings()].max((1, 2), initial=0), kind="stable"
        )
    ]
    running = np.array([server.power == "running" for server in layout.servers], np.bool_)
    best = expected.basis[running & layout.booked.any(axis=1)].min(axis=1)
    fresh, stale = (int((best == basis).sum()) for basis in (Basis.READINGS, Basis.STALE))
    return FleetLoad(len(best), fresh, stale, hosts)


def _history(service: Service, id_: str) -> History:
    return next(service.load.histories(keys_of([id_])))


def _view(
    subject: Server | Provider, history: History, size: Floats, forecast: Floats, bases: list[str]
) -> LoadView:
    measured = history.seconds[0] > 0
    first = int(measured.any(axis=0).argmax()) if measured.any() else measured.shape[1]
    past = np.where(measured, history.use[0], np.nan)[:, first:]
    latest = np.where(history.heard[0], history.latest[0], np.nan)
    ours, naive = errors(history)
    use = {
        str(name): UseView(
            total=float(size[n]),
            latest=_figure(latest[n]),
            history=[_figure(value) for value in past[n]],
            forecast=[_figure(value) or 0.0 for value in forecast[n]],
            basis=bases[n],
            forecast_error=_figure(ours[0, n]),
            same_as_now_error=_figure(naive[0, n]),
        )
        for n, name in enumerate(MEASURED)
    }
    heard = int(history.heard.max())
    hour = moment(history.last_hour * HOUR)
    return LoadView(subject.id, subject.name, hour, moment(heard) if heard else None, use)


def _figure(value: float) -> float | None:
    """To the three digits that are stored."""
    return None if math.isnan(value) else float(f"{value:.3g}")


def _named(by_resource: Floats) -> dict[str, float]:
    return dict(zip(MEASURED, by_resource.tolist(), strict=True))
