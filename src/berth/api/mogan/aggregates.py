"""Aggregates, nodes and availability zones."""

from collections.abc import Iterator
from contextlib import contextmanager

from berth.api.http.call import Call
from berth.api.http.patches import Patch, patched
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import checked_id, common, created
from berth.model.errors import Invalid
from berth.model.records import Aggregate
from berth.model.schema.specs import Metadata, Name, Spec
from berth.model.validation import convert
from berth.service.compute import aggregates, hosts

routes = Routes()


class _NameAndMetadata(Spec, frozen=True):
    name: Name
    metadata: Metadata | None = None


class _NamedNode(Spec, frozen=True):
    node: Name


@routes.post("/aggregates", status=201)
def create(call: Call) -> Json:
    new = call.body(_NameAndMetadata)
    made = aggregates.create(call.service, call.caller, new.name, new.metadata or {})
    return created(call, _shown(call, made.record))


@routes.get("/aggregates")
def list_all(call: Call) -> Json:
    found = aggregates.list_all(call.service, call.caller)
    return {"aggregates": [_shown(call, aggregate.record) for aggregate in found]}


@routes.get("/aggregates/{aggregate}")
def show(call: Call, aggregate: str) -> Json:
    return _shown(call, aggregates.show(call.service, call.caller, checked_id(aggregate)).record)


@routes.patch("/aggregates/{aggregate}")
def update(call: Call, aggregate: str) -> Json:
    patch = call.body(Patch)

    def change(old: Aggregate) -> tuple[str, dict[str, str]]:
        fields = patched({"name": old.name, "metadata": old.metadata}, patch, only_its_keys=True)
        new = convert(fields, _NameAndMetadata)
        return new.name, new.metadata or {}

    with _one_zone_each():
        changed = aggregates.edit(call.service, call.caller, checked_id(aggregate), change)
    return _shown(call, changed.record)


@routes.delete("/aggregates/{aggregate}")
def delete(call: Call, aggregate: str) -> None:
    aggregates.delete(call.service, call.caller, checked_id(aggregate), must_be_empty=False)


@routes.get("/aggregates/{aggregate}/nodes")
def list_members(call: Call, aggregate: str) -> Json:
    return {"nodes": aggregates.show(call.service, call.caller, checked_id(aggregate)).hosts}


@routes.post("/aggregates/{aggregate}/nodes", status=204)
def add_node(call: Call, aggregate: str) -> None:
    id_, node = checked_id(aggregate), call.body(_NamedNode).node
    with _one_zone_each():
        aggregates.add_host(call.service, call.caller, id_, node, must_be_new=False)


@routes.delete("/aggregates/{aggregate}/nodes/{node:path}")
def remove_node(call: Call, aggregate: str, node: str) -> None:
    aggregates.remove_host(call.service, call.caller, checked_id(aggregate), node, must_be_in=False)


@routes.get("/nodes")
def list_nodes(call: Call) -> Json:
    return {"nodes": [host.record.name for host in hosts.list_all(call.service, call.caller)]}


@routes.get("/availability_zones")
def list_zones(call: Call) -> Json:
    return {"availability_zones": hosts.list_zones(call.service, call.caller)}


@contextmanager
def _one_zone_each() -> Iterator[None]:
    """Mogan answers 400 for a node in two zones."""
    try:
        yield
    except aggregates.TwoDomains as error:
        raise Invalid(error.message) from None


def _shown(call: Call, aggregate: Aggregate) -> Json:
    return common(call, "aggregates", aggregate) | {"metadata": aggregate.metadata}
