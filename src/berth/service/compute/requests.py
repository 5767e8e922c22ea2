"""From what Nova's and Mogan's clients ask for to a ResolvedRequest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host, find_owned
from berth.fleet.nova.flavors import EXTRA_KEY, nova_demand
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.spelling import spelling_of
from berth.model.demand import Demand
from berth.model.errors import BerthError, Conflict, Invalid, NotFound, at, quoted
from berth.model.records import Flavor, Group, Server
from berth.scheduler import wording
from berth.scheduler.filters.funnel import excluding, named_host, only
from berth.scheduler.request import ResolvedRequest, Restriction
from berth.service.compute.images import known_image
from berth.service.context.access import Caller
from berth.service.inventory.flavors import find_flavor
from berth.service.inventory.zones import in_zone
from berth.service.servers.rebookings import IMAGE
from berth.service.servers.search import by_id


@dataclass(frozen=True, kw_only=True)
class NewServers:
    """The largest count from `min_count` to `max_count` that fits is booked.

    `extra` is stored to be shown again, and holds the image. `same_host` and `different_host` are
    servers' ids.
    """

    name: str
    flavor: str
    min_count: int
    max_count: int
    zone: str | None
    group: str | None
    partition: str | int | None
    metadata: dict[str, str]
    extra: dict[str, Any]
    hosts: list[str] = field(default_factory=list)
    same_host: list[str] = field(default_factory=list)
    different_host: list[str] = field(default_factory=list)


class BadReference(BerthError):
    """A request's body names something that is not there, or not one thing."""

    def __init__(self, cause: BerthError) -> None:
        super().__init__(cause.message, field=cause.field)
        self.code, self.status = cause.code, cause.status


@contextmanager
def looking_up() -> Iterator[None]:
    try:
        yield
    except (NotFound, Conflict) as error:
        raise BadReference(error) from None


def resolve(fleet: Fleet, caller: Caller, new: NewServers) -> ResolvedRequest:
    with looking_up():
        flavor = find_flavor(fleet, caller, new.flavor)
        return ResolvedRequest(
            in_zone(fleet, demand_with_image(fleet, flavor, new.extra.get(IMAGE)), new.zone),
            name=new.name,
            project=caller.project,
            user=caller.user,
            count=new.max_count,
            min_count=new.min_count,
            flavor=flavor,
            groups=(find_owned(fleet, Group, new.group, caller.project),) if new.group else (),
            partition=None if new.partition is None else str(new.partition),
            metadata=new.metadata,
            extra=new.extra,
            restrictions=tuple(_restrictions(fleet, caller, new)),
        )


def demand_with_image(fleet: Fleet, flavor: Flavor, reference: str | None) -> Demand:
    """As Nova does only now, this refuses a flavor whose specs were left incomplete."""
    image = known_image(fleet, reference) if reference else None
    if image is None and not (flavor.demand.unverified and EXTRA_KEY in flavor.extra):
        return flavor.demand
    settings = nova_settings(fleet)
    spelling = spelling_of(flavor, settings)
    if image and (spelling.ram < image.min_ram or 0 < spelling.disk < image.min_disk):
        raise Invalid(
            f"Image {quoted(image.name)} needs {image.min_ram:,} MB of memory and "
            f"{image.min_disk:,} GB of disk. Choose a larger flavor."
        )
    demand = nova_demand(spelling, settings, image=image.properties if image else None)
    return replace(demand, prefer=flavor.demand.prefer)


def _restrictions(fleet: Fleet, caller: Caller, new: NewServers) -> Iterator[Restriction]:
    columns = fleet.columns
    for name in new.hosts:
        caller.require("service")
        yield named_host(columns, columns.rows[find_host(fleet, name).id])
    if new.same_host:
        rows = _hosts_of(fleet, caller, new.same_host, "same_host")
        yield only(columns, rows, "group", wording.lacking("a server named in same_host"))
    if new.different_host:
        rows = _hosts_of(fleet, caller, new.different_host, "different_host")
        yield excluding(columns, rows, "group", wording.having("a server named in different_host"))


def _hosts_of(fleet: Fleet, caller: Caller, server_ids: list[str], hint: str) -> list[int]:
    with at(hint):
        servers = [by_id(fleet, caller, Server, id_) for id_ in server_ids]
    return [row for server in servers for row in fleet.host_rows(server.allocations)]
