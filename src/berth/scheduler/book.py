"""Deciding and booking: new servers, and moves."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from berth.fleet.demands import read_demand
from berth.fleet.edits.servers import save_server
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find, find_host, find_owned
from berth.fleet.references import named_in
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand
from berth.model.errors import Conflict, quoted
from berth.model.ids import new_id
from berth.model.records import Flavor, Group, Provider, Server
from berth.model.schema.decisions import Decision, Refusal
from berth.model.schema.specs import Request
from berth.scheduler import wording
from berth.scheduler.filters.funnel import excluding, named_host
from berth.scheduler.request import FitBudget, ResolvedRequest, Restriction
from berth.scheduler.schedule import Pick, choose
from berth.scheduler.scoring import Strategy
from berth.scheduler.several import fill


class Outcome(Struct, frozen=True):
    """The servers as booked; none if the decision is a refusal."""

    decision: Decision
    servers: Sequence[Server] = ()


@dataclass(frozen=True)
class Rebooking:
    """Where a booked server may go, and its fields to change: a new `demand` makes it a resize.

    `narrowed` is what it asks for this once, if that is more exact than the demand that it keeps.
    """

    restrictions: tuple[Restriction, ...] = ()
    changes: dict[str, Any] = dataclasses.field(default_factory=dict)
    narrowed: Demand | None = None

    def asking(self, server: Server) -> Server:
        """The server as the scheduler is to see it, still with its present allocations."""
        changed = replace(server, **self.changes)
        return replace(changed, demand=self.narrowed or changed.demand)


def read_request(
    fleet: Fleet,
    request: Request,
    project: str,
    user: str,
    may_see: Callable[[Flavor], bool] = lambda _: True,
    *,
    explained: bool = True,
) -> ResolvedRequest:
    """Look up the flavor, groups and host that a request names."""
    flavor, groups = None, {}
    restrictions: tuple[Restriction, ...] = ()
    if request.flavor:
        with named_in("flavor"):
            flavor = find(fleet, Flavor, request.flavor, may_see)
    for field, names in ("group", filter(None, [request.group])), ("groups", request.groups):
        for name in names:
            with named_in(field):
                group = find_owned(fleet, Group, name, project)
            groups[group.id] = group
    if request.host:
        with named_in("host"):
            row = fleet.columns.rows[find_host(fleet, request.host).id]
        restrictions = (named_host(fleet.columns, row),)
    return ResolvedRequest(
        read_demand(fleet, request, flavor.demand if flavor else None),
        tuple(groups.values()),
        None if request.partition is None else str(request.partition),
        restrictions=restrictions,
        name=request.name,
        project=project,
        user=user,
        count=request.count,
        flavor=flavor,
        metadata=request.metadata,
        explained=explained,
    )


def place(tx: Transaction, request: ResolvedRequest, strategy: Strategy) -> Outcome:
    """Book every server of a request, or none."""
    servers: list[Server] = []

    def book_next(index: int, pick: Pick) -> None:
        servers[index:] = [book(tx, request, index, pick)]

    picks = fill(tx, request, request.count, strategy, book_next)
    if isinstance(picks, Refusal):
        if request.min_count and picks.fitted >= request.min_count:
            return place(tx, dataclasses.replace(request, count=picks.fitted), strategy)
        return Outcome(Decision(refusal=picks))
    return Outcome(Decision(tuple([pick.choice for pick in picks])), servers)


def book(tx: Transaction, request: ResolvedRequest, index: int, pick: Pick) -> Server:
    """Create one server of a request where it was picked to go."""
    server = Server(
        id=new_id(),
        number=request.first_number + index if request.first_number else tx.next_number(Server),
        project=request.project,
        user=request.user,
        allocations=pick.allocations,
        name=request.name_of(index),
        demand=request.demand,
        flavor=request.flavor.id if request.flavor else None,
        metadata=request.metadata or None,
        extra=request.extra,
        created_at=tx.now,
    )
    if membership := request.membership(server.id):
        tx.put(membership)
    save_server(tx, server)
    return server


def check_ours(server: Server, verb: str) -> Demand:
    """Refuse to touch a server that came through the Placement API. Return its demand."""
    if server.origin != "berth" or server.demand is None:
        raise Conflict(
            f"Server {quoted(server.name or server.id)} was booked through the Placement API, "
            f"so it is not Berth's to {verb}. Use the service that made it."
        )
    return server.demand


def request_for(
    fleet: Fleet, server: Server, demand: Demand, restrictions: tuple[Restriction, ...] = ()
) -> ResolvedRequest:
    """The request of a server that is booked already. Decide it under `fleet.released`."""
    membership = fleet.memberships.get(server.id)
    partition = membership.partition if membership else None
    return ResolvedRequest(
        demand,
        fleet.groups_of(server.id),
        partition,
        server.id,
        restrictions,
        name=server.name,
        project=server.project,
        flavor=fleet.all(Flavor).get(server.flavor or ""),
    )


def elsewhere(fleet: Fleet, server: Server, target: Provider | None = None) -> Restriction:
    """Restrict a move to another host than the present one, or to a named one."""
    present = fleet.host_rows(server.allocations)
    if target is None:
        away = excluding(fleet.columns, present, "labels", wording.being("its present host"))
        return dataclasses.replace(away, by_name=True)
    row = fleet.columns.rows[target.id]
    if row in present:
        raise Conflict(f"Server {quoted(server.name)} is on {target.name} already.")
    return named_host(fleet.columns, row)


def rebook(
    tx: Transaction, server: Server, strategy: Strategy, rebooking: Rebooking, *more: Restriction
) -> Outcome:
    """Move or resize a server. Its present booking does not count."""
    asking = rebooking.asking(server)
    demand = check_ours(asking, "move")
    if tx.fleet.is_moving(server):
        raise Conflict(f"Server {quoted(server.name)} is being moved. Wait for that to end.")
    with tx.fleet.released(server.allocations):
        request = request_for(tx.fleet, asking, demand, rebooking.restrictions + more)
        pick = choose(tx.fleet, dataclasses.replace(request, budget=FitBudget()), strategy)
    if isinstance(pick, Refusal):
        return Outcome(Decision(refusal=pick))
    moved = replace(
        server,
        allocations=pick.allocations,
        generation=server.generation + 1,
        updated_at=tx.now,
        **{"cpu_traits": None} | rebooking.changes,  # It may have been restarted, on any CPU.
    )
    save_server(tx, moved)
    return Outcome(Decision((pick.choice,)), [moved])
