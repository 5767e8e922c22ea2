"""What one project may hold: resources, servers and groups."""

from collections.abc import Iterable
from dataclasses import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.project_usage import ProjectUsage, held_by
from berth.fleet.transaction import Transaction
from berth.model.demand import Resources
from berth.model.errors import OverQuota, quoted
from berth.model.records import Group, Quota, Server
from berth.scheduler.request import ResolvedRequest
from berth.settings import Settings


def check_resources(tx: Transaction) -> None:
    """Refuse a write that takes a server's owner past a quota, whoever makes it.

    What is only recorded, or was decided by Placement's caller, counts but is never refused.
    """
    fleet = tx.fleet
    if tx.trusted or not fleet.all(Quota):
        return
    growth: dict[str, Resources] = {}
    for id_, old in tx.before().get(Server, {}).items():
        new = fleet.servers.get(id_)
        if new is not None and new.origin == "berth" and not fleet.is_stand_in(new):
            added = growth.setdefault(new.project, {})
            before = held_by(old if isinstance(old, Server) else None)
            for name, amount in (held_by(new) - before).items():
                added[name] = added.get(name, 0) + amount
    for project, added in growth.items():
        for name, limit, used in _limited(fleet, project, added):
            if used > limit:
                raise _over_quota(project, name, limit, used - added[name], added[name])


def within_quota(fleet: Fleet, request: ResolvedRequest) -> ResolvedRequest:
    """Refuse a request before any host is looked at or, as Nova does, cut it to no less than its
    `min_count`."""
    if request.project not in fleet.all(Quota):
        return request
    each, least = request.demand.totals(), request.min_count or request.count
    for name, limit, used in _limited(fleet, request.project, each):
        room = (limit - used) // each[name]
        if room < least:
            raise _over_quota(request.project, name, limit, used, least * each[name])
        request = replace(request, count=min(request.count, room))
    return request


def check_counts(tx: Transaction, project: str, settings: Settings) -> None:
    """Refuse a tenant's write that adds to a project which then has too many servers or groups."""
    fleet, before = tx.fleet, tx.before()
    if None in before.get(Server, {}).values():
        _check_count(fleet.bookings.count(project), settings.max_project_servers, "servers")
    if None in before.get(Group, {}).values():
        groups = fleet.derived(ProjectUsage).groups[project]
        _check_count(groups, settings.max_project_groups, "groups")


def _limited(fleet: Fleet, project: str, classes: Iterable[str]) -> list[tuple[str, int, int]]:
    """Those of the classes that have a quota, each with that and the project's use of it."""
    quota = fleet.all(Quota).get(project)
    if quota is None or not (names := sorted(quota.resources.keys() & classes)):
        return []
    used = fleet.derived(ProjectUsage).resources(project)
    return [(name, quota.resources[name], used[name]) for name in names]


def _over_quota(project: str, name: str, limit: int, used: int, wanted: int) -> OverQuota:
    return OverQuota(
        f"Project {quoted(project)} has a quota of {limit:,} {name} and uses {used:,}, so it "
        f"cannot have {wanted:,} more. Delete some servers, or ask an admin to raise the quota."
    )


def _check_count(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise OverQuota(
            f"A project may have {limit:,} {noun}. Delete some, or ask an admin to raise "
            f"--max-project-{noun}."
        )
