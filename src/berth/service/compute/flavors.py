"""Flavors as Nova writes them: sizes and extra specs, which are kept beside the demand."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from berth.fleet.edits.flavors import put_flavor, respelled
from berth.fleet.fleet import Fleet
from berth.fleet.nova.conditions import label_of
from berth.fleet.nova.flavors import NovaFlavor
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.spelling import spelling_of
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, quoted
from berth.model.nova_settings import NovaSettings
from berth.model.records import Flavor
from berth.service.context.access import Caller
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service
from berth.service.inventory.flavors import find_flavor, visible_flavors


class SpelledFlavor(NamedTuple):
    record: Flavor
    spelling: NovaFlavor


def create(
    service: Service, caller: Caller, flavor: Flavor, spelling: NovaFlavor | None = None
) -> SpelledFlavor:
    """The flavor gets its number here and, with a `spelling`, its demand."""
    caller.require("admin")

    def work(tx: Transaction) -> SpelledFlavor:
        if flavor.id in tx.fleet.all(Flavor):
            raise Conflict(f"A flavor with the id {quoted(flavor.id)} exists. Choose another id.")
        new = respelled(tx.fleet, flavor, spelling) if spelling else flavor
        return _spelled(tx.fleet, put_flavor(tx, replace(new, number=tx.next_number(Flavor))))

    return service.store.write(work)


def is_id(service: Service, caller: Caller, text: str) -> bool:
    """Whether it is that of a flavor which the caller may see."""
    with service.store.read() as fleet:
        flavor = fleet.all(Flavor).get(text)
    return flavor is not None and caller.may_see(flavor)


def list_all(service: Service, caller: Caller) -> list[SpelledFlavor]:
    """Those that the caller may see, in no set order."""
    caller.require("reader")
    with service.store.read() as fleet:
        flavors, settings = visible_flavors(fleet, caller), nova_settings(fleet)
        redactor = Redactor(fleet, caller)
    return [spelled_for(redactor, flavor, settings) for flavor in flavors]


def show(service: Service, caller: Caller, reference: str) -> SpelledFlavor:
    caller.require("reader")
    with service.store.read() as fleet:
        flavor = find_flavor(fleet, caller, reference)
        return spelled_for(Redactor(fleet, caller), flavor, nova_settings(fleet))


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


def delete_unused(service: Service, caller: Caller, reference: str) -> None:
    caller.require("admin")

    def work(tx: Transaction) -> None:
        old = find_flavor(tx.fleet, caller, reference)
        if any(server.flavor == old.id for server in tx.fleet.servers.values()):
            raise Conflict(f"Servers use flavor {quoted(old.name)}. Disable it, or delete them.")
        tx.delete(old)

    service.store.write(work)


def spelled_for(redactor: Redactor, flavor: Flavor, settings: NovaSettings) -> SpelledFlavor:
    """A flavor without the specs and conditions that name labels which the caller may not see."""
    spelling, shown = spelling_of(flavor, settings), redactor.flavor(flavor)
    hidden = {label.key for label in set(flavor.demand.labels) - set(shown.demand.labels)}
    specs = {key: value for key, value in spelling.specs.items() if label_of(key) not in hidden}
    return SpelledFlavor(shown, replace(spelling, specs=specs))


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
