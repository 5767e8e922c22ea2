"""Creating and changing flavors."""

from uuid import uuid4

from msgspec import to_builtins
from msgspec.structs import replace

from berth.fleet.demands import read_demand, specs_after, write_demand
from berth.fleet.edits.vocabulary import declare_custom_names
from berth.fleet.fleet import Fleet
from berth.fleet.nova.flavors import EXTRA_KEY, NovaFlavor, found_demand, nova_demand
from berth.fleet.nova.settings import nova_settings
from berth.fleet.nova.specs import implied_by
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, at, quoted
from berth.model.numa_specs import IncompleteCells
from berth.model.records import Flavor
from berth.model.schema.specs import FlavorSpec
from berth.model.validation import convert


def apply_flavor(tx: Transaction, spec: FlavorSpec) -> Flavor:
    """Create the flavor of this name, or update it. Servers keep the demand they were made with."""
    declare_custom_names(tx, spec)
    if spec.specs:
        with at("specs"):
            implied = implied_by(specs_after(spec, None), nova_settings(tx.fleet))
        declare_custom_names(tx, write_demand(spec.name, implied))
    old = next(iter(tx.fleet.named(Flavor, spec.name)), None)
    if old and spec == replace(write_demand(old.name, old.demand), prefer=None):
        return old  # What its specs imply must not be added to it a second time.
    demand = read_demand(tx.fleet, spec, old.demand if old else None)
    if old is None:
        flavor = Flavor(str(uuid4()), tx.next_number(Flavor), spec.name, demand, created_at=tx.now)
    elif old.demand != demand:
        flavor = replace(old, demand=demand, updated_at=tx.now)
    else:
        return old
    tx.put(flavor)
    return flavor


def put_flavor(tx: Transaction, flavor: Flavor) -> Flavor:
    """Store a flavor that another dialect built, if a fleet file could say the same."""
    if any(other.id != flavor.id for other in tx.fleet.named(Flavor, flavor.name)):
        raise Conflict(f"Flavor {quoted(flavor.name)} exists. Choose another name.")
    spec = convert(to_builtins(write_demand(flavor.name, flavor.demand)), FlavorSpec)
    declare_custom_names(tx, spec)
    read_demand(tx.fleet, spec)
    if flavor.id in tx.fleet.all(Flavor):
        flavor = replace(flavor, updated_at=tx.now)
    else:
        flavor = replace(flavor, created_at=tx.now)
    tx.put(flavor)
    return flavor


def respelled(fleet: Fleet, flavor: Flavor, spelling: NovaFlavor) -> Flavor:
    """The flavor with these sizes and extra specs of Nova's in place of its own."""
    try:
        demand = nova_demand(spelling, nova_settings(fleet))
    except IncompleteCells:  # Specs come one call at a time, and the next may complete them.
        demand = found_demand(spelling, nova_settings(fleet))
    demand = replace(demand, prefer=flavor.demand.prefer)
    return replace(flavor, demand=demand, extra=flavor.extra | {EXTRA_KEY: to_builtins(spelling)})
