"""Aggregates and availability zones."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from berth.api.compute import versions
from berth.api.compute.replies import timestamp
from berth.api.http.rest import Call, Json
from berth.api.http.routing import Routes
from berth.fleet.edits import aggregates as edits
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.limits import MAX_METADATA
from berth.model.names import DISABLED
from berth.model.records import ZONE, Aggregate
from berth.model.schema.specs import Name, Spec, Text
from berth.service.inventory.zones import zone_names, zone_of

routes = Routes()


class _Fields(Spec, frozen=True):
    name: Name | None = None
    availability_zone: Name | UnsetType | None = UNSET

    def metadata(self) -> dict[str, str | None]:
        return {} if self.availability_zone is UNSET else {ZONE: self.availability_zone}


class _Body(Spec, frozen=True):
    aggregate: _Fields


class _Host(Spec, frozen=True):
    host: Name


class _Metadata(Spec, frozen=True):
    metadata: Annotated[dict[Name, Text | None], Meta(max_length=MAX_METADATA)]


class _Action(Spec, frozen=True):
    add_host: _Host | None = None
    remove_host: _Host | None = None
    set_metadata: _Metadata | None = None


@routes.post("/os-aggregates")
def create(call: Call) -> Json:
    fields = call.body(_Body).aggregate

    def work(tx: Transaction) -> Aggregate:
        if fields.name is None:
            raise Invalid("An aggregate needs a name.", field=("aggregate", "name"))
        return edits.new_aggregate(tx, fields.name, _merged({}, fields.metadata()))

    return {"aggregate": call.write("admin", lambda tx: _shown(call, tx.fleet, work(tx)))}


@routes.get("/os-aggregates")
def list_all(call: Call) -> Json:
    with call.read("service") as fleet:
        return {"aggregates": [_shown(call, fleet, one) for one in edits.all_aggregates(fleet)]}


@routes.get("/os-aggregates/{aggregate}")
def show(call: Call, aggregate: str) -> Json:
    with call.read("service") as fleet:
        return {"aggregate": _shown(call, fleet, edits.find_aggregate(fleet, aggregate))}


@routes.put("/os-aggregates/{aggregate}")
def update(call: Call, aggregate: str) -> Json:
    fields = call.body(_Body).aggregate

    def work(tx: Transaction) -> Aggregate:
        old = edits.find_aggregate(tx.fleet, aggregate)
        metadata = _merged(old.metadata, fields.metadata())
        return edits.change_aggregate(tx, old, fields.name or old.name, metadata)

    return {"aggregate": call.write("admin", lambda tx: _shown(call, tx.fleet, work(tx)))}


@routes.delete("/os-aggregates/{aggregate}", status=200)
def delete(call: Call, aggregate: str) -> None:
    def work(tx: Transaction) -> None:
        found = edits.find_aggregate(tx.fleet, aggregate)
        if hosts := len(edits.hosts_in(tx.fleet, found)):
            raise Invalid(f"{quoted(found.name)} still has {hosts:,} host(s). Remove them first.")
        edits.delete_aggregate(tx, found)

    call.write("admin", work)


@routes.post("/os-aggregates/{aggregate}/action")
def act(call: Call, aggregate: str) -> Json:
    action = call.body(_Action)
    named = action.add_host or action.remove_host
    if [action.add_host, action.remove_host, action.set_metadata].count(None) != 2:
        raise Invalid("Give one of add_host, remove_host and set_metadata.")

    def work(tx: Transaction) -> Aggregate:
        found = edits.find_aggregate(tx.fleet, aggregate)
        if action.set_metadata is not None:
            metadata = _merged(found.metadata, action.set_metadata.metadata)
            return edits.change_aggregate(tx, found, found.name, metadata)
        assert named is not None
        host = find_host(tx.fleet, named.host)
        if action.add_host is None:
            if found.id not in host.aggregates:
                raise NotFound(f"{host.name} is not in aggregate {quoted(found.name)}.")
            edits.remove_host(tx, found, host)
        elif found.id in host.aggregates:
            raise Conflict(f"{host.name} is in aggregate {quoted(found.name)} already.")
        else:
            edits.add_host(tx, found, host)
        return found

    return {"aggregate": call.write("admin", lambda tx: _shown(call, tx.fleet, work(tx)))}


@routes.get("/os-availability-zone")
def list_zones(call: Call) -> Json:
    with call.read() as fleet:
        return _zones(dict.fromkeys(zone_names(fleet)))


@routes.get("/os-availability-zone/detail")
def list_zones_with_hosts(call: Call) -> Json:
    zones: dict[str, Json] = {}
    with call.read("service") as fleet:
        for host in fleet.hosts():
            state = {"active": DISABLED not in host.traits, "available": True, "updated_at": None}
            zones.setdefault(zone_of(fleet, host), {})[host.name] = {"nova-compute": state}
    return _zones(zones)


def _zones(hosts: Json) -> Json:
    return {
        "availabilityZoneInfo": [
            {"zoneName": name, "zoneState": {"available": True}, "hosts": hosts[name]}
            for name in sorted(hosts)
        ]
    }


def _merged(old: dict[str, str], changes: dict[str, str | None]) -> dict[str, str]:
    return {key: value for key, value in (old | changes).items() if value is not None}


def _shown(call: Call, fleet: Fleet, aggregate: Aggregate) -> Json:
    shown = {
        "id": aggregate.number,
        "name": aggregate.name,
        "availability_zone": aggregate.metadata.get(ZONE),
        "metadata": aggregate.metadata,
        "hosts": [host.name for host in edits.hosts_in(fleet, aggregate)],
        "created_at": timestamp(aggregate.created_at),
        "updated_at": timestamp(aggregate.updated_at),
        "deleted": False,
        "deleted_at": None,
    }
    return shown | ({"uuid": aggregate.id} if versions.since(call, versions.AGGREGATE_UUID) else {})
