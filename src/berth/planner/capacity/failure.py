"""Would everything still fit if any one domain were lost?

Its servers restart elsewhere, under the rules of an evacuation. Everything else stays where it is.
"""

from collections import Counter, defaultdict

import msgspec

from berth.fleet.fleet import Fleet
from berth.model.records import HOST_SCOPE, Server
from berth.model.schema.capacity import Failures, Loss
from berth.model.schema.plans import Leftover
from berth.planner.capacity.loss import is_machine, lost, restart_rules
from berth.planner.capacity.rescue import by_kind, quick_rescue
from berth.planner.capacity.restart import Restart, restart
from berth.planner.deadline import Deadline
from berth.planner.moves.mobility import Mobility

_MOST_NAMED = 5
_SECONDS_EACH = 2.0
_BATCHES = 40


def survey(fleet: Fleet, scope: str, deadline: Deadline) -> Failures:
    """Try the loss of each domain of a scope. The fleet is left as it was found."""
    fleet.labels.check_in_use(scope)
    domain_of, is_host = fleet.labels.domains(scope), fleet.columns.is_host
    held: dict[int, list[Server]] = defaultdict(list)
    for server in fleet.bookings.in_order():
        if is_machine(fleet, server):
            for domain in fleet.domains_of(scope, [server]):
                held[domain].append(server)
    sizes = Counter(domain_of[is_host].tolist())
    mobility = restart_rules(fleet, scope)
    safe = _safe_hosts(fleet, mobility, held, deadline) if scope == HOST_SCOPE else set()
    losses: list[Loss] = []
    # The fullest first: if time runs out, the likeliest to fail have been looked at.
    waiting = sorted(sizes, key=lambda domain: -len(held[domain]))
    for domain in waiting:
        outcome = Restart("unchecked" if held[domain] and domain not in safe else "fits")
        if outcome.verdict == "unchecked" and deadline.left:
            share = min(_SECONDS_EACH, deadline.left / (len(waiting) - len(losses)))
            with lost(fleet, mobility, held[domain], domain_of == domain) as requests:
                outcome = restart(fleet, requests, share)
        name = fleet.labels.domain_name(scope, domain)
        losses.append(_loss(Loss(name, sizes[domain], len(held[domain]), "fits"), outcome))
    verdicts = {loss.verdict for loss in losses}
    survives = False if "short" in verdicts else None if "unchecked" in verdicts else True
    losses.sort(key=lambda loss: (-loss.homeless, loss.name is None, loss.name or ""))
    return Failures(scope, survives, losses)


def _safe_hosts(
    fleet: Fleet, mobility: Mobility, held: dict[int, list[Server]], deadline: Deadline
) -> set[int]:
    """Hosts that can be lost even many at a time, which is far quicker to try than one by one.

    That proves nothing for a member whose place depends on where the others go, as under affinity.
    """
    rows = [row for row in sorted(held) if all(_moves_alone(fleet, each) for each in held[row])]
    safe, size = set[int](), len(rows) // _BATCHES
    for start in range(0, len(rows), size) if size > 1 else ():
        if not deadline.left:
            break
        batch, hosts = rows[start : start + size], fleet.columns.nothing()
        hosts[batch] = True
        servers = {server.id: server for row in batch for server in held[row]}
        with lost(fleet, mobility, list(servers.values()), hosts) as requests:
            rescue = quick_rescue(fleet, by_kind(requests))
        if rescue and not rescue.unverified:
            safe.update(batch)
    return safe


def _moves_alone(fleet: Fleet, server: Server) -> bool:
    rules = (rule for group in fleet.groups_of(server.id) for rule in group.rules if rule.hard)
    return all(rule.apart and rule.scope == HOST_SCOPE for rule in rules)


def _loss(loss: Loss, outcome: Restart) -> Loss:
    by_reason: dict[str, Leftover] = {each.reason: each for each in reversed(outcome.unverified)}
    return msgspec.structs.replace(
        loss,
        verdict=outcome.verdict,
        homeless=len(outcome.left),
        left=tuple(outcome.left[:_MOST_NAMED]),
        unverified=tuple(reversed(by_reason.values()))[:_MOST_NAMED],
    )
