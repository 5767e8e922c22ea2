"""Traits and resource classes. Here a custom name must be created before it is used."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeVar

from msgspec.structs import replace

from berth.fleet.edits.vocabulary import declare_class, declare_trait
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid
from berth.model.names import STANDARD_CLASSES, STANDARD_TRAITS
from berth.model.records import CustomClass, CustomTrait, Flavor
from berth.service.placement.errors import Duplicate, InUse, UnknownClass, UnknownTrait

T = TypeVar("T")

_CLASS_RANKS = {name: rank for rank, name in enumerate(STANDARD_CLASSES)}


def traits(fleet: Fleet) -> list[str]:
    return list(in_trait_order(STANDARD_TRAITS.union(fleet.all(CustomTrait))))


@lru_cache(maxsize=256)
def in_trait_order(names: frozenset[str]) -> tuple[str, ...]:
    """Standard traits, then custom ones. Like hosts have one set, so it is sorted once."""
    return *sorted(names & STANDARD_TRAITS), *sorted(names - STANDARD_TRAITS)


def traits_in_use(fleet: Fleet) -> frozenset[str]:
    return frozenset[str]().union(*{provider.traits for provider in fleet.providers.values()})


def has_trait(fleet: Fleet, name: str) -> bool:
    return name in STANDARD_TRAITS or name in fleet.all(CustomTrait)


def require_traits(fleet: Fleet, names: Iterable[str]) -> None:
    if unknown := sorted(name for name in names if not has_trait(fleet, name)):
        raise UnknownTrait(", ".join(unknown))


def ensure_trait(tx: Transaction, name: str) -> bool:
    """Return whether it is new."""
    is_new = not has_trait(tx.fleet, name)
    declare_trait(tx, name)
    return is_new


def delete_trait(tx: Transaction, name: str) -> None:
    require_traits(tx.fleet, [name])
    if name in STANDARD_TRAITS:
        raise Invalid(f"Cannot delete standard trait {name}.")
    if tx.fleet.columns.has_any([name]).any():
        raise InUse(f"The trait {name} is in use by a resource provider.")
    for flavor in tx.fleet.all(Flavor).values():
        filters = flavor.demand.traits, *(part.traits for part in flavor.demand.parts)
        if any(name in conditions.names() for conditions in filters):
            raise InUse(f"The trait {name} is in use by the flavor {flavor.name}.")
    tx.delete(tx.fleet.all(CustomTrait)[name])


def classes(fleet: Fleet) -> list[str]:
    return in_class_order(fleet, [*STANDARD_CLASSES, *fleet.all(CustomClass)])


def in_class_order(fleet: Fleet, names: Iterable[str]) -> list[str]:
    """Standard classes in their fixed order, then custom ones from oldest to newest."""
    customs = fleet.all(CustomClass)
    return sorted(
        names, key=lambda n: (1, customs[n].number) if n in customs else (0, _CLASS_RANKS[n])
    )


def has_class(fleet: Fleet, name: str) -> bool:
    return name in _CLASS_RANKS or name in fleet.all(CustomClass)


def require_classes(fleet: Fleet, names: Iterable[str]) -> None:
    for name in names:
        if not has_class(fleet, name):
            raise UnknownClass(name)


def ensure_class(tx: Transaction, name: str) -> bool:
    """Return whether it is new."""
    is_new = not has_class(tx.fleet, name)
    declare_class(tx, name)
    return is_new


def delete_class(tx: Transaction, name: str) -> None:
    custom = _custom_class(tx.fleet, name, "delete")
    if tx.fleet.columns.offers(name).any():
        raise InUse(f"Cannot delete resource class {name}. Class is in use in inventory.")
    tx.delete(custom)


def rename_class(tx: Transaction, name: str, new_name: str) -> None:
    """Inventories and allocations follow, and no generation changes."""
    fleet = tx.fleet
    custom = _custom_class(fleet, name, "update")
    if new_name == name:
        return
    if has_class(fleet, new_name):
        raise Duplicate(f"Resource class already exists: {new_name}")

    def renamed(by_class: dict[str, T]) -> dict[str, T]:
        return {new_name if key == name else key: value for key, value in by_class.items()}

    tx.trusted = True  # What was overcommitted under the old name stays so under the new.
    tx.put(replace(custom, id=new_name))
    for row in fleet.columns.offers(name).nonzero()[0].tolist():
        provider = fleet.columns.provider(row)
        tx.put(replace(provider, inventories=renamed(provider.inventories)))
        for server in [fleet.servers[id_] for id_ in fleet.bookings.on_provider[provider.id]]:
            allocations = {id_: renamed(use) for id_, use in server.allocations.items()}
            demand = server.demand and replace(
                server.demand,
                resources=renamed(server.demand.resources),
                parts=tuple(
                    replace(p, resources=renamed(p.resources)) for p in server.demand.parts
                ),
            )
            tx.put(replace(server, allocations=allocations, demand=demand))
    tx.delete(custom)


def _custom_class(fleet: Fleet, name: str, verb: str) -> CustomClass:
    require_classes(fleet, [name])
    if name in _CLASS_RANKS:
        raise Invalid(f"Cannot {verb} standard resource class {name}.")
    for flavor in fleet.all(Flavor).values():
        if name in flavor.demand.totals():
            raise InUse(f"Cannot {verb} resource class {name}. The flavor {flavor.name} uses it.")
    return fleet.all(CustomClass)[name]
