"""Creating, changing and deleting groups, and the scopes that their rules use."""

from collections.abc import Sequence
from uuid import uuid4

from msgspec.structs import asdict, replace

from berth.fleet.edits.servers import set_groups
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict, Invalid, at, did_you_mean, quoted
from berth.model.records import BUILT_IN_SCOPES, HOST_SCOPE, Group, Rule, Scope
from berth.model.schema.specs import GroupSpec, RuleSpec


def declare_scope(tx: Transaction, key: str) -> None:
    """Let groups use a label key as a failure domain."""
    _check_scope(tx, key, may_declare=True)


def create_group(
    tx: Transaction,
    spec: GroupSpec,
    project: str,
    user: str,
    *,
    may_declare: bool,
    id_: str | None = None,
) -> Group:
    """With `may_declare`, a label key used in a rule becomes a scope."""
    rules = read_rules(tx, spec.rules, may_declare=may_declare)
    number = tx.next_number(Group)
    group = Group(id_ or str(uuid4()), number, spec.name, project, user, rules, tx.now)
    tx.put(group)
    return group


def apply_group(tx: Transaction, spec: GroupSpec, project: str, user: str) -> Group:
    """Create the project's group of this name, or replace its rules, which may leave a breach."""
    found = [group for group in tx.fleet.named(Group, spec.name) if group.project == project]
    if len(found) > 1:
        message = f"{len(found)} groups are named {quoted(spec.name)}. Delete all but one first."
        raise Conflict(message, field=("name",))
    if not found:
        return create_group(tx, spec, project, user, may_declare=True)
    rules = read_rules(tx, spec.rules, may_declare=True)
    if rules != found[0].rules:
        tx.put(replace(found[0], rules=rules, updated_at=tx.now))
    return tx.fleet.all(Group)[found[0].id]


def delete_group(tx: Transaction, group: Group) -> None:
    """Its servers stay where they are."""
    for id_ in list(tx.fleet.in_group[group.id]):
        membership = tx.fleet.memberships[id_]
        others = [other for other in membership.groups if other != group.id]
        set_groups(tx, id_, others, membership.partition)
    tx.delete(group)


def read_rules(
    tx: Transaction, specs: Sequence[RuleSpec], *, may_declare: bool
) -> tuple[Rule, ...]:
    rules = tuple(Rule(**asdict(spec)) for spec in specs)
    for index, rule in enumerate(rules):
        with at("rules", index):
            with at("scope"):
                _check_scope(tx, rule.scope, may_declare=may_declare)
            if rule.max != 1 and rule.policy != "anti-affinity":
                raise Invalid(f"Only anti-affinity takes `max`, not {rule.policy}.", field=("max",))
            for earlier in rules[:index]:
                _check_compatible(earlier, rule)
    return rules


def _check_compatible(first: Rule, second: Rule) -> None:
    if first.hard and second.hard and first.apart != second.apart:
        apart, together = (first, second) if first.apart else (second, first)
        if apart.max == 1 and together.scope in (apart.scope, HOST_SCOPE):
            raise Invalid(
                f"No two servers can share a {together.scope} and differ in {apart.scope}. "
                "Give affinity the wider scope."
            )


def _check_scope(tx: Transaction, key: str, *, may_declare: bool) -> None:
    if key in BUILT_IN_SCOPES:
        return
    fleet = tx.fleet
    if not fleet.is_scope(key) and not may_declare:
        scopes = fleet.scopes()
        advice = did_you_mean(key, scopes) or " An admin can declare others."
        raise Invalid(f"Unknown scope {quoted(key)}. Scopes: {', '.join(scopes)}.{advice}")
    if not fleet.labels.in_use(key):
        known = {*fleet.scopes(), *(fleet.labels.keys() if may_declare else ())} - {key}
        advice = did_you_mean(key, known) or " Label the hosts first."
        raise Invalid(f"No host has the label {quoted(key)}, so it cannot be a scope.{advice}")
    if not fleet.is_scope(key):
        tx.put(Scope(key))
