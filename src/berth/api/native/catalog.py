"""Routes for flavors, groups and tokens."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.specs import FlavorSpec, GroupSpec, Name, TokenSpec
from berth.model.schema.views import FlavorView, GroupView, TokenView
from berth.service.context import tokens
from berth.service.context.paging import Page, Paging
from berth.service.inventory import flavors
from berth.service.servers import groups

routes = Routes()


class GroupQuery(Paging, frozen=True):
    project: Name | None = None


@routes.post("/flavors", status=201)
def create_flavor(call: Call, body: FlavorSpec) -> FlavorView:
    """Create a flavor."""
    return flavors.create_flavor(call.service, call.caller, body)


@routes.get("/flavors")
def list_flavors(call: Call, query: Paging) -> Page[FlavorView]:
    """List flavors."""
    return flavors.list_flavors(call.service, call.caller, query)


@routes.get("/flavors/{flavor}")
def show_flavor(call: Call, flavor: str) -> FlavorView:
    """Show a flavor."""
    return flavors.show_flavor(call.service, call.caller, flavor)


@routes.delete("/flavors/{flavor}")
def delete_flavor(call: Call, flavor: str) -> None:
    """Delete a flavor. Its servers keep their size."""
    flavors.delete_flavor(call.service, call.caller, flavor)


@routes.post("/groups", status=201)
def create_group(call: Call, body: GroupSpec) -> GroupView:
    """Create a group in the caller's project."""
    return groups.create_group(call.service, call.caller, body)


@routes.get("/groups")
def list_groups(call: Call, query: GroupQuery) -> Page[GroupView]:
    """List groups, and whether their rules hold."""
    return groups.list_groups(call.service, call.caller, query, query.project)


@routes.get("/groups/{group}")
def show_group(call: Call, group: str) -> GroupView:
    """Show a group's members by domain."""
    return groups.show_group(call.service, call.caller, group)


@routes.delete("/groups/{group}")
def delete_group(call: Call, group: str) -> None:
    """Delete a group. Its servers stay where they are."""
    groups.delete_group(call.service, call.caller, group)


@routes.post("/tokens", status=201)
def create_token(call: Call, body: TokenSpec) -> TokenView:
    """Create a token. Only this reply holds its secret."""
    return tokens.create_token(call.service, call.caller, body)


@routes.get("/tokens")
def list_tokens(call: Call, query: Paging) -> Page[TokenView]:
    """List tokens."""
    return tokens.list_tokens(call.service, call.caller, query)


@routes.get("/tokens/{token}")
def show_token(call: Call, token: str) -> TokenView:
    """Show a token, by id or name."""
    return tokens.show_token(call.service, call.caller, token)


@routes.delete("/tokens/{token}")
def revoke_token(call: Call, token: str) -> None:
    """Revoke a token, at once on every replica."""
    tokens.revoke_token(call.service, call.caller, token)
