"""What applying a drain, an evacuation or a rolling plan does to its hosts, and asks of them."""

import numpy as np

from berth.fleet.edits.hosts import set_enabled
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, NotFound
from berth.model.names import DISABLED
from berth.model.prose import counted
from berth.model.records import PlanStatus, Provider
from berth.model.schema.plans import Drain, Evacuate, Goal, Plan, Step, disabled_reason
from berth.planner.moves.goal_names import named_hosts
from berth.planner.usage import running_on


def prepare(tx: Transaction, status: PlanStatus, goal: Goal, plan: Plan, step: Step) -> None:
    """Disable the hosts that a step helps to empty. Raise if they are not as it needs them."""
    fleet = tx.fleet
    hosts: list[Provider] = []
    if isinstance(goal, Drain):
        hosts = _hosts_of(fleet, goal)
    elif step.wave is not None:
        names = plan.hosts_of_wave(step.wave, status.done, status.ahead)
        hosts = [find_host(fleet, name) for name in names]
    for host in hosts:
        if DISABLED not in host.traits:
            set_enabled(tx, host, False, disabled_reason(goal.kind, status.id))
    if step.emptied and (count := _servers_on(fleet, [find_host(fleet, step.emptied)])):
        raise Conflict(f"{step.emptied} still holds {counted(count, 'server')}.")
    for move in step.moves:
        if move.how == "restart" and not fleet.is_down(find_host(fleet, move.source or "").id):
            raise Conflict(
                f"{move.source} is not down, so its servers may still be running. "
                f"Make sure that it is off, and run `berth host down {move.source}`."
            )


def end_maintenance(tx: Transaction, plan: str, name: str) -> None:
    """Enable a host again, unless it was not this rolling plan that disabled it."""
    for host in tx.fleet.named(Provider, name):
        if host.disabled_reason in (disabled_reason("rolling", plan), _failed(plan)):
            set_enabled(tx, host, True)


def fail_maintenance(tx: Transaction, plan: str, name: str) -> None:
    """Keep a host disabled, since nobody knows what state it is in."""
    for host in tx.fleet.named(Provider, name):
        if host.disabled_reason == disabled_reason("rolling", plan):
            set_enabled(tx, host, False, _failed(plan))


def end_waves(tx: Transaction, plan: str) -> None:
    """Enable the hosts that a rolling plan has disabled and will not now get to."""
    reason = disabled_reason("rolling", plan)
    for host in tx.fleet.hosts():
        if host.disabled_reason == reason:
            set_enabled(tx, host, True)


def shortfall(fleet: Fleet, goal: Goal, plan: Plan) -> str:
    """What a plan that has been applied left undone. Servers may have come since it was made."""
    if goal.kind == "rolling" and plan.left:
        return f"It leaves out {counted(len(plan.left), 'host')}."
    if not isinstance(goal, Drain | Evacuate):
        return ""
    hosts = "drained hosts" if isinstance(goal, Drain) else "evacuated hosts"
    try:
        count = _servers_on(fleet, _hosts_of(fleet, goal))
    except (NotFound, Invalid) as error:
        return f"The {hosts} could not be checked. {error}"
    return f"The {hosts} still hold {counted(count, 'server')}." if count else ""


def _failed(plan: str) -> str:
    return f"Its maintenance under plan {plan} failed."


def _hosts_of(fleet: Fleet, goal: Drain | Evacuate) -> list[Provider]:
    return list(map(fleet.columns.provider, np.flatnonzero(named_hosts(fleet, goal)).tolist()))


def _servers_on(fleet: Fleet, hosts: list[Provider]) -> int:
    return sum(len(running_on(fleet, fleet.columns.rows[host.id])) for host in hosts)
