"""The terms of a move that is asked for by itself, outside any plan."""

from typing import Any, NamedTuple

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand
from berth.model.records import Provider, Server
from berth.model.schema.plans import How
from berth.planner.moves.hardware import cpu_after
from berth.planner.moves.mobility import Mobility, MoveRules
from berth.scheduler.book import elsewhere
from berth.scheduler.request import Restriction


class MoveTerms(NamedTuple):
    """Where a server may go, what it `needs` of that host, and the fields that the move changes."""

    restrictions: tuple[Restriction, ...]
    needs: Demand
    changes: dict[str, Any]


def move_terms(
    fleet: Fleet, server: Server, target: Provider | None, how: How | None = None
) -> MoveTerms:
    """The rules of any plan's move, but for pins. Naming a `target` allows another zone."""
    mobility = Mobility(fleet, MoveRules(within=()) if target else None)
    how = how or mobility.how(server)
    request = mobility.request(server, how)
    restrictions = elsewhere(fleet, server, target), *request.restrictions
    return MoveTerms(restrictions, request.demand, {"cpu_traits": cpu_after(fleet, server, how)})
