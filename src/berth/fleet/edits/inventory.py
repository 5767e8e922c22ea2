"""What makes an inventory valid, whichever API, file or cloud it comes from."""

from berth.model.errors import Invalid
from berth.model.limits import MAX_AMOUNT
from berth.model.records import Inventory
from berth.model.schema.specs import MAX_RATIO


def check_inventory(inventory: Inventory) -> None:
    """Refuse what Placement would: a number out of range, or a capacity below zero."""
    for field in ("total", "reserved", "min_unit", "max_unit", "step_size"):
        least = 0 if field == "reserved" else 1
        if not least <= getattr(inventory, field) <= MAX_AMOUNT:
            raise Invalid(f"Must be from {least} to {MAX_AMOUNT:,}.", field=(field,))
    if not 0 <= inventory.allocation_ratio <= MAX_RATIO:
        raise Invalid(f"Must be from 0 to {MAX_RATIO:g}.", field=("allocation_ratio",))
    if inventory.capacity < 0 and (error := contradiction(inventory)):
        raise error


def contradiction(inventory: Inventory) -> Invalid | None:
    """What makes no sense in an inventory. Placement stores it, unless capacity falls below 0."""
    if inventory.reserved > inventory.total:
        message = f"Cannot reserve more than the total of {inventory.total:,}."
        return Invalid(message, field=("reserved",))
    if inventory.min_unit > inventory.max_unit:
        return Invalid(f"Must not be above max_unit, {inventory.max_unit:,}.", field=("min_unit",))
    return None
