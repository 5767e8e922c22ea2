"""Servers, as the native API shows them."""

from __future__ import annotations  # Or each call would evaluate those of its closures.

from collections.abc import Sequence
from operator import attrgetter

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.fleet.views import lost_traits, moment, server_view
from berth.model.records import Group, Server
from berth.model.schema.specs import Name, Request
from berth.model.schema.views import Booked, DecisionView, ServerView
from berth.planner.capacity.spare import place_keeping_spare
from berth.planner.moves.single_move import terms_of_move
from berth.scheduler.book import Rebooking, read_request
from berth.scheduler.request import ResolvedRequest
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, page_of
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service
from berth.service.servers import booking
from berth.service.servers.admission import admit
from berth.service.servers.idempotency import IdempotencyKey


class ServerQuery(Paging, frozen=True):
    project: Name | None = None
    name: Name | None = None
    host: Name | None = None
    group: Name | None = None
    flagged: bool = False


def resolve(fleet: Fleet, caller: Caller, request: Request) -> ResolvedRequest:
    """Look a request's names up, as far as the caller may use them."""
    if request.host is not None:
        caller.require("service")
    resolved = read_request(fleet, request, caller.project, caller.user, caller.may_see)
    if resolved.flavor is not None:
        caller.check_may_book(resolved.flavor)
    return resolved


def create_servers(
    service: Service, caller: Caller, request: Request, idempotency_key: str | None = None
) -> Booked:
    def present(fleet: Fleet, servers: Sequence[Server], decision: str) -> Booked:
        redactor = Redactor(fleet, caller)
        return Booked([redactor.server(server_view(fleet, server)) for server in servers], decision)

    return booking.create(
        service,
        caller,
        lambda fleet: resolve(fleet, caller, request),
        present,
        None
        if idempotency_key is None
        else IdempotencyKey.of(caller.project, idempotency_key, request),
        written=request,
    )


def explain(
    service: Service, caller: Caller, request: Request, project: str | None = None
) -> DecisionView:
    """Decide as `create_servers` would, and book nothing. An operator may ask as any `project`."""
    asker = caller
    if caller.visible_project(project) not in (None, caller.project):
        # As a member of that project, unless the request does what only an operator may.
        roles = frozenset(["member"]) if request.host is None else caller.roles
        asker = Caller(caller.user, str(project), roles)
    with service.store.read() as fleet:
        tx = Transaction(fleet)
        try:
            admitted = admit(fleet, caller, lambda fleet: resolve(fleet, asker, request), request)
            decision = place_keeping_spare(tx, admitted, service.strategy).decision
        finally:
            tx.rollback()
        view = DecisionView(
            id=None,
            at=moment(tx.now),
            action="explain",
            project=asker.project,
            name=request.name,
            strategy=service.strategy.name,
            servers=[],
            choices=list(decision.choices),
            refusal=decision.refusal,
            request=request,
        )
        return Redactor(fleet, caller).decision(view)


def move_server(
    service: Service, caller: Caller, reference: str, host: str | None = None, *, cold: bool = False
) -> ServerView:
    if host is not None:
        caller.require("service")

    def away(fleet: Fleet, server: Server) -> Rebooking:
        target = None if host is None else find_host(fleet, host)
        return terms_of_move(fleet, server, target, cold=cold)

    def present(fleet: Fleet, servers: Sequence[Server], _: str) -> ServerView:
        return Redactor(fleet, caller).server(server_view(fleet, servers[0]))

    return booking.move(service, caller, reference, away, present)


def show_server(service: Service, caller: Caller, reference: str) -> ServerView:
    with service.store.read() as fleet:
        return Redactor(fleet, caller).server(
            server_view(fleet, caller.find(fleet, Server, reference))
        )


def list_servers(service: Service, caller: Caller, query: ServerQuery) -> Page[ServerView]:
    project = caller.visible_project(query.project)
    with service.store.read() as fleet:
        servers = fleet.bookings.in_order(project, query.after)
        if matches := _matches(fleet, caller, query):
            found = (fleet.servers[id_] for id_ in set.intersection(*matches))
            wanted = (s for s in found if project in (None, s.project) and s.number > query.after)
            servers = iter(sorted(wanted, key=attrgetter("number")))
        if query.flagged:
            servers = (server for server in servers if lost_traits(fleet, server))
        redactor = Redactor(fleet, caller)
        return page_of(servers, query.limit, lambda s: redactor.server(server_view(fleet, s)))


def _matches(fleet: Fleet, caller: Caller, query: ServerQuery) -> list[set[str]]:
    """The ids that meet each condition of the query."""
    matches = []
    if query.name is not None:
        matches.append({server.id for server in fleet.named(Server, query.name)})
    if query.group is not None:
        members = fleet.in_group[caller.find(fleet, Group, query.group).id]
        matches.append({id_ for id_ in members if id_ in fleet.servers})
    if query.host is not None:
        caller.require("service")
        row = fleet.columns.rows[find_host(fleet, query.host).id]
        matches.append({server.id for server in fleet.servers_on(row)})
    return matches
