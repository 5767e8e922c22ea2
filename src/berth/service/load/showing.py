"""The history and forecast of a server or a host, and the load of the whole fleet."""

import numpy as np

from berth.fleet.lookup import find_host
from berth.load.expected import Basis
from berth.load.history import History, keys_of, summed
from berth.load.layout import Layout, server_size
from berth.load.views import load_view
from berth.model.records import Server
from berth.model.schema.load import MEASURED, FleetLoad, LoadView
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
    return load_view(server, history, np.array(server_size(server)), expected.use[index], bases)


def show_host_load(service: Service, caller: Caller, reference: str) -> LoadView:
    """The forecast is that of the servers now on it. So is the history, unless it has its own."""
    caller.require("service")
    with service.store.read() as fleet:
        host = find_host(fleet, reference)
        layout = Layout.of_host(fleet, fleet.columns.rows[host.id])
    history = _history(service, host.id)
    if not history.heard.any() and layout.servers:
        history = summed(service.load.histories(layout.keys))
    forecast = service.load.expected(layout).by_host()[0]
    return load_view(host, history, layout.totals[0], forecast, ["servers"] * len(MEASURED))


def show_fleet_load(service: Service, caller: Caller) -> FleetLoad:
    caller.require("service")
    return service.load.of_fleet()


def _history(service: Service, id_: str) -> History:
    return next(service.load.histories(keys_of([id_])))
