"""Hosts, and the fleet as a whole."""

from berth.fleet import fleet_file
from berth.fleet.edits import hosts as edits
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.fleet.views import host_view
from berth.model.specs import FleetSpec
from berth.model.views import Applied, HostView
from berth.service.access import Caller
from berth.service.paging import Page, Paging, page_of
from berth.service.service import Service


def apply_fleet(service: Service, caller: Caller, spec: FleetSpec) -> Applied:
    caller.require("admin")
    return service.store.write(
        lambda tx: fleet_file.apply_fleet(tx, spec, caller.project, caller.user)
    )


def export_fleet(service: Service, caller: Caller) -> FleetSpec:
    caller.require("service")
    with service.store.read() as fleet:
        return fleet_file.export_fleet(fleet, caller.project)


def list_hosts(service: Service, caller: Caller, paging: Paging) -> Page[HostView]:
    caller.require("service")
    with service.store.read() as fleet:
        providers = filter(None, fleet.columns.providers)
        roots = (p for p in providers if p.number > paging.after and p.parent is None)
        return page_of(roots, paging.limit, lambda host: host_view(fleet, host))


def show_host(service: Service, caller: Caller, reference: str) -> HostView:
    caller.require("service")
    with service.store.read() as fleet:
        return host_view(fleet, find_host(fleet, reference))


def set_enabled(
    service: Service, caller: Caller, reference: str, enabled: bool, reason: str | None = None
) -> HostView:
    caller.require("admin")

    def work(tx: Transaction) -> HostView:
        host = edits.set_enabled(tx, find_host(tx.fleet, reference), enabled, reason)
        return host_view(tx.fleet, host)

    return service.store.write(work)


def delete_host(service: Service, caller: Caller, reference: str) -> None:
    caller.require("admin")
    service.store.write(lambda tx: edits.delete_host(tx, find_host(tx.fleet, reference)))
