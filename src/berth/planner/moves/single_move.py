"""One move that a user asks for, under the same rules as the moves of a plan."""

from berth.fleet.fleet import Fleet
from berth.model.records import Provider, Server
from berth.planner.moves.hardware import DeviceKinds, cpu_after
from berth.planner.moves.mobility import Mobility, MoveRules
from berth.scheduler.book import Rebooking, elsewhere


def terms_of_move(
    fleet: Fleet,
    server: Server,
    target: Provider | None,
    *,
    cold: bool = False,
    any_zone: bool = False,
) -> Rebooking:
    """What the next host must meet, and the server's fields to change.

    A guest that runs moves live unless told `cold`. It stays in its zone, unless the target is
    named or `any_zone` will do.
    """
    mobility = Mobility(fleet, MoveRules(within=()) if target or any_zone else None)
    how = "cold" if cold else mobility.how(server)
    return Rebooking(
        (elsewhere(fleet, server, target), *mobility.request(server, how).restrictions),
        {"cpu_traits": cpu_after(fleet, server, how)},
        DeviceKinds(fleet).kept(server, server.demand) if server.demand else None,
    )
