"""Declaring custom traits and resource classes."""

from berth.fleet.transaction import Transaction
from berth.model.demand import TraitFilter
from berth.model.names import check_class, check_trait, is_custom
from berth.model.records import CustomClass, CustomTrait
from berth.model.schema.specs import FlavorSpec, PartSpec, ServerSpec


def declare_trait(tx: Transaction, name: str) -> None:
    """Create a custom trait if it is new; refuse a name that is neither custom nor standard."""
    known = tx.fleet.all(CustomTrait)
    check_trait(name, known, allow_new=True)
    if name not in known and is_custom(name):
        tx.put(CustomTrait(name, tx.now))


def declare_class(tx: Transaction, name: str) -> None:
    """As `declare_trait`, for a resource class."""
    known = tx.fleet.all(CustomClass)
    check_class(name, known, allow_new=True)
    if name not in known and is_custom(name):
        tx.put(CustomClass(name, tx.next_number(CustomClass), tx.now))


def declare_custom_names(tx: Transaction, spec: FlavorSpec | ServerSpec) -> None:
    """Create the custom names that a spec asks for. `read_demand` refuses wrong ones."""
    traits = [*(spec.traits or []), *(spec.prefer.traits if spec.prefer else [])]
    for part in [PartSpec(spec.resources or {}, traits), *(spec.parts or [])]:
        for name in filter(is_custom, part.resources):
            declare_class(tx, name)
        for name in filter(is_custom, TraitFilter.parse(part.traits).names()):
            declare_trait(tx, name)
