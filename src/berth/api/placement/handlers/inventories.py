"""/resource_providers/{uuid}/inventories"""

from typing import Any

from msgspec.structs import asdict

from berth.api.placement import faults, schemas
from berth.api.placement import versions as v
from berth.api.placement.exchange import NO_CONTENT, PlacementRequest, Reply, document, told_as
from berth.api.placement.faults import Fault
from berth.api.placement.handlers.providers import GENERATION, body_for, get, modified
from berth.model.errors import StaleGeneration
from berth.model.records import Inventory, Provider
from berth.service.placement.errors import BadInventory, InUse, UnknownClass, UnknownInventory
from berth.service.placement.inventories import Inventories


def read_inventory(body: dict[str, Any]) -> Inventory:
    fields = {key: body[key] for key in Inventory.__struct_fields__ if key in body}
    fields["allocation_ratio"] = float(fields.get("allocation_ratio", 1))
    return Inventory(**fields)


def read_inventories(body: dict[str, Any]) -> Inventories:
    return {name: read_inventory(entry) for name, entry in body["inventories"].items()}


def show_all(request: PlacementRequest, uuid: str) -> Reply:
    return _all(get(request, uuid))


def show(request: PlacementRequest, uuid: str, name: str) -> Reply:
    provider = get(request, uuid)
    if name not in provider.inventories:
        raise Fault(404, f"No inventory of class {name} for {uuid}")
    return _one(provider, name)


def create(request: PlacementRequest, uuid: str) -> Reply:
    body = body_for(request, uuid, schemas.new_inventory)
    name, inventory = body["resource_class"], read_inventory(body)
    lead = f"Unable to create inventory for resource provider {uuid}: "
    with (
        told_as(StaleGeneration, 409, "Update conflict: ", faults.CONCURRENT_UPDATE),
        told_as(BadInventory, 400, lead),
        told_as(UnknownClass, 400, lead),
    ):
        provider = request.use_cases.add_inventory(
            uuid, name, inventory, may_be_zero=request.version >= v.RESERVE_ALL
        )
    location = f"/resource_providers/{uuid}/inventories/{name}"
    return _one(provider, name)._replace(status=201, location=location)


def replace_all(request: PlacementRequest, uuid: str) -> Reply:
    body = body_for(request, uuid, schemas.inventories)
    new = read_inventories(body)
    subject = f"for resource provider {uuid}: "
    with (
        told_as(UnknownClass, 400, f"Unknown resource class in inventory {subject}"),
        told_as(InUse, 409, "update conflict: ", faults.INVENTORY_IN_USE),
        told_as(BadInventory, 400, f"Unable to update inventory {subject}"),
    ):
        provider = request.use_cases.replace_inventories(
            uuid, body[GENERATION], new, may_be_zero=request.version >= v.RESERVE_ALL
        )
    return _all(provider)


def update(request: PlacementRequest, uuid: str, name: str) -> Reply:
    body = body_for(request, uuid, schemas.changed_inventory)
    inventory = read_inventory(body)
    subject = f"for resource provider {uuid}: "
    with (
        told_as(UnknownInventory, 400, f"No inventory record with resource class {subject}"),
        told_as(BadInventory, 400, f"Unable to update inventory {subject}"),
    ):
        provider = request.use_cases.update_inventory(
            uuid, body[GENERATION], name, inventory, may_be_zero=request.version >= v.RESERVE_ALL
        )
    return _one(provider, name)


def delete_all(request: PlacementRequest, uuid: str) -> Reply:
    with told_as(InUse, 409, code=faults.INVENTORY_IN_USE):
        request.use_cases.replace_inventories(uuid, None, {})
    return NO_CONTENT


def delete(request: PlacementRequest, uuid: str, name: str) -> Reply:
    missing = f"No inventory of class {name} found for delete: "
    with (
        told_as(
            InUse, 409, f"Unable to delete inventory of class {name}: ", faults.CONCURRENT_UPDATE
        ),
        told_as(UnknownInventory, 404, missing),
        told_as(UnknownClass, 404, missing),
    ):
        request.use_cases.delete_inventory(uuid, name)
    return NO_CONTENT


def _all(provider: Provider) -> Reply:
    views = {name: asdict(inventory) for name, inventory in provider.inventories.items()}
    return document({GENERATION: provider.generation, "inventories": views}, modified(provider))


def _one(provider: Provider, name: str) -> Reply:
    view = asdict(provider.inventories[name]) | {GENERATION: provider.generation}
    return document(view, modified(provider))
