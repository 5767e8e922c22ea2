"""OpenNebula's VM groups, and the groups that BERTH_* attributes name, as Berth's groups."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from berth.cpu.models import built_in_models
from berth.integrations.opennebula.cloud import Cloud, Role, Vm, VmGroup
from berth.integrations.opennebula.placing import vm_rules
from berth.integrations.opennebula.placing.vm_rules import VmRules
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.names import STANDARD_TRAITS
from berth.model.records import HOST_SCOPE, Group, Membership, Rule

_APART, _TOGETHER = Rule("anti-affinity", partitioned=False), Rule("affinity")
_ROLES_APART = Rule("anti-affinity")  # Each role is a partition: its own VMs may share a host.


class CloudGroups:
    """The groups of each VM, and the rules in its attributes.

    A role's policy and each rule between roles have different members, so each is a group of its
    own. `named` has the group that a VM's BERTH_GROUP names. `faults` says, by VM, why Berth
    cannot tell what it asks for.
    """

    def __init__(self, cloud: Cloud) -> None:
        self.by_vm: dict[int, tuple[Group, ...]] = {}
        self.named: dict[int, Group] = {}
        self.rules: dict[int, VmRules] = {}
        self.roles = {vm: role for group in cloud.groups for role in group.roles for vm in role.vms}
        self.faults = {vm: role.fault for vm, role in self.roles.items() if role.fault}
        unreadable = {group.id: group.fault for group in cloud.groups if group.fault}
        for vm in cloud.vms.values():
            if vm.vm_group in unreadable:
                self.faults[vm.id] = unreadable[vm.vm_group]
        self._cloud = cloud
        self._keys = {key for host in cloud.hosts.values() for key in host.attributes}
        self._flags = frozenset[str]().union(*{host.cpu_features for host in cloud.hosts.values()})
        for vm_group in cloud.groups:
            for group, roles in _role_groups(vm_group):
                for id_ in {id_ for role in roles for id_ in role.vms}:
                    self._join(id_, group)
        self._read_named_groups([vm for vm in cloud.vms.values() if vm.attributes or vm.fault])

    def of(self, vm: int) -> tuple[Group, ...]:
        return self.by_vm.get(vm, ())

    def all(self) -> list[Group]:
        return list(
            {group.id: group for groups in self.by_vm.values() for group in groups}.values()
        )

    def membership(self, vm: int) -> Membership | None:
        return Membership.of(str(vm), [group.id for group in self.of(vm)], self.partition(vm))

    def partition(self, vm: int) -> str | None:
        """A server has one partition for all its groups, made of its role and its own."""
        parts, named = [], self.named.get(vm)
        if any(group.rules[0] is _ROLES_APART for group in self.of(vm)):
            parts.append(f"role {self.roles[vm].name!r}")
        if named and named.rules[0].partitioned:
            own = self._cloud.vms[vm].attributes.get(vm_rules.PARTITION)
            parts.append(repr(own) if own else f"VM {vm}")
        return ", ".join(parts) or None

    def is_strict(self, vm: int) -> bool:
        """Whether a VM has a hard need that OpenNebula knows nothing of."""
        named, rules = self.named.get(vm), self.rules.get(vm)
        ruled = named is not None and any(rule.hard for rule in named.rules)
        return ruled or vm in self.faults or bool(rules and rules.traits)

    def _join(self, vm: int, group: Group) -> None:
        self.by_vm[vm] = (*self.of(vm), group)

    def _read_named_groups(self, vms: list[Vm]) -> None:
        """A group follows its oldest member with rules, one that has a host before any other."""
        authors: dict[str, int] = {}
        for vm in sorted(vms, key=lambda vm: (vm.host is None, vm.id)):
            try:
                own = self.rules[vm.id] = self._read_rules(vm)
            except Invalid as error:
                self.faults[vm.id] = str(error)
                continue
            if own.rules:
                author = authors.setdefault(_named_id(vm), vm.id)
                if self.rules[author].rules != own.rules:
                    self.faults[vm.id] = (
                        f"VM {author} gives group {quoted(own.group or '')} other rules."
                        " Give all members the same policy, scope and max."
                    )
        members: dict[str, list[Vm]] = {}
        for vm in vms:
            if vm_rules.GROUP in vm.attributes:
                members.setdefault(_named_id(vm), []).append(vm)
        for id_, fellows in members.items():
            self._add_named_group(id_, fellows, authors.get(id_))

    def _add_named_group(self, id_: str, members: list[Vm], author: int | None) -> None:
        """A member counts for the others even when its own attributes are at fault."""
        name, owner = members[0].attributes[vm_rules.GROUP], str(members[0].owner)
        if author is None:
            lack = f"No member of group {quoted(name)} has a {vm_rules.POLICY}."
            self.faults = {vm.id: lack for vm in members} | self.faults
            return
        partitioned = any(vm_rules.PARTITION in vm.attributes for vm in members)
        rules = tuple(replace(rule, partitioned=partitioned) for rule in self.rules[author].rules)
        group = Group(id_, 0, name, owner, owner, rules)
        for vm in members:
            self.named[vm.id] = group
            self._join(vm.id, group)

    def _read_rules(self, vm: Vm) -> VmRules:
        if vm.fault:
            raise Invalid(vm.fault)
        rules = vm_rules.read_rules(vm.attributes)
        if rules.group and vm.owner is None:
            raise Invalid('Its owner is unknown. Add VM_ATTRIBUTE = "/VM/UID" to sched.conf.')
        for rule in rules.rules:
            if rule.scope != HOST_SCOPE and rule.scope not in self._keys:
                raise Invalid(
                    f"No host has the attribute {quoted(rule.scope)} that {vm_rules.SCOPE} names."
                    f"{did_you_mean(rule.scope, self._keys)}"
                )
        for flag in sorted(rules.flags - self._flags):
            if fault := _misspelt(flag):
                raise Invalid(fault)
        return rules


@lru_cache(maxsize=1024)
def _misspelt(flag: str) -> str | None:
    """The fault in asking for a flag that no host has, unless some CPU model has it."""
    known = {flag for model in built_in_models().values() for flag in model.features}
    if flag in known:
        return None
    advice = did_you_mean(flag, [*known, *STANDARD_TRAITS])
    return f"{vm_rules.TRAITS}: Unknown trait or CPU flag {quoted(flag)}.{advice}"


def _named_id(vm: Vm) -> str:
    """Each owner has its own names, so nobody can join or disturb another's group."""
    return f"named/{vm.owner}/{vm.attributes[vm_rules.GROUP]}"


