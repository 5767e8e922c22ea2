"""Flavors as Nova writes them: sizes and extra specs, which are kept beside the demand."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from berth.fleet.edits.flavors import put_flavor, respelled
from berth.fleet.fleet import Fleet
from berth.fleet.nova.flavors import NovaFlavor
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.spelling import spelling_of
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand
from berth.model.errors import Conflict, quoted
from berth.model.records import Flavor
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.inventory.flavors import find_flavor, visible_flavors


class SpelledFlavor(NamedTuple):
    record: Flavor
    spelling: NovaFlavor


def create(
    service: Service,
    caller: Caller,
    id_: str,
    name: str,
    spelling: NovaFlavor,
    *,
    description: str | None,
    public: bool,
) -> SpelledFlavor:
    caller.require("admin")

    def work(tx: Transaction) -> SpelledFlavor:
        if id_ in tx.fleet.all(Flavor):
            raise Conflict(f"A flavor with the id {quoted(id_)} exists. Choose another id.")
        extra, projects = {"description": description}, None if public else frozenset[str]()
        blank = Flavor(id_, tx.next_number(Flavor), name, Demand(), extra, projects=projects)
        return _spelled(tx.fleet, put_flavor(tx, respelled(tx.fleet, blank, spelling)))

    return service.store.write(work)


def list_all(service: Service, caller: Caller) -> list[SpelledFlavor]:
    """Those that the caller may see, in no set order."""
    caller.require("reader")
    with service.store.read() as fleet:
        flavors, settings = visible_flavors(fleet, caller), nova_settings(fleet)
    return [SpelledFlavor(flavor, spelling_of(flavor, settings)) for flavor in flavors]


def show(service: Service, caller: Caller, reference: str) -> SpelledFlavor:
    caller.require("reader")
    with service.store.read() as fleet:
        return _spelled(fleet, find_flavor(fleet, caller, reference))


def edit(
    service: Service, caller: Caller, reference: str, change: Callable[[Flavor], Flavor]
) -> SpelledFlavor:
    """Store what `change` makes of the record."""
    return _edit(service, caller, reference, lambda _, old: change(old))


def edit_specs(
    service: Service,
    caller: Caller,
    reference: str,
    amend: Callable[[dict[str, str]], dict[str, str]],
) -> None:
    """Give the flavor the extra specs that `amend` makes of its present ones."""

    def change(fleet: Fleet, old: Flavor) -> Flavor:
        spelling = spelling_of(old, nova_settings(fleet))
        return respelled(fleet, old, replace(spelling, specs=amend(spelling.specs)))

    _edit(service, caller, reference, change)


def _edit(
    service: Service, caller: Caller, reference: str, change: Callable[[Fleet, Flavor], Flavor]
) -> SpelledFlavor:
    caller.require("admin")

    def work(tx: Transaction) -> SpelledFlavor:
        changed = change(tx.fleet, find_flavor(tx.fleet, caller, reference))
        return _spelled(tx.fleet, put_flavor(tx, changed))

    return service.store.write(work)


def _spelled(fleet: Fleet, flavor: Flavor) -> SpelledFlavor:
    return SpelledFlavor(flavor, spelling_of(flavor, nova_settings(fleet)))
