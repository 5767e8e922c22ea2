"""Hosts, and the fleet as a whole."""

from collections.abc import Collection
from itertools import compress

from msgspec import field

from berth.fleet import fleet_file
from berth.fleet.edits import hosts as edits
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.host_search import hosts_meeting
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.fleet.views import host_view
from berth.model.names import DISABLED
from berth.model.records import Outage
from berth.model.schema.sources import Picture
from berth.model.schema.specs import Condition, Conditions, FleetSpec, Name
from berth.model.schema.views import Applied, HostView
from berth.model.validation import convert
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, page_of
from berth.service.context.service import Service


class HostQuery(Paging, frozen=True):
    label: Conditions | Condition = field(default_factory=list)
    trait: Conditions | Condition = field(default_factory=list)
    disabled: bool = False


def apply_fleet(
    service: Service, caller: Caller, spec: FleetSpec, source: str | None = None
) -> Applied:
    caller.require("admin")
    return service.store.write(
        lambda tx: fleet_file.apply_fleet(tx, spec, caller.project, caller.user, source)
    )


def apply_picture(service: Service, caller: Caller, source: str, picture: Picture) -> Applied:
    caller.require("admin")
    name = convert(source, Name)
    return service.store.write(lambda tx: reconcile(tx, name, picture, service.settings.nova_scope))


def export_fleet(
    service: Service, caller: Caller, *, servers: bool = False, spell_out_specs: bool = False
) -> FleetSpec:
    caller.require("service")
    with service.store.read() as fleet:
        return fleet_file.export_fleet(
            fleet, caller.project, servers=servers, spell_out_specs=spell_out_specs
        )


def any_marked_down(service: Service, caller: Caller, names: Collection[str]) -> bool:
    """Whether one of these hosts is down because somebody said so, not because it is silent."""
    caller.require("service")
    with service.store.read() as fleet:
        forced = (outage.id for outage in fleet.all(Outage).values() if outage.forced)
        return any(fleet.providers[id_].name in names for id_ in forced)


def list_hosts(service: Service, caller: Caller, query: HostQuery) -> Page[HostView]:
    caller.require("service")
    labels = [query.label] if isinstance(query.label, str) else query.label
    traits = [query.trait] if isinstance(query.trait, str) else query.trait
    with service.store.read() as fleet:
        wanted = hosts_meeting(fleet, labels, traits)
        providers = filter(None, compress(fleet.columns.providers, wanted.tolist()))
        roots = (p for p in providers if p.number > query.after and p.parent is None)
        if query.disabled:
            roots = (root for root in roots if DISABLED in root.traits)
        return page_of(roots, query.limit, lambda host: host_view(fleet, host))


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


def set_down(service: Service, caller: Caller, reference: str, down: bool) -> HostView:
    caller.require("admin")

    def work(tx: Transaction) -> HostView:
        host = find_host(tx.fleet, reference)
        edits.set_down(tx, host, down)
        return host_view(tx.fleet, host)

    return service.store.write(work)


def delete_host(service: Service, caller: Caller, reference: str) -> None:
    caller.require("admin")
    service.store.write(lambda tx: edits.delete_host(tx, find_host(tx.fleet, reference)))
