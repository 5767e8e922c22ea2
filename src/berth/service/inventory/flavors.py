"""Flavors: shared by all projects, kept by admins."""

from berth.fleet.edits.flavors import apply_flavor
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find
from berth.fleet.transaction import Transaction
from berth.fleet.views import flavor_view
from berth.model.errors import Conflict, quoted
from berth.model.records import Flavor
from berth.model.schema.specs import FlavorSpec
from berth.model.schema.views import FlavorView
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, paginate
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service


def visible_flavors(fleet: Fleet, caller: Caller) -> list[Flavor]:
    return list(filter(caller.may_see, fleet.all(Flavor).values()))


def find_flavor(fleet: Fleet, caller: Caller, reference: str) -> Flavor:
    return find(fleet, Flavor, reference, caller.may_see)


def create_flavor(service: Service, caller: Caller, spec: FlavorSpec) -> FlavorView:
    caller.require("admin")

    def work(tx: Transaction) -> FlavorView:
        if tx.fleet.named(Flavor, spec.name):
            raise Conflict(
                f"Flavor {quoted(spec.name)} exists. Change it with a fleet file, or delete it."
            )
        return flavor_view(apply_flavor(tx, spec))

    return service.store.write(work)


def list_flavors(service: Service, caller: Caller, paging: Paging) -> Page[FlavorView]:
    caller.require("reader")
    with service.store.read() as fleet:
        shown = Redactor(fleet, caller).flavor
        return paginate(visible_flavors(fleet, caller), paging, lambda f: flavor_view(shown(f)))


def show_flavor(service: Service, caller: Caller, reference: str) -> FlavorView:
    caller.require("reader")
    with service.store.read() as fleet:
        return flavor_view(Redactor(fleet, caller).flavor(find_flavor(fleet, caller, reference)))


def delete_flavor(service: Service, caller: Caller, reference: str) -> None:
    """Its servers keep their demand, so they can still be moved."""
    caller.require("admin")
    service.store.write(lambda tx: tx.delete(find(tx.fleet, Flavor, reference)))
