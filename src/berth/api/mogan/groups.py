"""Server groups, whose scope is always the affinity zone."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from berth.api.http.rest import Call, Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import checked_id, common, created
from berth.fleet.fleet import Fleet
from berth.model.records import Group, Rule
from berth.model.schema.specs import GroupSpec, Name, RuleSpec, Spec
from berth.service.servers.groups import add_group, remove_group
from berth.service.servers.search import by_id, groups_of, member_ids

routes = Routes()

SCOPE = "affinity_zone"


class _New(Spec, frozen=True):
    name: Name
    policies: Annotated[
        list[Literal["affinity", "anti-affinity"]], Meta(min_length=1, max_length=1)
    ]


@routes.post("/server_groups", status=201)
def create(call: Call) -> Json:
    new = call.body(_New)
    spec = GroupSpec(new.name, [RuleSpec(new.policies[0], SCOPE)])
    shown = call.write(
        "member", lambda tx: _shown(call, tx.fleet, add_group(tx, call.caller, spec))
    )
    return created(call, shown)


@routes.get("/server_groups")
def list_all(call: Call) -> Json:
    with call.read() as fleet:
        groups = groups_of(fleet, call.caller, call.flag("all_tenants"))
        return {"server_groups": [_shown(call, fleet, group) for group in groups]}


@routes.get("/server_groups/{group}")
def show(call: Call, group: str) -> Json:
    with call.read() as fleet:
        return _shown(call, fleet, by_id(fleet, call.caller, Group, checked_id(group)))


@routes.delete("/server_groups/{group}")
def delete(call: Call, group: str) -> None:
    id_, caller = checked_id(group), call.caller
    call.write("member", lambda tx: remove_group(tx, caller, by_id(tx.fleet, caller, Group, id_)))


def _shown(call: Call, fleet: Fleet, group: Group) -> Json:
    shown = common(call, "server_groups", group) | {
        "policies": [rule.policy for rule in group.rules],
        "members": member_ids(fleet, group),
        "project_id": group.project,
        "user_id": group.user,
    }
    # A group from another API may mean something that `policies` alone would misstate.
    if any(rule != Rule(rule.policy, SCOPE) for rule in group.rules):
        shown["rules"] = [asdict(rule) for rule in group.rules]
    return shown
