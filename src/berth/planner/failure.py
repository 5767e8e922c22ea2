"""Would everything still fit if any one domain were lost?

Its servers start afresh elsewhere, so pins and the CPU traits that they started with do not bind,
and a bare-metal server needs a spare machine. Everything else stays where it is.
"""

from collections import Counter, defaultdict

import msgspec
import numpy as np

from berth.fleet.arrays import Mask
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.capacity import Failures, Loss
from berth.model.decisions import Refusal
from berth.model.plans import Leftover
from berth.model.records import Membership, Server
from berth.planner.batch import pack
from berth.planner.effort import Effort
from berth.planner.mobility import in_pools, is_stand_in, on_host, pool_limits
from berth.planner.usage import check_scope, free_of
from berth.scheduler import wording
from berth.scheduler.ask import Ask, Case, Restriction
from berth.scheduler.filters import Funnel, restrictions_for
from berth.scheduler.place import Order

_MOST_LEFTOVERS = 5
_SECONDS_EACH = 2.0


def survey(fleet: Fleet, scope: str, effort: Effort) -> Failures:
    """Needs a fleet that nothing else is using, and leaves it as found."""
    check_scope(fleet, scope)
    domain_of, is_host = fleet.labels.domains(scope), fleet.columns.is_host
    held: dict[int, list[Server]] = defaultdict(list)
    for server in fleet.bookings.in_order():
        if not is_stand_in(fleet, server):
            for domain in fleet.domains_of(scope, [server]):
                held[domain].append(server)
    sizes = Counter(domain_of[is_host].tolist())
    losses: list[Loss] = []
    # The fullest first: if time runs out, the likeliest to fail have been looked at.
    for domain in sorted(sizes, key=lambda domain: -len(held[domain])):
        loss = Loss(
            fleet.labels.domain_name(scope, domain), sizes[domain], len(held[domain]), "fits"
        )
        if held[domain] and not effort.left:
            loss = msgspec.structs.replace(loss, verdict="unchecked")
        elif held[domain]:
            share = min(_SECONDS_EACH, effort.left / (len(sizes) - len(losses)))
            if left := _homeless(fleet, held[domain], is_host & (domain_of != domain), share):
                loss = msgspec.structs.replace(
                    loss, verdict="short", homeless=len(left), left=tuple(left[:_MOST_LEFTOVERS])
                )
        losses.append(loss)
    verdicts = {loss.verdict for loss in losses}
    survives = False if "short" in verdicts else None if "unchecked" in verdicts else True
    losses.sort(key=lambda loss: (-loss.homeless, loss.name is None, loss.name or ""))
    return Failures(scope, survives, losses)


def _homeless(fleet: Fleet, servers: list[Server], alive: Mask, seconds: float) -> list[Leftover]:
    lost = Restriction("disabled", alive, wording.being("lost"))
    limits: dict[tuple[str, ...], tuple[Restriction, ...]] = {}
    orders = []
    for server in servers:
        pools = tuple(sorted(in_pools(fleet, server)))
        if pools not in limits:
            limits[pools] = (lost, *pool_limits(fleet, pools))
        membership = fleet.memberships.get(server.id)
        order = Order(
            server.name or server.id,
            "",
            "",
            on_host(fleet, server),
            group=fleet.group_of(server.id),
            partition=membership.partition if membership else None,
            restrictions=limits[pools],
        )
        orders.append(order)
    tx = Transaction(fleet)
    try:
        # What the others hold on the lost hosts is in nobody's way, but a member's seat is.
        for server, order in zip(servers, orders, strict=True):
            if order.group:
                delete_server(tx, server)
        if _fit_easily(tx, orders):
            return []
        outcomes = pack(fleet, orders, Effort(seconds), any_hosts=True).outcomes
    finally:
        tx.rollback()
    return [
        Leftover(order.name, outcome.message)
        for order, outcome in zip(orders, outcomes, strict=True)
        if isinstance(outcome, Refusal)
    ]


def _fit_easily(tx: Transaction, orders: list[Order]) -> bool:
    """A greedy try that books only members of groups: the rest are counted off by shape."""
    fleet, mark = tx.fleet, tx.mark()
    shapes: dict[object, list[Order]] = defaultdict(list)
    try:
        for number, order in enumerate(orders):
            case = Case(fleet, order.ask(), ())
            if not case.plain:
                return False
            if order.group is None:
                shapes[msgspec.json.encode(order.demand)].append(order)
                continue
            passed = _passing(fleet, order.ask())
            if not passed.any():
                return False
            # The roomiest host, in the hope that its domain can take the rest of the group.
            row = int((passed * free_of(fleet, min(order.demand.resources))).argmax())
            held = {fleet.columns.provider(row).id: order.demand.resources}
            tx.put(Membership(f"restarted-{number}", order.group.id, order.partition))
            tx.put(Server(f"restarted-{number}", number, "", "", held, demand=order.demand))
        free = {name: free_of(fleet, name) for name in fleet.columns.stocks}
        for like in sorted(shapes.values(), key=len):
            rows, need = np.flatnonzero(_passing(fleet, like[0].ask())), like[0].demand.resources
            rows = rows[np.all([free[name][rows] >= n for name, n in need.items()], axis=0)][
                : len(like)
            ]
            room = np.min([free[name][rows] // n for name, n in need.items()], axis=0)
            if room.sum() < len(like):
                return False
            taken = np.clip(len(like) - (np.cumsum(room) - room), 0, room)
            for name, amount in need.items():
                free[name][rows] -= taken * amount
        return True
    finally:
        tx.rollback(mark)


def _passing(fleet: Fleet, ask: Ask) -> Mask:
    return Funnel.of(fleet.columns, restrictions_for(Case.of(fleet, ask))).passed
