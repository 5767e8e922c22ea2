"""Server groups, whose scope is always the affinity zone."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.api.mogan.wire import checked_id, common, created
from berth.model.records import Rule
from berth.model.schema.specs import GroupSpec, Name, RuleSpec, Spec
from berth.service.compute import groups
from berth.service.compute.groups import GroupWithMembers

routes = Routes()

SCOPE = "affinity_zone"


class _NewMoganGroup(Spec, frozen=True):
    name: Name
    policies: Annotated[
        list[Literal["affinity", "anti-affinity"]], Meta(min_length=1, max_length=1)
    ]


@routes.post("/server_groups", status=201)
def create(call: Call) -> Json:
    new = call.body(_NewMoganGroup)
    spec = GroupSpec(new.name, [RuleSpec(new.policies[0], SCOPE)])
    return created(call, _shown(call, groups.create(call.service, call.caller, spec)))


@routes.get("/server_groups")
def list_all(call: Call) -> Json:
    found = groups.list_all(call.service, call.caller, all_projects=call.flag("all_tenants"))
    return {"server_groups": [_shown(call, group) for group in found]}


@routes.get("/server_groups/{group}")
def show(call: Call, group: str) -> Json:
    return _shown(call, groups.show(call.service, call.caller, checked_id(group)))


@routes.delete("/server_groups/{group}")
def delete(call: Call, group: str) -> None:
    groups.delete(call.service, call.caller, checked_id(group))


def _shown(call: Call, found: GroupWithMembers) -> Json:
    group, members = found
    shown = common(call, "server_groups", group) | {
        "policies": [rule.policy for rule in group.rules],
        "members": members,
        "project_id": group.project,
        "user_id": group.user,
    }
    # A group from another API may mean something that `policies` alone would misstate.
    if any(rule != Rule(rule.policy, SCOPE) for rule in group.rules):
        shown["rules"] = [asdict(rule) for rule in group.rules]
    return shown
