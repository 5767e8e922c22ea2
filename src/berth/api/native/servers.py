"""Routes for servers, and for the decisions and events about them."""

from msgspec.structs import asdict

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.limits import PAGE_SIZE
from berth.model.schema.specs import JoinSpec, LeaveSpec, MoveSpec, Name, Request, Spec
from berth.model.schema.views import Booked, DecisionView, EventView, ServerView
from berth.service.context.paging import Number, Page, PageSize
from berth.service.observability import journals
from berth.service.servers import booking, groups, servers

routes = Routes()


class ExplainQuery(Spec, frozen=True):
    project: Name | None = None


class EventQuery(Spec, frozen=True):
    after: Number | None = None
    limit: PageSize = PAGE_SIZE


class DecisionQuery(Spec, frozen=True):
    before: Number = 2**62
    limit: PageSize = 100
    project: Name | None = None
    name: Name | None = None
    refused: bool = False


@routes.post("/servers", status=201)
def create_servers(call: Call, body: Request) -> Booked:
    """Place and book servers, all or none. A retry with the same Idempotency-Key books once."""
    key = call.request.get_header("Idempotency-Key")
    return servers.create_servers(call.service, call.caller, body, key)


@routes.post("/explain")
def explain(call: Call, body: Request, query: ExplainQuery) -> DecisionView:
    """Say where servers would go, or why not. Books nothing. An operator may name a `project`."""
    return servers.explain(call.service, call.caller, body, query.project)


@routes.get("/servers")
def list_servers(call: Call, query: servers.ServerQuery) -> Page[ServerView]:
    """List servers, oldest first."""
    return servers.list_servers(call.service, call.caller, query)


@routes.get("/servers/{server}")
def show_server(call: Call, server: str) -> ServerView:
    """Show a server."""
    return servers.show_server(call.service, call.caller, server)


@routes.post("/servers/{server}/move")
def move_server(call: Call, server: str, body: MoveSpec) -> ServerView:
    """Move a server's booking to another host."""
    return servers.move_server(call.service, call.caller, server, body.host, cold=body.cold)


@routes.post("/servers/{server}/join")
def join_group(call: Call, server: str, body: JoinSpec) -> ServerView:
    """Add a server to a group where it is, even if that leaves the group in breach."""
    return groups.join_group(call.service, call.caller, server, body)


@routes.post("/servers/{server}/leave")
def leave_group(call: Call, server: str, body: LeaveSpec) -> ServerView:
    """Take a server out of a group."""
    return groups.leave_group(call.service, call.caller, server, body.group)


@routes.delete("/servers/{server}")
def delete_server(call: Call, server: str) -> None:
    """Delete a server and free what it held."""
    booking.delete(call.service, call.caller, server)


@routes.get("/decisions")
def list_decisions(call: Call, query: DecisionQuery) -> Page[DecisionView]:
    """List recent decisions, newest first."""
    return journals.list_decisions(call.service, call.caller, **asdict(query))


@routes.get("/decisions/{decision}")
def show_decision(call: Call, decision: str) -> DecisionView:
    """Show a recent decision."""
    return journals.show_decision(call.service, call.caller, decision)


@routes.get("/events")
def list_events(call: Call, query: EventQuery) -> Page[EventView]:
    """List bookings, moves and deletions numbered above `after`, oldest first."""
    return journals.list_events(call.service, call.caller, query.after, query.limit)
