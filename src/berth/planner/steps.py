"""One step of a plan against a fleet: check it, book its targets, then confirm or release them.

While a server moves, a second consumer, its holder, has the allocations on the target.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace as with_changes

from msgspec.structs import replace

from berth.fleet.edits.servers import holder_id, save_server
from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find, find_host
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, Part
from berth.model.errors import Conflict, NotFound, RuleBroken, quoted
from berth.model.plans import Move, Step
from berth.model.records import Allocations, Membership, Provider, Server
from berth.planner.mobility import MIGRATION, Mobility, in_pools, started_with
from berth.scheduler import wording
from berth.scheduler.ask import Ask, Case
from berth.scheduler.assign import assign
from berth.scheduler.explain import what_is_missing
from berth.scheduler.filters import Funnel, restrictions_for

# Holders belong to no tenant, so that a move neither shows in its lists nor doubles its usage.
HOLDERS_PROJECT = "berth-plans"

Targets = Mapping[str, Allocations]  # By server id; shared pools left out.


def hold(tx: Transaction, server: Server, allocations: Allocations) -> Server:
    holder = Server(
        id=holder_id(server.id),
        number=tx.next_number(Server),
        project=HOLDERS_PROJECT,
        user=HOLDERS_PROJECT,
        allocations=allocations,
        name=f"moving {server.name or server.id}"[:255],
        consumer_type=MIGRATION,
        created_at=tx.now,
    )
    if membership := tx.fleet.memberships.get(server.id):
        tx.put(Membership(holder.id, membership.group, membership.partition, server.id))
    save_server(tx, holder)
    return holder


def release(tx: Transaction, server_id: str) -> Server | None:
    """Delete a server's holder, if it has one, and return it."""
    holder = tx.fleet.servers.get(holder_id(server_id))
    for record in filter(None, (holder, tx.fleet.memberships.get(holder_id(server_id)))):
        tx.delete(record)
    return holder


def arrived(fleet: Fleet, server: Server, allocations: Allocations) -> Server:
    """The server as it is once on its target."""
    return replace(
        server,
        allocations=allocations | in_pools(fleet, server),
        cpu_traits=started_with(fleet, server),
        generation=server.generation + 1,
    )


def confirm(tx: Transaction, server_id: str) -> Server | None:
    """Hand the target over to the server and return it, unless it was deleted meanwhile."""
    holder, server = release(tx, server_id), tx.fleet.servers.get(server_id)
    if holder is None or server is None:
        return None
    server = replace(arrived(tx.fleet, server, holder.allocations), updated_at=tx.now)
    save_server(tx, server)
    return server


def without_affinity(ask: Ask) -> Ask:
    """The ask of a member whose whole group is changing domain."""
    if ask.group is None:
        return ask
    rules = tuple(rule for rule in ask.group.rules if rule.policy != "affinity")
    return with_changes(ask, group=replace(ask.group, rules=rules))


def check_together(fleet: Fleet, targets: Targets) -> None:
    """Raise a Conflict unless these moves hold both while under way and once done.

    Only affinity may lapse in between, which is why such a step is marked.
    """
    trial = Transaction(fleet)
    try:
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
    group = fleet.group_of(server_id)
    for rule in group.rules if group else ():
        if group and rule.policy == "anti-affinity":
            domain = int(fleet.labels.domains(rule.scope)[row])
            partition = fleet.memberships[server_id].partition
            if not fleet.occupancy(group.id, rule).admits(server_id, partition, domain):
                host = fleet.columns.provider(row).name
                raise RuleBroken(f"{host} {wording.barred_by(group, rule).one}.")


def _check_capacity(trial: Transaction, targets: Targets) -> None:
    """Verify with the holders out of their groups, which leaves only capacity to object."""
    for server_id in targets:
        if membership := trial.fleet.memberships.get(holder_id(server_id)):
            trial.delete(membership)
    trial.verify()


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


def check_step(fleet: Fleet, step: Step) -> Targets:
    """Return the moves still to make, or raise a Conflict that says why they no longer hold."""
    mobility, targets = Mobility(fleet), {}
    for move in step.moves:
        with about(move):
            server = fleet.servers.get(move.server)
            if server is None:
                raise Conflict("It has been deleted.")
            if reason := mobility.stays(server):
                raise Conflict(reason)
            if is_there(fleet, move):
                continue
            if (host := fleet.host_of(server)) and host.name != move.source:
                raise Conflict(f"It is on {host.name} now, not on {move.source}.")
            ask = mobility.ask(server)
            targets[server.id] = check_target(
                fleet, without_affinity(ask) if step.group else ask, move
            )
    check_together(fleet, targets)
    return targets


def check_target(fleet: Fleet, ask: Ask, move: Move) -> Allocations:
    """Ask the scheduler about the planned host. Returns the planned allocations, by id."""
    if ask.demand.totals() != Demand(parts=tuple(map(Part, move.allocations.values()))).totals():
        raise Conflict("Its size has changed.")
    row = fleet.columns.rows[find_host(fleet, move.target).id]
    case = Case.of(fleet, ask)
    funnel = Funnel.of(fleet.columns, restrictions_for(case))
    if not funnel.passed[row]:
        raise Conflict(f"{move.target} {what_is_missing(case, funnel, row) or 'is not a host'}.")
    if assign(case, row) is None:
        raise Conflict(f"{move.target} has no set of providers that serves it.")
    return {find(fleet, Provider, name).id: held for name, held in move.allocations.items()}
