"""Hosts as Nova knows them: compute services with a state, and hypervisors with a usage."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from berth.fleet.edits import hosts as edits
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.names import DISABLED
from berth.model.records import HostFacts, Outage, Provider, Server
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.inventory.zones import zone_names, zone_of


class HostState(NamedTuple):
    record: Provider
    zone: str
    outage: Outage | None

    @property
    def enabled(self) -> bool:
        return DISABLED not in self.record.traits


class HostUsage(NamedTuple):
    """Amounts are by resource class, over the host's tree.

    As in Nova, `total` knows nothing of allocation ratios, and what is reserved counts as `used`.
    """

    state: HostState
    facts: HostFacts
    total: Counter[str]
    used: Counter[str]
    servers: list[Server]


def list_all(service: Service, caller: Caller) -> list[HostState]:
    """Oldest first."""
    caller.require("service")
    with service.store.read() as fleet:
        return [_state(fleet, host) for host in fleet.hosts()]


def list_zones(service: Service, caller: Caller) -> list[str]:
    caller.require("reader")
    with service.store.read() as fleet:
        return zone_names(fleet)


def show(service: Service, caller: Caller, reference: str) -> HostUsage:
    """By UUID, name or number."""
    caller.require("service")
    with service.store.read() as fleet:
        return _usage(fleet, _find(fleet, reference))


def usages(service: Service, caller: Caller, hosts: Iterable[HostState]) -> list[HostUsage]:
    """Those of the hosts that still exist."""
    caller.require("service")
    with service.store.read() as fleet:
        found = (fleet.providers.get(host.record.id) for host in hosts)
        return [_usage(fleet, host) for host in found if host]


def set_state(
    service: Service,
    caller: Caller,
    reference: str,
    *,
    enabled: bool | None = None,
    reason: str | None = None,
    down: bool | None = None,
) -> HostState:
    """What is left as None stays as it is."""
    caller.require("admin")

    def work(tx: Transaction) -> HostState:
        host = _find(tx.fleet, reference)
        if enabled is not None:
            host = edits.set_enabled(tx, host, enabled, reason)
        if down is not None:
            edits.set_down(tx, host, down)
        return _state(tx.fleet, host)

    return service.store.write(work)


def _find(fleet: Fleet, reference: str) -> Provider:
    if reference.isdigit() and not fleet.named(Provider, reference):
        reference = next((h.id for h in fleet.hosts() if str(h.number) == reference), reference)
    return find_host(fleet, reference)


def _state(fleet: Fleet, host: Provider) -> HostState:
    return HostState(host, zone_of(fleet, host), fleet.all(Outage).get(host.id))


def _usage(fleet: Fleet, host: Provider) -> HostUsage:
    columns, total, used = fleet.columns, Counter[str](), Counter[str]()
    row = columns.rows[host.id]
    for below in columns.subtree(row):
        for name, inventory in columns.provider(below).inventories.items():
            total[name] += inventory.total
            used[name] += inventory.reserved + columns.used(below, name)
    facts = fleet.all(HostFacts).get(host.id) or HostFacts(host.id)
    return HostUsage(_state(fleet, host), facts, total, used, fleet.servers_on(row))
