"""Flavors, their extra specs, and which projects may use them."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any
from uuid import uuid4

import msgspec
from msgspec import Meta, field
from msgspec.structs import replace

from berth.api.compute import versions
from berth.api.compute.extra_specs import EXTRA_KEY, Spelling, spelling_of, to_demand
from berth.api.compute.replies import links, paged
from berth.api.compute.versions import since
from berth.api.http.rest import Call, Json
from berth.api.http.routing import Routes
from berth.fleet.edits.flavors import put_flavor
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.limits import MAX_CONDITIONS
from berth.model.records import Flavor
from berth.model.schema.specs import Amount, Description, Name, Positive, Spec, Text
from berth.service.inventory.flavors import find_flavor, visible_flavors

routes = Routes()

_Id = Annotated[str, Meta(max_length=255, pattern=r"^[a-zA-Z0-9._ -]*$(?!\n)")]
_Specs = Annotated[dict[Name, Text | Amount], Meta(max_length=MAX_CONDITIONS)]
_SORT_KEYS: dict[str, Callable[[Flavor], Any]] = {
    "flavorid": attrgetter("id"),
    "id": attrgetter("number"),
    "created_at": attrgetter("number"),
    "name": attrgetter("name"),
    "vcpus": lambda flavor: spelling_of(flavor).vcpus,
    "memory_mb": lambda flavor: spelling_of(flavor).ram,
    "root_gb": lambda flavor: spelling_of(flavor).disk,
}


class _New(Spec, frozen=True):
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


class _Create(Spec, frozen=True):
    flavor: _New


class _Described(Spec, frozen=True):
    description: Description | None


class _Update(Spec, frozen=True):
    flavor: _Described


class _SetSpecs(Spec, frozen=True):
    extra_specs: _Specs


class _Tenant(Spec, frozen=True):
    tenant: Name


class _Access(Spec, frozen=True, rename="camel"):
    add_tenant_access: _Tenant | None = None
    remove_tenant_access: _Tenant | None = None


@routes.post("/flavors")
def create(call: Call) -> Json:
    new = call.body(_Create).flavor
    spelling = Spelling(new.vcpus, new.ram, new.disk, new.ephemeral, new.swap)
    id_ = ("" if new.id is None else str(new.id)).strip() or str(uuid4())
    if id_ in ("detail", ".", ".."):
        raise Invalid(f"{quoted(id_)} cannot be told from a path. Choose another id.")

    def work(tx: Transaction) -> Flavor:
        if id_ in tx.fleet.all(Flavor):
            raise Conflict(f"A flavor with the id {quoted(id_)} exists. Choose another id.")
        flavor = Flavor(
            id_,
            tx.next_number(Flavor),
            new.name,
            to_demand(spelling),
            {EXTRA_KEY: msgspec.to_builtins(spelling), "description": new.description},
            projects=None if new.is_public else frozenset(),
        )
        return put_flavor(tx, flavor)

    return {"flavor": _detailed(call, call.write("admin", work))}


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
    extra = {"description": call.body(_Update).flavor.description}
    changed = _edit(call, flavor, lambda old: replace(old, extra=old.extra | extra))
    return {"flavor": _detailed(call, changed)}


@routes.delete("/flavors/{flavor}", status=202)
def delete(call: Call, flavor: str) -> None:
    call.write("admin", lambda tx: tx.delete(find_flavor(tx.fleet, call.caller, flavor)))


@routes.get("/flavors/{flavor}/os-extra_specs")
def list_specs(call: Call, flavor: str) -> Json:
    return {"extra_specs": spelling_of(_found(call, flavor)).specs}


@routes.post("/flavors/{flavor}/os-extra_specs")
def set_specs(call: Call, flavor: str) -> Json:
    return {"extra_specs": _set(call, flavor, call.body(_SetSpecs).extra_specs)}


@routes.get("/flavors/{flavor}/os-extra_specs/{key:path}")
def show_spec(call: Call, flavor: str, key: str) -> Json:
    return {key: _having(spelling_of(_found(call, flavor)).specs, key)[key]}


@routes.put("/flavors/{flavor}/os-extra_specs/{key:path}")
def set_spec(call: Call, flavor: str, key: str) -> Json:
    specs = call.body(_Specs)
    if list(specs) != [key]:
        raise Invalid(f"The body must hold the key {quoted(key)} and no other.")
    return _set(call, flavor, specs)


@routes.delete("/flavors/{flavor}/os-extra_specs/{key:path}", status=200)
def unset_spec(call: Call, flavor: str, key: str) -> None:
    _respell(call, flavor, lambda old: {k: v for k, v in _having(old, key).items() if k != key})


@routes.get("/flavors/{flavor}/os-flavor-access")
def list_access(call: Call, flavor: str) -> Json:
    found = _found(call, flavor)
    if found.projects is None:
        raise NotFound("A public flavor has no access list.")
    return _access(call, found)


@routes.post("/flavors/{flavor}/action")
def change_access(call: Call, flavor: str) -> Json:
    body = call.body(_Access)
    added, removed = body.add_tenant_access, body.remove_tenant_access

    def change(old: Flavor) -> Flavor:
        if old.projects is None:
            raise Conflict("A public flavor has no access list. Create a private one.")
        if added is not None:
            return replace(old, projects=old.projects | {added.tenant})
        if removed is None:
            raise Invalid("Give addTenantAccess or removeTenantAccess.")
        if removed.tenant not in old.projects:
            raise NotFound(f"Project {quoted(removed.tenant)} has no access to this flavor.")
        return replace(old, projects=old.projects - {removed.tenant})

    return _access(call, _edit(call, flavor, change))


def _found(call: Call, reference: str) -> Flavor:
    with call.read() as fleet:
        return find_flavor(fleet, call.caller, reference)


def _edit(call: Call, reference: str, change: Callable[[Flavor], Flavor]) -> Flavor:
    return call.write(
        "admin", lambda tx: put_flavor(tx, change(find_flavor(tx.fleet, call.caller, reference)))
    )


def _set(call: Call, reference: str, given: dict[str, str | int]) -> dict[str, str]:
    specs = {key: str(value) for key, value in given.items()}
    _respell(call, reference, lambda old: old | specs)
    return specs


def _respell(call: Call, reference: str, amend: Callable[[dict[str, str]], dict[str, str]]) -> None:
    def change(old: Flavor) -> Flavor:
        spelling = spelling_of(old)
        spelling = replace(spelling, specs=amend(spelling.specs))
        extra = old.extra | {EXTRA_KEY: msgspec.to_builtins(spelling)}
        return replace(old, demand=to_demand(spelling), extra=extra)

    _edit(call, reference, change)


def _having(specs: dict[str, str], key: str) -> dict[str, str]:
    if key not in specs:
        raise NotFound(f"The flavor has no extra spec {quoted(key)}.")
    return specs


def _listed(call: Call, show: Callable[[Call, Flavor], Json]) -> Json:
    key = _SORT_KEYS.get(call.text("sort_key") or "flavorid")
    if key is None:
        raise Invalid(f"Flavors can be sorted by {', '.join(_SORT_KEYS)}.", field=("sort_key",))
    with call.read() as fleet:
        flavors = visible_flavors(fleet, call.caller)
    if call.caller.is_operator and (call.text("is_public") or "").lower() != "none":
        public = call.flag("is_public", default=True)
        flavors = [flavor for flavor in flavors if (flavor.projects is None) == public]
    ram, disk = call.number("minRam"), call.number("minDisk")
    if ram or disk:
        flavors = [f for f in flavors if (s := spelling_of(f)).ram >= ram and s.disk >= disk]
    flavors.sort(key=key, reverse=call.text("sort_dir") == "desc")
    return paged(call, "flavors", flavors, attrgetter("id"), lambda flavor: show(call, flavor))


def _brief(call: Call, flavor: Flavor) -> Json:
    shown: Json = {"id": flavor.id, "name": flavor.name, "links": links(call, "flavors", flavor.id)}
    if since(call, versions.FLAVOR_DESCRIPTION):
        shown["description"] = flavor.extra.get("description")
    return shown


def _detailed(call: Call, flavor: Flavor) -> Json:
    spelling = spelling_of(flavor)
    shown = _brief(call, flavor) | {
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
