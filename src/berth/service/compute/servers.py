"""Servers, each given with what Nova and Mogan show of its host, groups and flavor."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.bookings import demand_of
from berth.fleet.lookup import find_host
from berth.fleet.nova.flavors import NovaFlavor
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.spelling import derive
from berth.fleet.nova.zones import pinned_zone, without_zone
from berth.fleet.transaction import Transaction
from berth.model.records import Flavor, Membership, Server
from berth.scheduler.book import Rebooking, check_ours
from berth.service.compute.flavors import spelled_for
from berth.service.compute.requests import NewServers, demand_with_image, looking_up, resolve
from berth.service.context.access import Caller
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service
from berth.service.inventory.flavors import find_flavor
from berth.service.inventory.zones import zone_of
from berth.service.servers import booking, rebookings
from berth.service.servers.search import ServerSearch, by_id, search_servers


class Whereabouts(NamedTuple):
    """A server's host. Only `opaque_id` and `zone` are for tenants' eyes."""

    name: str
    opaque_id: str
    zone: str
    affinity_zone: str | None


class ServerFacts(NamedTuple):
    """`flavor` is the size as booked, which a later change to the flavor does not touch."""

    record: Server
    host: Whereabouts | None
    membership: Membership | None
    pinned_zone: str | None
    flavor_name: str
    flavor: NovaFlavor


def create(service: Service, caller: Caller, new: NewServers) -> ServerFacts:
    """Book the servers, and give the first."""
    return booking.create(
        service,
        caller,
        lambda fleet: resolve(fleet, caller, new),
        lambda fleet, servers, _: _FactFinder(fleet, caller).about(servers[0]),
    )


def search(
    service: Service, caller: Caller, wanted: ServerSearch
) -> tuple[list[ServerFacts], bool]:
    """A page, and whether there is more."""
    with service.store.read() as fleet:
        servers, more = search_servers(fleet, caller, wanted)
        return list(map(_FactFinder(fleet, caller).about, servers)), more


def show(service: Service, caller: Caller, id_: str) -> ServerFacts:
    with service.store.read() as fleet:
        return _FactFinder(fleet, caller).about(by_id(fleet, caller, Server, id_))


def edit(
    service: Service, caller: Caller, id_: str, change: Callable[[Server], Server]
) -> ServerFacts:
    """`change` may touch only what the scheduler does not read: the name, metadata and extra."""
    caller.require("member")

    def work(tx: Transaction) -> ServerFacts:
        server = by_id(tx.fleet, caller, Server, id_)
        check_ours(server, "change")
        tx.put(changed := replace(change(server), updated_at=tx.now))
        return _FactFinder(tx.fleet, caller).about(changed)

    return service.store.write(work)


def resize(service: Service, caller: Caller, id_: str, flavor_reference: str) -> None:
    def rebooking(fleet: Fleet, server: Server) -> Rebooking:
        with looking_up():
            flavor = find_flavor(fleet, caller, flavor_reference)
        demand = demand_with_image(fleet, flavor, (server.extra or {}).get(rebookings.IMAGE))
        return rebookings.resize(service, caller, fleet, server, replace(flavor, demand=demand))

    booking.move(service, caller, id_, rebooking, lambda *_: None)


def migrate(service: Service, caller: Caller, id_: str, host: str | None, *, live: bool) -> None:
    if host is not None:
        caller.require("service")

    def rebooking(fleet: Fleet, server: Server) -> Rebooking:
        with looking_up():
            target = None if host is None else find_host(fleet, host)
        return rebookings.migrate(fleet, server, target, live=live)

    booking.move(service, caller, id_, rebooking, lambda *_: None)


class _FactFinder:
    """For one reply, within one read. It looks each host and each flavor up once."""

    def __init__(self, fleet: Fleet, caller: Caller) -> None:
        self._fleet, self._redactor = fleet, Redactor(fleet, caller)
        self._hosts: dict[str, Whereabouts] = {}
        self._sizes: dict[tuple[str | None, int], NovaFlavor] = {}

    def about(self, server: Server) -> ServerFacts:
        flavor = self._fleet.all(Flavor).get(server.flavor or "")
        key = server.flavor, id(server.demand or server)  # Equal demands are one object.
        if key not in self._sizes:
            self._sizes[key] = self._size(server, flavor)
        return ServerFacts(
            server,
            self._whereabouts(server),
            self._fleet.memberships.get(server.id),
            pinned_zone(server.demand) if server.demand else None,
            flavor.name if flavor else server.flavor or "",
            self._sizes[key],
        )

    def _whereabouts(self, server: Server) -> Whereabouts | None:
        fleet, host = self._fleet, self._fleet.host_of(server)
        if host is not None and host.id not in self._hosts:
            rack = min(fleet.labels.of(host).get("affinity_zone", ()), default=None)
            opaque = self._redactor.opaque(host.name)
            self._hosts[host.id] = Whereabouts(host.name, opaque, zone_of(fleet, host), rack)
        return self._hosts[host.id] if host else None

    def _size(self, server: Server, flavor: Flavor | None) -> NovaFlavor:
        demand, settings = without_zone(demand_of(server)), nova_settings(self._fleet)
        if flavor is not None and without_zone(flavor.demand) == demand:
            return spelled_for(self._redactor, flavor, settings).spelling
        return derive(self._redactor.demand(demand), settings)