def _role_groups(vm_group: VmGroup) -> Iterator[tuple[Group, list[Role]]]:
    owner = str(vm_group.owner)
    for index, (rule, roles) in enumerate(_role_rules(vm_group)):
        names = ", ".join(role.name for role in roles)
        title = f"{vm_group.name} ({'role' if len(roles) == 1 else 'roles'} {names})"
        yield Group(f"native/{vm_group.id}/{index}", 0, title, owner, owner, (rule,)), roles


def _role_rules(group: VmGroup) -> Iterator[tuple[Rule, list[Role]]]:
    def named(names: frozenset[str]) -> list[Role]:
        return [role for role in group.roles if role.name in names]

    yield from ((_APART, [role]) for role in group.roles if role.policy == "ANTI_AFFINED")
    yield from ((_ROLES_APART, roles) for roles in map(named, group.apart) if len(roles) > 1)
    affined = [frozenset([role.name]) for role in group.roles if role.policy == "AFFINED"]
    yield from ((_TOGETHER, named(names)) for names in _merged([*affined, *group.together]))


def _merged(sets: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """If a is with b and b with c, then a is with c."""
    merged: list[frozenset[str]] = []
    for names in sets:
        overlapping = [other for other in merged if names & other]
        merged = [other for other in merged if not names & other] + [names.union(*overlapping)]
    return merged
