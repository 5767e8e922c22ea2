"""Aggregates and availability zones."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from berth.api.compute import versions
from berth.api.compute.replies import timestamp
from berth.api.compute.services import BINARY
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import Invalid
from berth.model.limits import MAX_METADATA
from berth.model.records import ZONE, Aggregate
from berth.model.schema.specs import Name, Spec, Text
from berth.service.compute import aggregates, hosts
from berth.service.compute.aggregates import AggregateWithHosts

routes = Routes()


class _AggregateFields(Spec, frozen=True):
    name: Name | None = None
    availability_zone: Name | UnsetType | None = UNSET

    def metadata(self) -> dict[str, str | None]:
        return {} if self.availability_zone is UNSET else {ZONE: self.availability_zone}


class _AggregateBody(Spec, frozen=True):
    aggregate: _AggregateFields


class _NamedHost(Spec, frozen=True):
    host: Name


class _MetadataChanges(Spec, frozen=True):
    metadata: Annotated[dict[Name, Text | None], Meta(max_length=MAX_METADATA)]


class _AggregateAction(Spec, frozen=True):
    add_host: _NamedHost | None = None
    remove_host: _NamedHost | None = None
    set_metadata: _MetadataChanges | None = None


@routes.post("/os-aggregates")
def create(call: Call) -> Json:
    fields = call.body(_AggregateBody).aggregate
    if fields.name is None:
        raise Invalid("An aggregate needs a name.", field=("aggregate", "name"))
    made = aggregates.create(call.service, call.caller, fields.name, _merged({}, fields.metadata()))
    shown = _shown(call, made)
    return {"aggregate": {k: v for k, v in shown.items() if k not in ("hosts", "metadata")}}


@routes.get("/os-aggregates")
def list_all(call: Call) -> Json:
    found = aggregates.list_all(call.service, call.caller)
    return {"aggregates": [_shown(call, aggregate) for aggregate in found]}


@routes.get("/os-aggregates/{aggregate}")
def show(call: Call, aggregate: str) -> Json:
    return {"aggregate": _shown(call, aggregates.show(call.service, call.caller, aggregate))}


@routes.put("/os-aggregates/{aggregate}")
def update(call: Call, aggregate: str) -> Json:
    fields = call.body(_AggregateBody).aggregate
    return {"aggregate": _shown(call, _amend(call, aggregate, fields.name, fields.metadata()))}


@routes.delete("/os-aggregates/{aggregate}", status=200)
def delete(call: Call, aggregate: str) -> None:
    aggregates.delete(call.service, call.caller, aggregate, must_be_empty=True)


@routes.post("/os-aggregates/{aggregate}/action")
def act(call: Call, aggregate: str) -> Json:
    service, caller = call.service, call.caller
    match call.body(_AggregateAction):
        case _AggregateAction(_NamedHost(host), None, None):
            changed = aggregates.add_host(service, caller, aggregate, host, must_be_new=True)
        case _AggregateAction(None, _NamedHost(host), None):
            changed = aggregates.remove_host(service, caller, aggregate, host, must_be_in=True)
        case _AggregateAction(None, None, _MetadataChanges(metadata)):
            changed = _amend(call, aggregate, None, metadata)
        case _:
            raise Invalid("Give one of add_host, remove_host and set_metadata.")
    return {"aggregate": _shown(call, changed)}


@routes.get("/os-availability-zone")
def list_zones(call: Call) -> Json:
    return _zones(dict.fromkeys(hosts.list_zones(call.service, call.caller)))


@routes.get("/os-availability-zone/detail")
def list_zones_with_hosts(call: Call) -> Json:
    zones: dict[str, Json] = {}
    for host in hosts.list_all(call.service, call.caller):
        state = {"active": host.enabled, "available": host.outage is None, "updated_at": None}
        zones.setdefault(host.zone, {})[host.record.name] = {BINARY: state}
    return _zones(zones)


def _amend(
    call: Call, reference: str, name: str | None, changes: dict[str, str | None]
) -> AggregateWithHosts:
    def change(old: Aggregate) -> tuple[str, dict[str, str]]:
        return name or old.name, _merged(old.metadata, changes)

    return aggregates.edit(call.service, call.caller, reference, change)


def _zones(members: Json) -> Json:
    return {
        "availabilityZoneInfo": [
            {"zoneName": name, "zoneState": {"available": True}, "hosts": members[name]}
            for name in sorted(members)
        ]
    }


def _merged(old: dict[str, str], changes: dict[str, str | None]) -> dict[str, str]:
    return {key: value for key, value in (old | changes).items() if value is not None}


def _shown(call: Call, found: AggregateWithHosts) -> Json:
    aggregate = found.record
    shown = {
        "id": aggregate.number,
        "name": aggregate.name,
        "availability_zone": aggregate.metadata.get(ZONE),
        "metadata": aggregate.metadata,
        "hosts": found.hosts,
        "created_at": timestamp(aggregate.created_at),
        "updated_at": timestamp(aggregate.updated_at),
        "deleted": False,
        "deleted_at": None,
    }
    return shown | ({"uuid": aggregate.id} if versions.since(call, versions.AGGREGATE_UUID) else {})
