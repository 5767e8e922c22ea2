"""Flavors, their extra specs, and which projects may use them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any
from uuid import uuid4

from msgspec import Meta, field
from msgspec.structs import replace

from berth.api.compute import versions
from berth.api.compute.replies import links, page_of
from berth.api.compute.versions import since
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.fleet.nova.flavors import NovaFlavor
from berth.model.demand import Demand
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.limits import MAX_CONDITIONS
from berth.model.records import Flavor
from berth.model.schema.specs import Amount, Description, Name, Positive, Spec, Text
from berth.service.compute import flavors
from berth.service.compute.flavors import SpelledFlavor
from berth.service.inventory.flavors import delete_flavor

routes = Routes()

_Id = Annotated[str, Meta(max_length=255, pattern=r"^[a-zA-Z0-9._ -]*$(?!\n)")]
_Specs = Annotated[dict[Name, Text | Amount], Meta(max_length=MAX_CONDITIONS)]
_SORT_KEYS: dict[str, Callable[[SpelledFlavor], Any]] = {
    "flavorid": attrgetter("record.id"),
    "id": attrgetter("record.number"),
    "created_at": attrgetter("record.number"),
    "name": attrgetter("record.name"),
    "vcpus": attrgetter("spelling.vcpus"),
    "memory_mb": attrgetter("spelling.ram"),
    "root_gb": attrgetter("spelling.disk"),
}


class _NewFlavor(Spec, frozen=True):
    name: Name
    ram: Positive
    vcpus: Positive
    disk: Amount
    id: _Id | Amount | None = None
    swap: Amount = 0
    ephemeral: Amount = field(default=0, name="OS-FLV-EXT-DATA:ephemeral")
    is_public: bool = field(default=True, name="os-flavor-access:is_public")
    rxtx_factor: float | None = None
    description: Description | None = None


class _CreateFlavor(Spec, frozen=True):
    flavor: _NewFlavor


class _Described(Spec, frozen=True):
    description: Description | None


class _UpdateFlavor(Spec, frozen=True):
    flavor: _Described


class _SetSpecs(Spec, frozen=True):
    extra_specs: _Specs


class _AccessTarget(Spec, frozen=True):
    tenant: Name


class _AccessChange(Spec, frozen=True, rename="camel"):
    add_tenant_access: _AccessTarget | None = None
    remove_tenant_access: _AccessTarget | None = None


@routes.post("/flavors")
def create(call: Call) -> Json:
    new = call.body(_CreateFlavor).flavor
    spelling = NovaFlavor(new.vcpus, new.ram, new.disk, new.ephemeral, new.swap)
    id_ = ("" if new.id is None else str(new.id)).strip() or str(uuid4())
    if id_ in ("detail", ".", ".."):
        raise Invalid(f"{quoted(id_)} cannot be told from a path. Choose another id.")
    projects = None if new.is_public else frozenset[str]()
    flavor = Flavor(id_, 0, new.name, Demand(), {"description": new.description}, projects=projects)
    made = flavors.create(call.service, call.caller, flavor, spelling)
    return {"flavor": _detailed(call, made)}


@routes.get("/flavors")
def list_briefly(call: Call) -> Json:
    return _listed(call, _brief)


@routes.get("/flavors/detail")
def list_in_detail(call: Call) -> Json:
    return _listed(call, _detailed)


@routes.get("/flavors/{flavor}")
def show(call: Call, flavor: str) -> Json:
    return {"flavor": _detailed(call, _found(call, flavor))}


@routes.put("/flavors/{flavor}")
def describe(call: Call, flavor: str) -> Json:
    extra = {"description": call.body(_UpdateFlavor).flavor.description}
    changed = flavors.edit(
        call.service, call.caller, flavor, lambda old: replace(old, extra=old.extra | extra)
    )
    return {"flavor": _detailed(call, changed)}


@routes.delete("/flavors/{flavor}", status=202)
def delete(call: Call, flavor: str) -> None:
    delete_flavor(call.service, call.caller, flavor)


@routes.get("/flavors/{flavor}/os-extra_specs")
def list_specs(call: Call, flavor: str) -> Json:
    return {"extra_specs": _found(call, flavor).spelling.specs}


@routes.post("/flavors/{flavor}/os-extra_specs")
def set_specs(call: Call, flavor: str) -> Json:
    return {"extra_specs": _set(call, flavor, call.body(_SetSpecs).extra_specs)}


@routes.get("/flavors/{flavor}/os-extra_specs/{key:path}")
def show_spec(call: Call, flavor: str, key: str) -> Json:
    return {key: _having(_found(call, flavor).spelling.specs, key)[key]}


@routes.put("/flavors/{flavor}/os-extra_specs/{key:path}")
def set_spec(call: Call, flavor: str, key: str) -> Json:
    specs = call.body(_Specs)
    if list(specs) != [key]:
        raise Invalid(f"The body must hold the key {quoted(key)} and no other.")
    return _set(call, flavor, specs)


@routes.delete("/flavors/{flavor}/os-extra_specs/{key:path}", status=200)
def unset_spec(call: Call, flavor: str, key: str) -> None:
    flavors.edit_specs(
        call.service,
        call.caller,
        flavor,
        lambda old: {k: v for k, v in _having(old, key).items() if k != key},
    )


@routes.get("/flavors/{flavor}/os-flavor-access")
def list_access(call: Call, flavor: str) -> Json:
    found = _found(call, flavor).record
    if found.projects is None:
        raise NotFound("A public flavor has no access list.")
    return _access(call, found)


@routes.post("/flavors/{flavor}/action")
def change_access(call: Call, flavor: str) -> Json:
    body = call.body(_AccessChange)
    added, removed = body.add_tenant_access, body.remove_tenant_access

    def change(old: Flavor) -> Flavor:
        if old.projects is None:
            raise Conflict("A public flavor has no access list. Create a private one.")
        if added is not None:
            if added.tenant in old.projects:
                raise Conflict(f"Project {quoted(added.tenant)} has access to this flavor already.")
            return replace(old, projects=old.projects | {added.tenant})
        if removed is None:
            raise Invalid("Give addTenantAccess or removeTenantAccess.")
        if removed.tenant not in old.projects:
            raise NotFound(f"Project {quoted(removed.tenant)} has no access to this flavor.")
        return replace(old, projects=old.projects - {removed.tenant})

    return _access(call, flavors.edit(call.service, call.caller, flavor, change).record)


def _found(call: Call, reference: str) -> SpelledFlavor:
    return flavors.show(call.service, call.caller, reference)


def _set(call: Call, reference: str, given: dict[str, str | int]) -> dict[str, str]:
    specs = {key: str(value) for key, value in given.items()}
    flavors.edit_specs(call.service, call.caller, reference, lambda old: old | specs)
    return specs


def _having(specs: dict[str, str], key: str) -> dict[str, str]:
    if key not in specs:
        raise NotFound(f"The flavor has no extra spec {quoted(key)}.")
    return specs


def _listed(call: Call, show: Callable[[Call, SpelledFlavor], Json]) -> Json:
    key = _SORT_KEYS.get(call.text("sort_key") or "flavorid")
    if key is None:
        raise Invalid(f"Flavors can be sorted by {', '.join(_SORT_KEYS)}.", field=("sort_key",))
    listed = flavors.list_all(call.service, call.caller)
    if call.caller.is_operator and (call.text("is_public") or "").lower() != "none":
        public = call.flag("is_public", default=True)
        listed = [flavor for flavor in listed if (flavor.record.projects is None) == public]
    ram, disk = call.number("minRam"), call.number("minDisk")
    listed = [f for f in listed if f.spelling.ram >= ram and f.spelling.disk >= disk]
    listed.sort(key=key, reverse=call.text("sort_dir") == "desc")
    page, more = page_of(call, "flavors", listed, attrgetter("record.id"))
    return {"flavors": [show(call, flavor) for flavor in page], **more}


def _brief(call: Call, spelled: SpelledFlavor) -> Json:
    flavor = spelled.record
    shown: Json = {"id": flavor.id, "name": flavor.name, "links": links(call, "flavors", flavor.id)}
    if since(call, versions.FLAVOR_DESCRIPTION):
        shown["description"] = flavor.extra.get("description")
    return shown


def _detailed(call: Call, spelled: SpelledFlavor) -> Json:
    flavor, spelling = spelled
    shown = _brief(call, spelled) | {
        "vcpus": spelling.vcpus,
        "ram": spelling.ram,
        "disk": spelling.disk,
        "swap": spelling.swap or (0 if since(call, versions.NUMERIC_SWAP) else ""),
        "rxtx_factor": 1.0,
        "OS-FLV-EXT-DATA:ephemeral": spelling.ephemeral,
        "OS-FLV-DISABLED:disabled": flavor.disabled,
        "os-flavor-access:is_public": flavor.projects is None,
    }
    if since(call, versions.INLINE_EXTRA_SPECS):
        shown["extra_specs"] = spelling.specs
    return shown


def _access(call: Call, flavor: Flavor) -> Json:
    visible = call.caller.visible_project()
    projects = sorted(name for name in flavor.projects or () if visible in (None, name))
    return {"flavor_access": [{"flavor_id": flavor.id, "tenant_id": name} for name in projects]}
