"""A provider's inventories. Any write raises its generation, and may leave it overcommitted."""

from berth.fleet.transaction import Transaction
from berth.model.errors import StaleGeneration
from berth.model.records import Inventory, Provider
from berth.service.placement import providers, vocabulary
from berth.service.placement.errors import BadInventory, InUse, UnknownInventory

Inventories = dict[str, Inventory]


def check_capacity(provider_id: str, inventories: Inventories, *, may_be_zero: bool) -> None:
    for name, inventory in inventories.items():
        fault = None
        if inventory.capacity <= 0 and not may_be_zero:
            fault = "The reserved value is greater than or equal to total."
        elif inventory.capacity < 0:
            fault = "The reserved value is greater than total."
        if fault:
            subject = f"Invalid inventory for '{name}' on resource provider '{provider_id}'."
            raise BadInventory(f"{subject} {fault}")


def replace_all(tx: Transaction, provider: Provider, inventories: Inventories) -> Provider:
    fleet = tx.fleet
    vocabulary.require_classes(fleet, inventories)
    row = fleet.columns.rows[provider.id]
    dropped = provider.inventories.keys() - inventories.keys()
    if used := [name for name in dropped if fleet.columns.used(row, name)]:
        names = ", ".join(vocabulary.in_class_order(fleet, used))
        raise InUse(f"Inventory for '{names}' on resource provider '{provider.id}' in use.")
    return providers.advance(tx, provider, inventories=inventories)


def add(tx: Transaction, provider: Provider, name: str, inventory: Inventory) -> Provider:
    if name in provider.inventories:
        raise StaleGeneration(f"Resource provider {provider.id} already has {name} inventory.")
    return replace_all(tx, provider, provider.inventories | {name: inventory})


def update(tx: Transaction, provider: Provider, name: str, inventory: Inventory) -> Provider:
    _require(tx, provider, name)
    return replace_all(tx, provider, provider.inventories | {name: inventory})


def delete(tx: Transaction, provider: Provider, name: str) -> Provider:
    _require(tx, provider, name)
    rest = {key: inventory for key, inventory in provider.inventories.items() if key != name}
    return replace_all(tx, provider, rest)


def _require(tx: Transaction, provider: Provider, name: str) -> None:
    vocabulary.require_classes(tx.fleet, [name])
    if name not in provider.inventories:
        raise UnknownInventory(name)
