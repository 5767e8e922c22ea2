"""OpenNebula's VM groups, as Berth's groups.

A VM can fall under several rules at once, each over different members: its role's, and any
between roles. So each rule becomes a group of its own, and a VM has a list of ties.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from berth.integrations.opennebula.cloud import Role, VmGroup
from berth.model.records import Group, Rule

_APART, _TOGETHER = Rule("anti-affinity"), Rule("affinity")


class GroupMembership(NamedTuple):
    group: Group
    partition: str | None = None


def ties_by_vm(groups: Iterable[VmGroup]) -> dict[int, list[GroupMembership]]:
    ties: dict[int, list[GroupMembership]] = {}
    for native in groups:
        for index, (rule, roles) in enumerate(_rules(native)):
            names = ", ".join(role.name for role in roles)
            title = f"{native.name} ({'role' if len(roles) == 1 else 'roles'} {names})"
            group = Group(f"native/{native.id}/{index}", 0, title, "", "", (rule,))
            for role in roles:
                # Between roles, a role is a partition: its own members may share a host.
                tie = GroupMembership(group, role.name if rule.apart and len(roles) > 1 else None)
                for vm in role.vms:
                    ties.setdefault(vm, []).append(tie)
    return ties


def _rules(group: VmGroup) -> Iterator[tuple[Rule, list[Role]]]:
    def named(names: frozenset[str]) -> list[Role]:
        return [role for role in group.roles if role.name in names]

    yield from ((_APART, [role]) for role in group.roles if role.policy == "ANTI_AFFINED")
    yield from ((_APART, roles) for roles in map(named, group.apart) if len(roles) > 1)
    affined = [frozenset([role.name]) for role in group.roles if role.policy == "AFFINED"]
    yield from ((_TOGETHER, named(names)) for names in _merged([*affined, *group.together]))


def _merged(sets: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """If a is with b and b with c, then a is with c."""
    merged: list[frozenset[str]] = []
    for names in sets:
        overlapping = [other for other in merged if names & other]
        merged = [other for other in merged if not names & other] + [names.union(*overlapping)]
    return merged
