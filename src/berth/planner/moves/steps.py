"""One step of a plan against a fleet: check it, book its targets, then confirm or release them.

While a server moves, a second consumer, its holder, has the allocations on the target.
"""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from berth.fleet.edits.moves import hold, holder_id, release
from berth.fleet.edits.servers import save_server
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find, find_host
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, NotFound, RuleBroken, quoted
from berth.model.records import Allocations, Group, Provider, Server
from berth.model.schema.plans import How, Move, Step
from berth.planner.capacity.spare import spare_check
from berth.planner.moves.hardware import cpu_after
from berth.planner.moves.mobility import Mobility, MoveRules, in_pools, softened
from berth.scheduler import wording
from berth.scheduler.fit.verify import objection
from berth.scheduler.request import ResolvedRequest

Targets = Mapping[str, Allocations]  # By server id; shared pools left out.


def arrived(fleet: Fleet, server: Server, allocations: Allocations, how: How) -> Server:
    """The server as it is once on its target."""
    return replace(
        server,
        allocations=allocations | in_pools(fleet, server),
        cpu_traits=cpu_after(fleet, server, how),
        generation=server.generation + 1,
        runs_on=None,
    )


def confirm(tx: Transaction, server_id: str, how: How = "live") -> Server | None:
    """Hand the target over to the server and return it, unless it was deleted meanwhile."""
    holder, server = release(tx, server_id), tx.fleet.servers.get(server_id)
    if holder is None or server is None:
        return None
    server = replace(arrived(tx.fleet, server, holder.allocations, how), updated_at=tx.now)
    save_server(tx, server)
    return server


def without_affinity(request: ResolvedRequest) -> ResolvedRequest:
    """The request of a member whose whole group is changing domain."""
    groups = tuple(
        replace(group, rules=tuple(rule for rule in group.rules if rule.policy != "affinity"))
        for group in request.groups
    )
    return dataclasses.replace(request, groups=groups)


def check_together(fleet: Fleet, targets: Targets, waived: Collection[str] = ()) -> None:
    """Raise a Conflict unless these moves hold both while under way and once done.

    Only affinity may lapse in between, which is why such a step is marked.
    """
    trial = Transaction(fleet)
    try:
        for group_id in waived:
            trial.put(softened(fleet.all(Group)[group_id]))
        for server_id, allocations in targets.items():
            _check_apart(fleet, server_id, fleet.host_rows(allocations)[0])
            hold(trial, fleet.servers[server_id], allocations)
        _check_capacity(trial, targets)
        for server_id in targets:
            confirm(trial, server_id)
        trial.verify()
    finally:
        trial.rollback()


def _check_apart(fleet: Fleet, server_id: str, row: int) -> None:
    for group, rule in ((g, rule) for g in fleet.groups_of(server_id) for rule in g.rules):
        if rule.policy == "anti-affinity":
            domain = int(fleet.labels.domains(rule.scope)[row])
            partition = fleet.memberships[server_id].partition
            if not fleet.occupancy(group.id, rule).admits(server_id, partition, domain):
                host = fleet.columns.provider(row).name
                raise RuleBroken(f"{host} {wording.barred_by(group.name, rule).one}.")


def _check_capacity(trial: Transaction, targets: Targets) -> None:
    """Verify with the holders out of their groups, which leaves only capacity to object."""
    for server_id in targets:
        trial.delete(trial.fleet.migrations[holder_id(server_id)])
    trial.verify()


def check_spare(fleet: Fleet, targets: Targets) -> None:
    """Raise a Conflict if these moves would break the rule of spare capacity."""
    check, trial = spare_check(fleet), Transaction(fleet)
    try:
        for server_id, allocations in targets.items():
            trial.put(arrived(fleet, fleet.servers[server_id], allocations, "live"))
        if harm := check(fleet.host_rows(held)[0] for held in targets.values()):
            raise Conflict(harm)
    finally:
        trial.rollback()


def is_there(fleet: Fleet, move: Move) -> bool:
    server = fleet.servers.get(move.server)
    host = fleet.host_of(server) if server else None
    return host is not None and host.name == move.target


@contextmanager
def about(move: Move) -> Iterator[None]:
    """Say which move an error is about."""
    try:
        yield
    except (Conflict, NotFound) as error:
        raise Conflict(f"{quoted(move.name)} cannot go to {move.target}. {error}") from None


def check_step(fleet: Fleet, step: Step, rules: MoveRules | None = None) -> Targets:
    """Return the moves still to make, or raise a Conflict that says why they no longer hold."""
    rules = rules or MoveRules()
    # A plan stored in format 1 has no `after`. It was made before moves had a zone or a `how`.
    from_format_1 = step.after is None
    if from_format_1:
        rules = dataclasses.replace(rules, within=(), spare_down_hosts=False)
    mobility, targets = Mobility(fleet, rules), {}
    overdraft: Allocations = {}
    for move in step.moves:
        with about(move):
            server = fleet.servers.get(move.server)
            if server is None:
                raise Conflict("It has been deleted.")
            if is_there(fleet, move) and not fleet.is_moving(server):
                continue
            if reason := mobility.stays(server):
                raise Conflict(reason)
            if (host := fleet.host_of(server)) and host.name != move.source:
                raise Conflict(f"It is on {host.name} now, not on {move.source}.")
            if not from_format_1 and (how := mobility.how(server)) != move.how:
                raise Conflict(f"It would now take a {how} move, not a {move.how} one.")
            request = mobility.request(server, move.how)
            if step.group:
                request = without_affinity(request)
            else:
                row = fleet.columns.rows[find_host(fleet, move.target).id]
                overdraft = mobility.overdraft(server, row)
            with fleet.released(overdraft):
                targets[server.id] = check_target(fleet, request, move)
    with fleet.released(overdraft):
        check_together(fleet, targets, rules.waived)
    return targets


def check_target(fleet: Fleet, request: ResolvedRequest, move: Move) -> Allocations:
    """Ask the scheduler about the very providers that were planned. Returns them by id."""
    allocations = {find(fleet, Provider, name).id: held for name, held in move.allocations.items()}
    if reason := objection(fleet, request, allocations):
        raise Conflict(reason)
    if fleet.host_rows(allocations) != [fleet.columns.rows[find_host(fleet, move.target).id]]:
        raise Conflict("Its providers belong to another host now.")
    return allocations
