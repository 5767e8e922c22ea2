"""Hosts, and the fleet as a whole."""

from itertools import compress

from msgspec import field
from msgspec.structs import replace

from berth.fleet import fleet_file
from berth.fleet.edits import hosts as edits
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.host_search import hosts_meeting
from berth.fleet.lookup import find_host
from berth.fleet.nova.flavors import EXTRA_KEY
from berth.fleet.transaction import Transaction
from berth.fleet.views import host_view
from berth.model.names import DISABLED
from berth.model.records import Flavor, HostFacts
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
    service: Service, caller: Caller, *, servers: bool = False, full: bool = False
) -> FleetSpec:
    caller.require("service")
    with service.store.read() as fleet:
        spec = fleet_file.export_fleet(fleet, caller.project, servers=servers)
        return spec if full or servers else _for_first_release(fleet, spec)


def _for_first_release(fleet: Fleet, spec: FleetSpec) -> FleetSpec:
    """Its client refuses a field that it does not know, and these two come unasked."""
    through_nova = {f.name for f in fleet.all(Flavor).values() if EXTRA_KEY in f.extra}
    with_agent = {fleet.providers[id_].name for id_ in fleet.all(HostFacts)}
    return replace(
        spec,
        hosts=[replace(h, numa=None) if h.name in with_agent else h for h in spec.hosts],
        flavors=[replace(f, specs=None) if f.name in through_nova else f for f in spec.flavors],
    )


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
