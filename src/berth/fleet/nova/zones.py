"""An availability zone as a condition on the label `availability_zone`."""

from msgspec.structs import replace

from berth.model.demand import Demand, LabelCondition
from berth.model.records import ZONE

DEFAULT_ZONE = "nova"  # That of hosts without the label.

_IN_NO_OTHER = LabelCondition(ZONE, frozenset(), negated=True, test=f"s!= {DEFAULT_ZONE}")


def with_zone(demand: Demand, zone: str | None) -> Demand:
    """The zone becomes part of the demand, so that moves keep to it."""
    if zone is None:
        return demand
    condition = _IN_NO_OTHER if zone == DEFAULT_ZONE else LabelCondition(ZONE, frozenset([zone]))
    return replace(demand, labels=tuple(dict.fromkeys([*demand.labels, condition])))


def pinned_zone(demand: Demand) -> str | None:
    for label in demand.labels:
        if label == _IN_NO_OTHER:
            return DEFAULT_ZONE
        if label.key == ZONE and not label.negated and len(label.values) == 1:
            return min(label.values)
    return None


def without_zone(demand: Demand) -> Demand:
    return replace(demand, labels=tuple(label for label in demand.labels if label.key != ZONE))
