"""Deciding and booking: new servers, and moves."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from berth.fleet.demands import read_demand
from berth.fleet.edits.servers import holder_id, save_server
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find, find_owned
from berth.fleet.transaction import Transaction
from berth.model.decisions import Decision, Refusal
from berth.model.demand import Demand
from berth.model.errors import Conflict, Invalid, NotFound, quoted
from berth.model.limits import MAX_NAME
from berth.model.records import Flavor, Group, Membership, Provider, Server
from berth.model.specs import Request
from berth.scheduler import wording
from berth.scheduler.ask import Ask, Effort, Restriction
from berth.scheduler.choose import Pick, choose
from berth.scheduler.fill import fill
from berth.scheduler.filters import excluding, named_host
from berth.scheduler.strategies import Strategy


@dataclass(frozen=True, slots=True)
class Order:
    """A request with its names resolved. Every API that creates servers builds one.

    With `min_count`, the largest count from there up to `count` that fits is placed.
    """

    name: str
    project: str
    user: str
    demand: Demand
    count: int = 1
    min_count: int | None = None
    flavor: Flavor | None = None
    group: Group | None = None
    partition: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    extra: dict[str, Any] | None = None
    restrictions: tuple[Restriction, ...] = ()
    first_number: int = 0  # If the servers' numbers were taken ahead of booking.

    def __post_init__(self) -> None:
        if (self.min_count or 1) > self.count:
            raise Invalid("min_count must not be above max_count.")
        if self.partition is not None and self.group is None:
            message = "A partition is a part of a group. Name the group too."
            raise Invalid(message, field=("partition",))

    def ask(self) -> Ask:
        return Ask(self.demand, self.group, self.partition, restrictions=self.restrictions)

    def name_of(self, index: int) -> str:
        suffix = f"-{index + 1}" if self.count > 1 else ""
        return self.name[: MAX_NAME - len(suffix)] + suffix


@dataclass(frozen=True, slots=True)
class Outcome:
    """The servers as booked; none if the decision is a refusal."""

    decision: Decision
    servers: Sequence[Server] = ()


def read_request(
    fleet: Fleet,
    request: Request,
    project: str,
    user: str,
    may_see: Callable[[Flavor], bool] = lambda _: True,
) -> Order:
    flavor = group = None
    try:
        key = "flavor"
        flavor = find(fleet, Flavor, request.flavor, may_see) if request.flavor else None
        key = "group"
        group = find_owned(fleet, Group, request.group, project) if request.group else None
    except (NotFound, Conflict) as error:
        raise Invalid(error.message, field=(key,)) from None
    demand = read_demand(fleet, request, flavor.demand if flavor else None)
    partition = None if request.partition is None else str(request.partition)
    return Order(
        request.name,
        project,
        user,
        demand,
        request.count,
        flavor=flavor,
        group=group,
        partition=partition,
        metadata=request.metadata,
    )


def place(tx: Transaction, order: Order, strategy: Strategy) -> Outcome:
    """Book every server of an order, or none."""
    servers: list[Server] = []

    def book_next(index: int, pick: Pick) -> None:
        servers[index:] = [book(tx, order, index, pick)]

    picks = fill(tx, order.ask(), order.count, strategy, book_next)
    if isinstance(picks, Refusal):
        if order.min_count and picks.fitted >= order.min_count:
            return place(tx, dataclasses.replace(order, count=picks.fitted), strategy)
        return Outcome(Decision(refusal=picks))
    return Outcome(Decision(tuple(pick.choice for pick in picks)), servers)


def book(tx: Transaction, order: Order, index: int, pick: Pick) -> Server:
    """Create one server of an order where it was picked to go."""
    server = Server(
        id=str(uuid4()),
        number=order.first_number + index if order.first_number else tx.next_number(Server),
        project=order.project,
        user=order.user,
        allocations=pick.allocations,
        name=order.name_of(index),
        demand=order.demand,
        flavor=order.flavor.id if order.flavor else None,
        metadata=order.metadata or None,
        extra=order.extra,
        created_at=tx.now,
    )
    if order.group is not None:
        tx.put(Membership(server.id, order.group.id, order.partition))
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


def ask_for(
    fleet: Fleet, server: Server, demand: Demand, restrictions: tuple[Restriction, ...] = ()
) -> Ask:
    """The ask of a server that is booked already. Decide it under `fleet.released`."""
    membership = fleet.memberships.get(server.id)
    partition = membership.partition if membership else None
    return Ask(demand, fleet.group_of(server.id), partition, server.id, restrictions)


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
    tx: Transaction,
    server: Server,
    strategy: Strategy,
    restrictions: tuple[Restriction, ...] = (),
    **changes: Any,
) -> Outcome:
    """Move a server, or with a new `demand` resize it. Its present booking does not count."""
    demand = changes.get("demand", check_ours(server, "move"))
    if tx.fleet.stand_ins[server.id] or holder_id(server.id) in tx.fleet.servers:
        raise Conflict(f"Server {quoted(server.name)} is being moved. Wait for that to end.")
    with tx.fleet.released(server.allocations):
        ask = ask_for(tx.fleet, server, demand, restrictions)
        pick = choose(tx.fleet, dataclasses.replace(ask, effort=Effort()), strategy)
    if isinstance(pick, Refusal):
        return Outcome(Decision(refusal=pick))
    changes.setdefault("cpu_traits", None)  # It may have been restarted, on any CPU.
    moved = replace(
        server,
        allocations=pick.allocations,
        generation=server.generation + 1,
        updated_at=tx.now,
        **changes,
    )
    save_server(tx, moved)
    return Outcome(Decision((pick.choice,)), [moved])
