"""Flavors: resources, and conditions on aggregate metadata."""

import re
from operator import attrgetter
from typing import Annotated
from uuid import uuid4

from msgspec import Meta
from msgspec.structs import replace

from berth.api.http.rest import Call, Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import Patch, checked_id, common, created, patched
from berth.fleet.edits.flavors import put_flavor
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, LabelCondition, Resources
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.limits import MAX_CLASSES, MAX_CONDITIONS
from berth.model.names import STANDARD_CLASSES
from berth.model.records import Flavor
from berth.model.schema.specs import Description, Name, Positive, Spec
from berth.model.validation import convert
from berth.service.inventory.flavors import find_flavor, visible_flavors

routes = Routes()


class _Changeable(Spec, frozen=True, kw_only=True):
    name: Name
    is_public: bool = True
    disabled: bool = False


class _New(_Changeable, frozen=True, kw_only=True):
    description: Description | None
    resources: Annotated[dict[Name, Positive], Meta(min_length=1, max_length=MAX_CLASSES)]
    resource_aggregates: Annotated[dict[Name, Name], Meta(max_length=MAX_CONDITIONS)] | None = None


class _Tenant(Spec, frozen=True):
    tenant_id: Name


@routes.post("/flavors", status=201)
def create(call: Call) -> Json:
    new = call.body(_New)
    wanted = sorted((new.resource_aggregates or {}).items())
    labels = tuple(LabelCondition(key, frozenset([value])) for key, value in wanted)

    def work(tx: Transaction) -> Flavor:
        flavor = Flavor(
            str(uuid4()),
            tx.next_number(Flavor),
            new.name,
            Demand(_resources(new.resources), labels=labels),
            {"description": new.description},
        )
        return put_flavor(tx, _changed(flavor, new))

    return created(call, _shown(call, call.write("admin", work)))


@routes.get("/flavors")
def list_all(call: Call) -> Json:
    with call.read() as fleet:
        flavors = sorted(visible_flavors(fleet, call.caller), key=attrgetter("number"))
    usable = (flavor for flavor in flavors if call.caller.is_operator or not flavor.disabled)
    return {"flavors": [_shown(call, flavor) for flavor in usable]}


@routes.get("/flavors/{flavor}")
def show(call: Call, flavor: str) -> Json:
    with call.read() as fleet:
        return _shown(call, found(call, fleet, flavor))


@routes.patch("/flavors/{flavor}")
def update(call: Call, flavor: str) -> Json:
    patch = call.body(Patch)

    def work(tx: Transaction) -> Flavor:
        old = found(call, tx.fleet, flavor)
        fields = {"name": old.name, "is_public": old.projects is None, "disabled": old.disabled}
        new = convert(patched(fields, patch), _Changeable, strict=False)
        return put_flavor(tx, _changed(old, new))

    return _shown(call, call.write("admin", work))


@routes.delete("/flavors/{flavor}")
def delete(call: Call, flavor: str) -> None:
    def work(tx: Transaction) -> None:
        old = found(call, tx.fleet, flavor)
        if any(server.flavor == old.id for server in tx.fleet.servers.values()):
            raise Conflict(f"Servers use flavor {quoted(old.name)}. Disable it, or delete them.")
        tx.delete(old)

    call.write("admin", work)


@routes.get("/flavors/{flavor}/access")
def list_access(call: Call, flavor: str) -> Json:
    with call.read("service") as fleet:
        return {"flavor_access": sorted(_projects(found(call, fleet, flavor)))}


@routes.post("/flavors/{flavor}/access", status=204)
def grant(call: Call, flavor: str) -> None:
    project = call.body(_Tenant).tenant_id

    def work(tx: Transaction) -> None:
        old = found(call, tx.fleet, flavor)
        put_flavor(tx, replace(old, projects=_projects(old) | {project}))

    call.write("admin", work)


@routes.delete("/flavors/{flavor}/access/{project}")
def revoke(call: Call, flavor: str, project: str) -> None:
    def work(tx: Transaction) -> None:
        old = found(call, tx.fleet, flavor)
        put_flavor(tx, replace(old, projects=_projects(old) - {project}))

    call.write("admin", work)


def found(call: Call, fleet: Fleet, id_: str) -> Flavor:
    # A flavor that the caller may not see must get the same error as one that is not there.
    flavor = fleet.all(Flavor).get(id_)
    known = [id_] if flavor and call.caller.may_see(flavor) else []
    return find_flavor(fleet, call.caller, checked_id(id_, known))


def _projects(flavor: Flavor) -> frozenset[str]:
    if flavor.projects is None:
        raise NotFound("A public flavor has no access list. Set is_public to false first.")
    return flavor.projects


def _changed(flavor: Flavor, fields: _Changeable) -> Flavor:
    projects = None if fields.is_public else flavor.projects or frozenset()
    return replace(flavor, name=fields.name, projects=projects, disabled=fields.disabled)


def _resources(amounts: Resources) -> Resources:
    """A node's class as Ironic spells it, `baremetal-gold`, is CUSTOM_BAREMETAL_GOLD."""
    resources: Resources = {}
    for given, amount in amounts.items():
        name = re.sub(r"[^0-9A-Za-z]+", "_", given).upper()
        if name not in STANDARD_CLASSES and not name.startswith("CUSTOM_"):
            name = f"CUSTOM_{name}"
        if name in resources:
            raise Invalid(f"{name} is given twice.", field=("resources", given))
        resources[name] = amount
    return dict(sorted(resources.items()))


def _shown(call: Call, flavor: Flavor) -> Json:
    shown = common(call, "flavors", flavor) | {
        "description": flavor.extra.get("description") or "",
        "is_public": flavor.projects is None,
    }
    if call.caller.is_operator:
        labels = {label.key: label.condition() for label in flavor.demand.labels}
        shown["resources"] = flavor.demand.totals()
        shown |= {"resource_aggregates": labels, "disabled": flavor.disabled}
    return shown
