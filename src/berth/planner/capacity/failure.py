"""Would everything still fit if any one domain were lost?

Its servers restart elsewhere, under the rules of an evacuation. Everything else stays where it is.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

import msgspec

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.model.records import ZONE, Server, affinity_group
from berth.model.schema.capacity import Failures, Loss
from berth.model.schema.plans import Leftover
from berth.planner.capacity.restart import Restart, restart
from berth.planner.deadline import Deadline
from berth.planner.moves.mobility import Mobility, MoveRules
from berth.planner.usage import check_scope
from berth.scheduler import wording
from berth.scheduler.request import ResolvedRequest, Restriction

_MOST_NAMED = 5
_SECONDS_EACH = 2.0


def survey(
    fleet: Fleet, scope: str, deadline: Deadline, domains: Collection[int] | None = None
) -> Failures:
    """Try the loss of each domain of a scope, or of some. The fleet is left as it was found."""
    check_scope(fleet, scope)
    domain_of, is_host = fleet.labels.domains(scope), fleet.columns.is_host
    held: dict[int, list[Server]] = defaultdict(list)
    for server in fleet.bookings.in_order():
        if not (fleet.is_stand_in(server) or server.orphaned):
            for domain in fleet.domains_of(scope, [server]):
                held[domain].append(server)
    sizes = Counter(domain_of[is_host].tolist())
    # Servers stay in their zone, unless it is the zone that is lost.
    mobility = Mobility(fleet, MoveRules(within=()) if scope == ZONE else MoveRules())
    losses: list[Loss] = []
    # The fullest first: if time runs out, the likeliest to fail have been looked at.
    waiting = sorted(sizes if domains is None else domains, key=lambda domain: -len(held[domain]))
    for domain in waiting:
        outcome = Restart("fits" if not held[domain] else "unchecked")
        if held[domain] and deadline.left:
            share = min(_SECONDS_EACH, deadline.left / (len(waiting) - len(losses)))
            alive = is_host & (domain_of != domain)
            outcome = _without(fleet, mobility, held[domain], alive, share)
        name = fleet.labels.domain_name(scope, domain)
        losses.append(_loss(Loss(name, sizes[domain], len(held[domain]), "fits"), outcome))
    verdicts = {loss.verdict for loss in losses}
    survives = False if "short" in verdicts else None if "unchecked" in verdicts else True
    losses.sort(key=lambda loss: (-loss.homeless, loss.name is None, loss.name or ""))
    return Failures(scope, survives, losses)


def _loss(loss: Loss, outcome: Restart) -> Loss:
    by_reason: dict[str, Leftover] = {each.reason: each for each in reversed(outcome.unverified)}
    return msgspec.structs.replace(
        loss,
        verdict=outcome.verdict,
        homeless=len(outcome.left),
        left=tuple(outcome.left[:_MOST_NAMED]),
        unverified=tuple(reversed(by_reason.values()))[:_MOST_NAMED],
    )


def _without(
    fleet: Fleet, mobility: Mobility, servers: list[Server], alive: Mask, seconds: float
) -> Restart:
    lost = Restriction("disabled", alive, wording.being("lost"))
    requests: list[ResolvedRequest] = [
        replace(
            mobility.request(server, "restart").restricted(lost),
            member="",
            name=server.name or server.id,
        )
        for server in servers
    ]
    tx = Transaction(fleet)
    try:
        # What servers hold on the lost hosts is in nobody's way, but a member's seat is.
        for server in [
            s for s in servers if s.id in fleet.memberships and _gives_up_seat(fleet, s)
        ]:
            delete_server(tx, server)
        return restart(fleet, requests, seconds)
    finally:
        tx.rollback()


def _gives_up_seat(fleet: Fleet, server: Server) -> bool:
    """Nova restarts one instance at a time, so none can leave the others of an affinity group."""
    group = affinity_group(fleet.groups_of(server.id))
    return server.origin != "placement" or group is None or len(fleet.members(group.id)) == 1
