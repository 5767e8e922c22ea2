"""Creating and changing flavors."""

from uuid import uuid4

from msgspec.structs import replace

from berth.fleet.demands import read_demand
from berth.fleet.edits.vocabulary import declare_class, declare_trait
from berth.fleet.transaction import Transaction
from berth.model.demand import TraitFilter
from berth.model.names import is_custom
from berth.model.records import Flavor
from berth.model.specs import FlavorSpec, PartSpec


def apply_flavor(tx: Transaction, spec: FlavorSpec) -> Flavor:
    """Create the flavor of this name, or update it. Servers keep the demand they were made with."""
    # Only custom names are declared here: read_demand refuses wrong ones, with their field.
    for part in [PartSpec(spec.resources or {}, spec.traits or []), *(spec.parts or [])]:
        for name in filter(is_custom, part.resources):
            declare_class(tx, name)
        for name in filter(is_custom, TraitFilter.parse(part.traits).names()):
            declare_trait(tx, name)
    old = next(iter(tx.fleet.named(Flavor, spec.name)), None)
    demand = read_demand(tx.fleet, spec, old.demand if old else None)
    if old is None:
        flavor = Flavor(str(uuid4()), tx.next_number(Flavor), spec.name, demand, created_at=tx.now)
    elif old.demand != demand:
        flavor = replace(old, demand=demand, updated_at=tx.now)
    else:
        return old
    tx.put(flavor)
    return flavor
