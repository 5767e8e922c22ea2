"""What a migration and a resize ask of the server's next host."""

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand, TraitFilter
from berth.model.errors import Invalid, quoted
from berth.model.records import ZONE, Flavor, Provider, Server
from berth.planner.moves.single_move import terms_of_move
from berth.scheduler import wording
from berth.scheduler.book import Rebooking, check_ours, request_for
from berth.scheduler.filters.funnel import only
from berth.scheduler.schedule import feasible_hosts
from berth.service.context.access import Caller
from berth.service.context.service import Service

# In `Server.extra`, for servers whose request could add nothing to the flavor but a zone.
IMAGE = "image"


def migrate(fleet: Fleet, server: Server, target: Provider | None, *, live: bool) -> Rebooking:
    """As in Nova, only a server that asked for its zone is held to it."""
    return terms_of_move(fleet, server, target, cold=not live, any_zone=True)


def resize(
    service: Service, caller: Caller, fleet: Fleet, server: Server, flavor: Flavor
) -> Rebooking:
    """A server stays on its host if it fits there, since that costs no migration."""
    caller.check_may_book(flavor)
    demand = _resized(fleet, server, flavor.demand)
    if (server.flavor, server.demand) == (flavor.id, demand):
        raise Invalid(f"The server has flavor {quoted(flavor.name)} already. Choose another.")
    present = fleet.host_rows(server.allocations)
    stay = (only(fleet.columns, present, "labels", wording.being("not its present host")),)
    with fleet.released(server.allocations):
        request = request_for(fleet, replace(server, flavor=flavor.id), demand, stay)
        fits = list(feasible_hosts(fleet, request, service.strategy))
    return Rebooking(stay if fits else (), {"demand": demand, "flavor": flavor.id})


def _resized(fleet: Fleet, server: Server, new: Demand) -> Demand:
    """The new flavor's demand, with the conditions that the request added to the old one."""
    held = check_ours(server, "resize")
    flavor = fleet.all(Flavor).get(server.flavor or "")
    old = flavor.demand if flavor else Demand()
    labels = [label for label in held.labels if label not in old.labels]
    if IMAGE in (server.extra or {}):
        # Any other difference is an edit of the old flavor, and must not outlive it.
        zones = [label for label in labels if label.key == ZONE]
        return replace(new, labels=tuple(dict.fromkeys([*new.labels, *zones])))
    added = set(held.traits.conditions()) - set(old.traits.conditions())
    traits = new.traits & TraitFilter.parse(sorted(added))
    return replace(new, traits=traits, labels=tuple(dict.fromkeys([*new.labels, *labels])))
