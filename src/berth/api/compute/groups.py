"""Server groups. Nova's `rules` carry the scope."""

from typing import Annotated

from msgspec import Meta

from berth.api.compute import versions
from berth.api.compute.versions import since
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import Invalid
from berth.model.records import HOST_SCOPE, Group, Policy, Rule
from berth.model.schema.specs import GroupSpec, Name, Positive, RuleSpec, Spec
from berth.service.compute import groups
from berth.service.compute.groups import GroupWithMembers

routes = Routes()


class _GroupRules(Spec, frozen=True):
    scope: Name = HOST_SCOPE
    max_server_per_host: Positive | None = None
    partitioned: bool = True


class _NewGroup(Spec, frozen=True):
    name: Name
    policy: Policy
    rules: _GroupRules | None = None


class _CreateGroup(Spec, frozen=True):
    server_group: _NewGroup


class _NewWithoutRules(Spec, frozen=True):
    name: Name
    policies: Annotated[list[Policy], Meta(min_length=1, max_length=1)]


class _CreateWithoutRules(Spec, frozen=True):
    server_group: _NewWithoutRules


@routes.post("/os-server-groups")
def create(call: Call) -> Json:
    if since(call, versions.GROUP_RULES):
        new = call.body(_CreateGroup).server_group
    else:
        old = call.body(_CreateWithoutRules).server_group
        new = _NewGroup(old.name, old.policies[0])
    if new.policy.startswith("soft-") and not since(call, versions.SOFT_POLICIES):
        raise Invalid(f"{new.policy} needs microversion 2.{versions.SOFT_POLICIES} or later.")
    rules = new.rules or _GroupRules()
    if rules.max_server_per_host and new.policy != "anti-affinity":
        raise Invalid(f"Only anti-affinity takes max_server_per_host, not {new.policy}.")
    rule = RuleSpec(new.policy, rules.scope, rules.max_server_per_host or 1, rules.partitioned)
    spec = GroupSpec(new.name, [rule])
    return {"server_group": _shown(call, groups.create(call.service, call.caller, spec))}


@routes.get("/os-server-groups")
def list_all(call: Call) -> Json:
    def page_of(every: list[Group]) -> list[Group]:
        if marker := call.text("marker"):  # The SDK asks for more in this way after a full page.
            ids = [group.id for group in every]
            return every[ids.index(marker) + 1 :][: call.limit()] if marker in ids else []
        # This list has no link to a next page, so it is cut only where the client asks.
        return every[call.number("offset") :][: call.number("limit") or None]

    everyones = call.flag("all_projects")
    found = groups.list_all(call.service, call.caller, all_projects=everyones, page_of=page_of)
    return {"server_groups": [_shown(call, group) for group in found]}


@routes.get("/os-server-groups/{group}")
def show(call: Call, group: str) -> Json:
    return {"server_group": _shown(call, groups.show(call.service, call.caller, group))}


@routes.delete("/os-server-groups/{group}")
def delete(call: Call, group: str) -> None:
    groups.delete(call.service, call.caller, group)


def _shown(call: Call, found: GroupWithMembers) -> Json:
    group, members = found
    first, *others = group.rules
    shown: Json = {"id": group.id, "name": group.name, "members": members}
    if since(call, versions.OWNED_GROUPS):
        shown |= {"project_id": group.project, "user_id": group.user}
    if not since(call, versions.GROUP_RULES):
        return shown | {"policies": [first.policy], "metadata": {}}
    rules = _rules(first)
    if others:
        rules["other_rules"] = [{"policy": rule.policy, **_rules(rule)} for rule in others]
    return shown | {"policy": first.policy, "rules": rules}


def _rules(rule: Rule) -> Json:
    """What differs from Nova's plain policy."""
    defaults = {"scope": HOST_SCOPE, "max_server_per_host": 1, "partitioned": True}
    values = zip(defaults, (rule.scope, rule.max, rule.partitioned), strict=True)
    return {key: value for key, value in values if value != defaults[key]}
