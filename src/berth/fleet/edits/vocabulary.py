"""Declaring custom traits and resource classes."""

from berth.fleet.transaction import Transaction
from berth.model.names import check_class, check_trait, is_custom
from berth.model.records import CustomClass, CustomTrait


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
