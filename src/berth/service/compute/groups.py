"""Server groups, each given with the ids of its members. Here a name may be used twice."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from berth.fleet.fleet import Fleet
from berth.model.records import Group
from berth.model.schema.specs import GroupSpec
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.servers.groups import add_group, remove_group
from berth.service.servers.search import by_id


class GroupWithMembers(NamedTuple):
    """Members are oldest first; those that hold nothing at present come last."""

    record: Group
    members: list[str]


def create(service: Service, caller: Caller, spec: GroupSpec) -> GroupWithMembers:
    caller.require("member")
    return GroupWithMembers(service.store.write(lambda tx: add_group(tx, caller, spec)), [])


def list_all(
    service: Service,
    caller: Caller,
    *,
    all_projects: bool,
    page_of: Callable[[list[Group]], list[Group]] = list,
) -> list[GroupWithMembers]:
    """Oldest first. A tenant who asks for all projects gets their own."""
    caller.require("reader")
    project = caller.visible_project() if all_projects else caller.project
    with service.store.read() as fleet:
        groups = (group for group in fleet.all(Group).values() if project in (None, group.project))
        page = page_of(sorted(groups, key=attrgetter("number")))
        return [_with_members(fleet, group) for group in page]


def show(service: Service, caller: Caller, id_: str) -> GroupWithMembers:
    with service.store.read() as fleet:
        return _with_members(fleet, by_id(fleet, caller, Group, id_))


def delete(service: Service, caller: Caller, id_: str) -> None:
    caller.require("member")
    service.store.write(lambda tx: remove_group(tx, caller, by_id(tx.fleet, caller, Group, id_)))


def _with_members(fleet: Fleet, group: Group) -> GroupWithMembers:
    def age(id_: str) -> tuple[bool, int, str]:
        server = fleet.servers.get(id_)
        return server is None, server.number if server else 0, id_

    return GroupWithMembers(group, sorted((m.id for m in fleet.members(group.id)), key=age))
