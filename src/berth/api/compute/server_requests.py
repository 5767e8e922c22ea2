"""From the body of POST /servers to a ResolvedRequest."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta, field

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host, find_owned
from berth.model.errors import Conflict, Invalid, NotFound, at
from berth.model.limits import MAX_CONDITIONS
from berth.model.records import Group, Server
from berth.model.schema.specs import Amount, Count, Metadata, Name, Spec, Text
from berth.scheduler import wording
from berth.scheduler.filters.funnel import excluding, named_host, only
from berth.scheduler.request import ResolvedRequest, Restriction
from berth.service.context.access import Caller
from berth.service.inventory.flavors import find_flavor
from berth.service.inventory.zones import in_zone
from berth.service.servers.rebookings import IMAGE
from berth.service.servers.search import by_id

_Names = Annotated[list[Name], Meta(max_length=MAX_CONDITIONS)]


class _Hints(Spec, frozen=True):
    """Any other hint is refused: ignoring one would put a server where it was not wanted."""

    group: Name | None = None
    partition: Name | Amount | None = None
    same_host: Name | _Names | None = None
    different_host: Name | _Names | None = None


class _New(Spec, frozen=True):
    name: Name
    flavor: Name | Amount = field(name="flavorRef")
    image: Text | None = field(default=None, name="imageRef")
    min_count: Count | None = None
    max_count: Count | None = None
    availability_zone: Name | None = None
    host: Name | None = None
    hypervisor_hostname: Name | None = None
    metadata: Metadata | None = None
    description: Text | None = None
    key_name: Name | None = None
    tags: _Names | None = None
    # For whatever boots the machine. None of it is stored, since some of it is secret.
    admin_pass: Any = field(default=None, name="adminPass")
    access_ipv4: Any = field(default=None, name="accessIPv4")
    access_ipv6: Any = field(default=None, name="accessIPv6")
    disk_config: Any = field(default=None, name="OS-DCF:diskConfig")
    block_device_mapping: Any = None
    block_device_mapping_v2: Any = None
    config_drive: Any = None
    hostname: Any = None
    networks: Any = None
    personality: Any = None
    security_groups: Any = None
    trusted_image_certificates: Any = None
    user_data: Any = None


class Create(Spec, frozen=True):
    server: _New
    hints: _Hints | None = field(default=None, name="OS-SCH-HNT:scheduler_hints")
    old_hints: _Hints | None = field(default=None, name="os:scheduler_hints")


@contextmanager
def named_in_body() -> Iterator[None]:
    """What a body names but does not exist is a 400 here, as in Nova."""
    try:
        yield
    except (NotFound, Conflict) as error:
        raise Invalid(error.message, field=error.field) from None


def read_order(fleet: Fleet, caller: Caller, body: Create) -> ResolvedRequest:
    with named_in_body():
        return _order(fleet, caller, body.server, body.old_hints or body.hints or _Hints())


def _order(fleet: Fleet, caller: Caller, new: _New, hints: _Hints) -> ResolvedRequest:
    flavor = find_flavor(fleet, caller, str(new.flavor).rpartition("/flavors/")[2])
    group = find_owned(fleet, Group, hints.group, caller.project) if hints.group else None
    zone, *forced = (new.availability_zone or "").split(":")
    hosts = list(filter(None, (*forced, new.host, new.hypervisor_hostname)))
    kept = {"description": new.description, "key_name": new.key_name, "tags": new.tags}
    return ResolvedRequest(
        in_zone(fleet, flavor.demand, zone or None),
        name=new.name,
        project=caller.project,
        user=caller.user,
        count=new.max_count or new.min_count or 1,
        min_count=new.min_count or 1,
        flavor=flavor,
        groups=(group,) if group else (),
        partition=None if hints.partition is None else str(hints.partition),
        metadata=new.metadata or {},
        extra={IMAGE: new.image} | {key: value for key, value in kept.items() if value},
        restrictions=tuple(_restrictions(fleet, caller, hosts, hints)),
    )


def _restrictions(
    fleet: Fleet, caller: Caller, hosts: list[str], hints: _Hints
) -> Iterator[Restriction]:
    columns = fleet.columns
    for name in hosts:
        caller.require("service")
        row = columns.rows[find_host(fleet, name).id]
        yield named_host(columns, row)
    for hint, named in ("same_host", hints.same_host), ("different_host", hints.different_host):
        with at(hint):
            ids = [named] if isinstance(named, str) else named or []
            servers = [by_id(fleet, caller, Server, id_) for id_ in ids]
        rows = [row for server in servers for row in fleet.host_rows(server.allocations)]
        if servers and hint == "same_host":
            yield only(columns, rows, "group", wording.lacking("a server named in same_host"))
        elif servers:
            yield excluding(columns, rows, "group", wording.having(f"a server named in {hint}"))
