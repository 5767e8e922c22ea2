"""Availability zones: the label `availability_zone`, with a name for hosts that lack it."""

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand, LabelCondition
from berth.model.errors import NotFound, did_you_mean, quoted
from berth.model.records import ZONE, Provider

DEFAULT_ZONE = "nova"

_IN_NO_OTHER = LabelCondition(ZONE, frozenset(), negated=True, test=f"s!= {DEFAULT_ZONE}")


def zone_of(fleet: Fleet, host: Provider) -> str:
    return min(fleet.labels.of(host).get(ZONE, [DEFAULT_ZONE]))


def zone_names(fleet: Fleet) -> list[str]:
    """The zones that have hosts."""
    domains = set(fleet.labels.domains(ZONE)[fleet.columns.is_host].tolist())
    return sorted({fleet.labels.domain_name(ZONE, domain) or DEFAULT_ZONE for domain in domains})


def in_zone(fleet: Fleet, demand: Demand, zone: str | None) -> Demand:
    """The zone becomes part of the demand, so that moves keep to it."""
    if zone is None:
        return demand
    if zone not in (names := zone_names(fleet)):
        raise NotFound(f"There is no availability zone {quoted(zone)}.{did_you_mean(zone, names)}")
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
