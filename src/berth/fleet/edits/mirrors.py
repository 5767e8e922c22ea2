"""Groups that a real Nova owns, mirrored so that its claims can be checked.

Nova never says that an instance is gone, and one that holds nothing may be back in a moment: a
failed build is claimed again on another host with no word to the scheduler. So its membership is
kept for a day, and then swept away.
"""

from msgspec.structs import replace

from berth.fleet.edits.groups import read_rules
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid
from berth.model.records import Group, Membership, Sequence
from berth.model.schema.nova import NovaGroup
from berth.model.schema.specs import RuleSpec

GRACE_SECONDS = 24 * 3600
_SWEEP_SECONDS = 3600
_LAST_SWEEP = "membership-sweep"


def mirror_group(tx: Transaction, told: NovaGroup, default_scope: str) -> Group:
    """Record a group if it is new, and those of its members that hold a place."""
    fleet = tx.fleet
    group = fleet.all(Group).get(told.id)
    if group is None:
        limit = told.max_server_per_host if told.policy == "anti-affinity" else 1
        try:
            rules = read_rules(tx, [RuleSpec(told.policy, default_scope, limit)], may_declare=True)
        except Invalid as error:
            raise Invalid(f"The setting nova_scope cannot be used. {error.message}") from None
        name = "".join(filter(str.isprintable, told.name)) or told.id
        number = tx.next_number(Group)
        group = Group(
            told.id, number, name, told.project, told.user, rules, tx.now, origin="placement"
        )
        tx.put(group)
    for member in told.members:
        if fleet.holds_place(member):
            enrol(tx, group, member)
    return group


def enrol(tx: Transaction, group: Group, member: str) -> None:
    fleet = tx.fleet
    known = fleet.memberships.get(member)
    if known is not None and group.id not in known.groups:
        raise Invalid(f"Server {member} is a member of another group, {known.group}.")
    if known is None or member not in fleet.servers:
        tx.put(replace(known or Membership(member, group.id), seen_at=tx.now))


def keep_for_a_while(tx: Transaction, membership: Membership) -> None:
    """For a member that has just given up its allocations."""
    tx.put(replace(membership, seen_at=tx.now))
    sweep(tx)


def sweep(tx: Transaction) -> None:
    """Once an hour at most, drop long-idle members, and empty mirrors that nobody has edited."""
    fleet, hour = tx.fleet, int(tx.now // _SWEEP_SECONDS)
    last = fleet.all(Sequence).get(_LAST_SWEEP)
    if last is not None and last.last >= hour:
        return
    tx.put(Sequence(_LAST_SWEEP, hour))
    cutoff = tx.now - GRACE_SECONDS
    for membership in [m for m in fleet.memberships.values() if _is_gone(fleet, m, cutoff)]:
        tx.delete(membership)
    for group in [g for g in fleet.all(Group).values() if g.origin == "placement"]:
        if not (group.updated_at or fleet.in_group[group.id]) and group.created_at < cutoff:
            tx.delete(group)


def _is_gone(fleet: Fleet, membership: Membership, cutoff: float) -> bool:
    return not fleet.holds_place(membership.id) and membership.seen_at < cutoff
