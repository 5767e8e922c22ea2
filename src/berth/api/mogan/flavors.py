"""Flavors: resources, and conditions on aggregate metadata."""

import re
from collections.abc import Callable
from operator import attrgetter
from typing import Annotated
from uuid import uuid4

from msgspec import Meta
from msgspec.structs import replace

from berth.api.http.call import Call
from berth.api.http.patches import Patch, patched
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import checked_id, common, created
from berth.model.demand import Demand, LabelCondition, Resources
from berth.model.errors import Invalid, NotFound
from berth.model.limits import MAX_CLASSES, MAX_CONDITIONS
from berth.model.names import STANDARD_CLASSES
from berth.model.records import Flavor
from berth.model.schema.specs import Description, Name, Positive, Spec
from berth.model.validation import convert
from berth.service.compute import flavors

routes = Routes()


class _Changeable(Spec, frozen=True, kw_only=True):
    name: Name
    is_public: bool = True
    disabled: bool = False


class _NewMoganFlavor(_Changeable, frozen=True, kw_only=True):
    description: Description | None
    resources: Annotated[dict[Name, Positive], Meta(min_length=1, max_length=MAX_CLASSES)]
    resource_aggregates: Annotated[dict[Name, Name], Meta(max_length=MAX_CONDITIONS)] | None = None


class _GrantedTenant(Spec, frozen=True):
    tenant_id: Name


@routes.post("/flavors", status=201)
def create(call: Call) -> Json:
    new = call.body(_NewMoganFlavor)
    wanted = sorted((new.resource_aggregates or {}).items())
    labels = tuple(LabelCondition(key, frozenset([value])) for key, value in wanted)
    demand = Demand(_resources(new.resources), labels=labels)
    flavor = Flavor(str(uuid4()), 0, new.name, demand, {"description": new.description})
    made = flavors.create(call.service, call.caller, _changed(flavor, new))
    return created(call, _shown(call, made.record))


@routes.get("/flavors")
def list_all(call: Call) -> Json:
    found = (flavor.record for flavor in flavors.list_all(call.service, call.caller))
    usable = (flavor for flavor in found if call.caller.is_operator or not flavor.disabled)
    return {"flavors": [_shown(call, one) for one in sorted(usable, key=attrgetter("number"))]}


@routes.get("/flavors/{flavor}")
def show(call: Call, flavor: str) -> Json:
    return _shown(call, flavors.show(call.service, call.caller, flavor_id(call, flavor)).record)


@routes.patch("/flavors/{flavor}")
def update(call: Call, flavor: str) -> Json:
    patch = call.body(Patch)

    def change(old: Flavor) -> Flavor:
        fields = {"name": old.name, "is_public": old.projects is None, "disabled": old.disabled}
        new = convert(patched(fields, patch, only_its_keys=True), _Changeable, strict=False)
        return _changed(old, new)

    return _shown(call, _edit(call, flavor, change))


@routes.delete("/flavors/{flavor}")
def delete(call: Call, flavor: str) -> None:
    flavors.delete_unused(call.service, call.caller, flavor_id(call, flavor))


@routes.get("/flavors/{flavor}/access")
def list_access(call: Call, flavor: str) -> Json:
    call.caller.require("service")
    found = flavors.show(call.service, call.caller, flavor_id(call, flavor))
    return {"flavor_access": sorted(_projects(found.record))}


@routes.post("/flavors/{flavor}/access", status=204)
def grant(call: Call, flavor: str) -> None:
    project = call.body(_GrantedTenant).tenant_id
    _edit(call, flavor, lambda old: replace(old, projects=_projects(old) | {project}))


@routes.delete("/flavors/{flavor}/access/{project}")
def revoke(call: Call, flavor: str, project: str) -> None:
    _edit(call, flavor, lambda old: replace(old, projects=_projects(old) - {project}))


def flavor_id(call: Call, text: str) -> str:
    """Ids are UUIDs, except that one made through another API is good as it is."""
    return text if flavors.is_id(call.service, call.caller, text) else checked_id(text)


def _edit(call: Call, id_: str, change: Callable[[Flavor], Flavor]) -> Flavor:
    return flavors.edit(call.service, call.caller, flavor_id(call, id_), change).record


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
