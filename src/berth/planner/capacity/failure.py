"""Would everything still fit if any one domain were lost?

Its servers start afresh elsewhere, so pins and the CPU traits that they started with do not bind,
and a bare-metal server needs a spare machine. Everything else stays where it is.
"""

from collections import Counter, defaultdict
from dataclasses import replace

import msgspec
import numpy as np

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.model.records import Server
from berth.model.schema.capacity import Failures, Loss
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Leftover
from berth.planner.batch.pack import pack
from berth.planner.deadline import Deadline
from berth.planner.moves.mobility import in_pools, on_host, pool_limits
from berth.planner.usage import check_scope, free_of
from berth.scheduler import wording
from berth.scheduler.book import request_for
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction

_MOST_LEFTOVERS = 5
_SECONDS_EACH = 2.0


def survey(fleet: Fleet, scope: str, deadline: Deadline) -> Failures:
    """Needs a fleet that nothing else is using, and leaves it as found."""
    check_scope(fleet, scope)
    domain_of, is_host = fleet.labels.domains(scope), fleet.columns.is_host
    held: dict[int, list[Server]] = defaultdict(list)
    for server in fleet.bookings.in_order():
        if not fleet.is_stand_in(server):
            for domain in fleet.domains_of(scope, [server]):
                held[domain].append(server)
    sizes = Counter(domain_of[is_host].tolist())
    losses: list[Loss] = []
    # The fullest first: if time runs out, the likeliest to fail have been looked at.
    for domain in sorted(sizes, key=lambda domain: -len(held[domain])):
        loss = Loss(
            fleet.labels.domain_name(scope, domain), sizes[domain], len(held[domain]), "fits"
        )
        if held[domain] and not deadline.left:
            loss = msgspec.structs.replace(loss, verdict="unchecked")
        elif held[domain]:
            share = min(_SECONDS_EACH, deadline.left / (len(sizes) - len(losses)))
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
        request = request_for(fleet, server, on_host(fleet, server), limits[pools])
        orders.append(replace(request, member="", name=server.name or server.id))
    tx = Transaction(fleet)
    try:
        # What the others hold on the lost hosts is in nobody's way, but a member's seat is.
        for server, order in zip(servers, orders, strict=True):
            if order.groups:
                delete_server(tx, server)
        if _fit_easily(tx, orders):
            return []
        outcomes = pack(fleet, orders, Deadline(seconds), any_hosts=True).outcomes
    finally:
        tx.rollback()
    return [
        Leftover(order.name, outcome.message)
        for order, outcome in zip(orders, outcomes, strict=True)
        if isinstance(outcome, Refusal)
    ]


def _fit_easily(tx: Transaction, orders: list[ResolvedRequest]) -> bool:
    """A greedy try that books only members of groups: the rest are counted off by shape."""
    fleet, mark = tx.fleet, tx.mark()
    shapes: dict[object, list[ResolvedRequest]] = defaultdict(list)
    try:
        for number, order in enumerate(orders):
            evaluation = Evaluation(fleet, order, ())
            if not evaluation.plain:
                return False
            membership = order.membership(f"restarted-{number}")
            if membership is None:
                shapes[msgspec.json.encode(order.demand)].append(order)
                continue
            passed = _passing(fleet, order)
            if not passed.any():
                return False
            # The roomiest host, in the hope that its domain can take the rest of the group.
            row = int((passed * free_of(fleet, min(order.demand.resources))).argmax())
            held = {fleet.columns.provider(row).id: order.demand.resources}
            tx.put(membership)
            tx.put(Server(f"restarted-{number}", number, "", "", held, demand=order.demand))
        free = {name: free_of(fleet, name) for name in fleet.columns.stocks}
        for like in sorted(shapes.values(), key=len):
            rows, need = (
                np.flatnonzero(_passing(fleet, like[0])),
                like[0].demand.resources,
            )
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


def _passing(fleet: Fleet, request: ResolvedRequest) -> Mask:
    return Funnel.of(fleet.columns, restrictions_for(Evaluation.of(fleet, request))).passed
