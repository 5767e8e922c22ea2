"""One move that a user asks for, under the same rules as the moves of a plan."""

from typing import Any

from berth.fleet.fleet import Fleet
from berth.model.records import Provider, Server
from berth.planner.moves.hardware import DeviceKinds, started_with
from berth.planner.moves.mobility import Mobility, MoveRules
from berth.scheduler.book import elsewhere
from berth.scheduler.request import Restriction


def terms_of_move(
    fleet: Fleet,
    server: Server,
    target: Provider | None,
    *,
    cold: bool = False,
    any_zone: bool = False,
) -> tuple[tuple[Restriction, ...], dict[str, Any]]:
    """What the next host must meet, and the server's fields to change.

    A guest that runs moves live unless told `cold`. It stays in its zone, unless the target is
    named or `any_zone` will do.
    """
    mobility = Mobility(fleet, MoveRules(within=()) if target or any_zone else None)
    how = "cold" if cold else mobility.how(server)
    changes: dict[str, Any] = {"cpu_traits": started_with(fleet, server)} if how == "live" else {}
    if server.demand is not None:
        changes["demand"] = DeviceKinds(fleet).kept(server, server.demand)
    return (elsewhere(fleet, server, target), *mobility.request(server, how).restrictions), changes
