"""A provider's inventories. Any write raises its generation, and may leave it overcommitted."""

from berth.fleet.edits.inventory import check_inventory
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, StaleGeneration
from berth.model.records import Inventory, Provider
from berth.service.placement import providers, vocabulary
from berth.service.placement.errors import BadInventory, InUse, UnknownInventory

Inventories = dict[str, Inventory]


def check_capacity(provider_id: str, inventories: Inventories, *, may_be_zero: bool) -> None:
    for name, inventory in inventories.items():
        subject = f"Invalid inventory for '{name}' on resource provider '{provider_id}'."
        if inventory.capacity <= 0 and not may_be_zero:
            raise BadInventory(f"{subject} The reserved value is greater than or equal to total.")
        try:
            check_inventory(inventory)
        except Invalid:  # The schema has checked each number, so only capacity can be wrong.
            raise BadInventory(f"{subject} The reserved value is greater than total.") from None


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
