"""Availability zones: the label `availability_zone`, with a name for hosts that lack it."""

from berth.fleet.fleet import Fleet
from berth.fleet.nova.zones import DEFAULT_ZONE, with_zone
from berth.model.demand import Demand
from berth.model.errors import NotFound, did_you_mean, quoted
from berth.model.records import ZONE, Provider


def zone_of(fleet: Fleet, host: Provider) -> str:
    return min(fleet.labels.of(host).get(ZONE, [DEFAULT_ZONE]))


def zone_names(fleet: Fleet) -> list[str]:
    """The zones that have hosts."""
    domains = set(fleet.labels.domains(ZONE)[fleet.columns.is_host].tolist())
    return sorted({fleet.labels.domain_name(ZONE, domain) or DEFAULT_ZONE for domain in domains})


def in_zone(fleet: Fleet, demand: Demand, zone: str | None) -> Demand:
    """The demand of a new server that asks for a zone, which must exist."""
    if zone is not None and zone not in (names := zone_names(fleet)):
        raise NotFound(f"There is no availability zone {quoted(zone)}.{did_you_mean(zone, names)}")
    return with_zone(demand, zone)
