"""Aggregates, nodes and availability zones."""

from collections.abc import Callable

from berth.api.http.rest import Call, Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import Patch, checked_id, common, created, patched
from berth.fleet.edits import aggregates as edits
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid
from berth.model.records import Aggregate
from berth.model.schema.specs import Metadata, Name, Spec
from berth.model.validation import convert
from berth.service.inventory.zones import zone_names

routes = Routes()


class _Fields(Spec, frozen=True):
    name: Name
    metadata: Metadata | None = None


class _Node(Spec, frozen=True):
    node: Name


@routes.post("/aggregates", status=201)
def create(call: Call) -> Json:
    new = call.body(_Fields)
    made = call.write("admin", lambda tx: edits.new_aggregate(tx, new.name, new.metadata or {}))
    return created(call, _shown(call, made))


@routes.get("/aggregates")
def list_all(call: Call) -> Json:
    with call.read("service") as fleet:
        return {"aggregates": [_shown(call, one) for one in edits.all_aggregates(fleet)]}


@routes.get("/aggregates/{aggregate}")
def show(call: Call, aggregate: str) -> Json:
    with call.read("service") as fleet:
        return _shown(call, _found(fleet, aggregate))


@routes.patch("/aggregates/{aggregate}")
def update(call: Call, aggregate: str) -> Json:
    patch = call.body(Patch)

    def change(tx: Transaction, old: Aggregate) -> None:
        new = convert(patched({"name": old.name, "metadata": old.metadata}, patch), _Fields)
        edits.change_aggregate(tx, old, new.name, new.metadata or {})

    return _shown(call, _relabel(call, aggregate, change))


@routes.delete("/aggregates/{aggregate}")
def delete(call: Call, aggregate: str) -> None:
    call.write("admin", lambda tx: edits.delete_aggregate(tx, _found(tx.fleet, aggregate)))


@routes.get("/aggregates/{aggregate}/nodes")
def list_members(call: Call, aggregate: str) -> Json:
    with call.read("service") as fleet:
        return {"nodes": [host.name for host in edits.hosts_in(fleet, _found(fleet, aggregate))]}


@routes.post("/aggregates/{aggregate}/nodes", status=204)
def add_node(call: Call, aggregate: str) -> None:
    node = call.body(_Node).node
    _relabel(call, aggregate, lambda tx, to: edits.add_host(tx, to, find_host(tx.fleet, node)))


@routes.delete("/aggregates/{aggregate}/nodes/{node:path}")
def remove_node(call: Call, aggregate: str, node: str) -> None:
    def work(tx: Transaction) -> None:
        edits.remove_host(tx, _found(tx.fleet, aggregate), find_host(tx.fleet, node))

    call.write("admin", work)


@routes.get("/nodes")
def list_nodes(call: Call) -> Json:
    with call.read("service") as fleet:
        return {"nodes": [host.name for host in fleet.hosts()]}


@routes.get("/availability_zones")
def list_zones(call: Call) -> Json:
    with call.read() as fleet:
        return {"availability_zones": zone_names(fleet)}


def _found(fleet: Fleet, id_: str) -> Aggregate:
    return edits.find_aggregate(fleet, checked_id(id_))


def _relabel(call: Call, id_: str, change: Callable[[Transaction, Aggregate], None]) -> Aggregate:
    def work(tx: Transaction) -> Aggregate:
        old = _found(tx.fleet, id_)
        change(tx, old)
        try:
            tx.verify()
        except Conflict as error:
            raise Invalid(error.message) from None  # Mogan answers 400 for a node in two zones.
        return tx.fleet.all(Aggregate).get(old.id, old)

    return call.write("admin", work)


def _shown(call: Call, aggregate: Aggregate) -> Json:
    return common(call, "aggregates", aggregate) | {"metadata": aggregate.metadata}
