"""Pretending that some hosts are lost: which servers must restart, and what each then asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.model.records import HOST_SCOPE, ZONE, Server, affinity_group
from berth.planner.moves.mobility import Mobility, MoveRules, could_hold
from berth.scheduler import wording
from berth.scheduler.filters.aggregates import named_projects
from berth.scheduler.filters.funnel import Funnel
from berth.scheduler.filters.groups import hard_rules
from berth.scheduler.filters.refusals import refused_moves
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction


def is_machine(fleet: Fleet, server: Server) -> bool:
    """Whether there is a guest behind a consumer, to be restarted."""
    return not (fleet.is_stand_in(server) or server.orphaned)


def restart_rules(fleet: Fleet, scope: str) -> Mobility:
    """Servers stay in their zone, unless it is the zone that is lost."""
    return Mobility(fleet, MoveRules(within=()) if scope == ZONE else MoveRules())


@contextmanager
def lost(
    fleet: Fleet, mobility: Mobility, servers: Sequence[Server], hosts: Mask
) -> Iterator[list[ResolvedRequest]]:
    """Yield a request for each server of these hosts. Meanwhile they are out of their groups.

    One that was found in a domain with too many members keeps its seat, and stays the request's
    `member`: as in an evacuation, it may restart in that domain, which makes nothing worse.
    """
    alive = Restriction("disabled", ~hosts, wording.being("lost"), by_name=True)
    named = named_projects(fleet)
    in_breach = {server.id for server in servers if _crowds_a_domain(fleet, server)}
    requests = []
    for server in servers:
        request = mobility.request(server, "restart")
        refused = refused_moves(Evaluation(fleet, request, ()))  # It goes by the server's id.
        requests.append(
            replace(
                request,
                restrictions=(*request.restrictions, alive, *refused),
                member=server.id if server.id in in_breach else "",
                name=server.name or server.id,
                # Servers of projects that no filter tells apart can be counted off together.
                project=server.project if server.project in named else "",
            )
        )
    tx = Transaction(fleet)
    try:
        # What servers hold on the lost hosts is in nobody's way, but a member's seat is.
        for server in [server for server in servers if _gives_up_seat(fleet, server)]:
            if server.id not in in_breach:
                delete_server(tx, server)
        yield requests
    finally:
        tx.rollback()


def has_somewhere_to_go(fleet: Fleet, request: ResolvedRequest) -> bool:
    """No spare room helps a server that no other host could take even if it were empty."""
    rules = hard_rules(Evaluation(fleet, request, ()))
    return bool((Funnel.of(fleet.columns, list(rules)).passed & could_hold(fleet, request)).any())


def _crowds_a_domain(fleet: Fleet, server: Server) -> bool:
    groups = fleet.groups_of(server.id)
    return not affinity_group(groups) and any(
        fleet.occupancy(group.id, rule).load.get(domain, 0) > rule.max
        for group in groups
        for rule in group.rules
        if rule.hard and rule.scope != HOST_SCOPE
        for domain in fleet.domains_of(rule.scope, [server])
    )


def _gives_up_seat(fleet: Fleet, server: Server) -> bool:
    """Nova restarts one instance at a time, so none can leave the others of an affinity group."""
    groups = fleet.groups_of(server.id)
    if server.origin == "placement" and (together := affinity_group(groups)):
        return len(fleet.members(together.id)) == 1
    return bool(groups)
