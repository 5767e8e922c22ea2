"""Server groups."""

from berth.fleet.edits import groups as edits
from berth.fleet.edits.servers import set_groups
from berth.fleet.lookup import find_owned
from berth.fleet.references import named_in
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view, server_view
from berth.model.errors import Conflict, Forbidden, quoted
from berth.model.records import Group, Server
from berth.model.schema.specs import GroupSpec, JoinSpec
from berth.model.schema.views import GroupView, ServerView
from berth.service.context.access import Caller
from berth.service.context.paging import Page, Paging, paginate
from berth.service.context.redactor import Redactor
from berth.service.context.service import Service


def add_group(tx: Transaction, caller: Caller, spec: GroupSpec) -> Group:
    caller.require("member")
    may_declare = caller.acts_as("admin")
    project = caller.visible_project(spec.project) or caller.project
    return edits.create_group(tx, spec, project, caller.user, may_declare=may_declare)


def remove_group(tx: Transaction, caller: Caller, group: Group) -> None:
    """Deleting the mirror of a real Nova's group would undo the scope that an operator gave it."""
    if group.origin == "placement" and not caller.is_operator:
        raise Forbidden(f"Group {quoted(group.name)} is a copy of Nova's. Delete it in Nova.")
    edits.delete_group(tx, group)


def create_group(service: Service, caller: Caller, spec: GroupSpec) -> GroupView:
    """Nova and Mogan allow a name twice. Here it would make both unusable by name and in files."""

    def work(tx: Transaction) -> GroupView:
        group = add_group(tx, caller, spec)
        if sum(other.project == group.project for other in tx.fleet.named(Group, spec.name)) > 1:
            raise Conflict(f"Group {quoted(spec.name)} exists. Choose another name, or delete it.")
        return group_view(tx.fleet, group)

    return service.store.write(work)


def list_groups(
    service: Service, caller: Caller, paging: Paging, project: str | None = None
) -> Page[GroupView]:
    project = caller.visible_project(project)
    with service.store.read() as fleet:
        groups = (g for g in fleet.all(Group).values() if project in (None, g.project))
        return paginate(groups, paging, lambda group: group_view(fleet, group, with_domains=False))


def show_group(service: Service, caller: Caller, reference: str) -> GroupView:
    with service.store.read() as fleet:
        return Redactor(fleet, caller).group(
            group_view(fleet, caller.find(fleet, Group, reference))
        )


def join_group(service: Service, caller: Caller, reference: str, spec: JoinSpec) -> ServerView:
    """The server stays where it is. If it breaks a rule there, the group is in breach."""
    partition = None if spec.partition is None else str(spec.partition)
    return _regroup(service, caller, reference, spec.group, True, partition)


def leave_group(service: Service, caller: Caller, reference: str, group: str) -> ServerView:
    return _regroup(service, caller, reference, group, False)


def _regroup(
    service: Service,
    caller: Caller,
    reference: str,
    group_reference: str,
    joining: bool,
    partition: str | None = None,
) -> ServerView:
    caller.require("member")

    def work(tx: Transaction) -> ServerView:
        fleet = tx.fleet
        server = caller.find(fleet, Server, reference)
        if fleet.is_moving(server):
            raise Conflict(f"Server {quoted(reference)} is being moved. Wait for that to end.")
        with named_in("group"):
            group = find_owned(
                fleet, Group, group_reference, server.project, anywhere=caller.is_operator
            )
        if group.origin == "placement":
            raise Conflict(
                f"Group {quoted(group.name)} is a copy of Nova's, which sets its members."
            )
        old = fleet.memberships.get(server.id)
        held = old.groups if old else ()
        ids = [*held, group.id] if joining else [id_ for id_ in held if id_ != group.id]
        set_groups(tx, server.id, ids, partition or (old.partition if old else None))
        return Redactor(fleet, caller).server(server_view(fleet, server))

    return service.store.write(work)


def delete_group(service: Service, caller: Caller, reference: str) -> None:
    caller.require("member")
    service.store.write(
        lambda tx: remove_group(tx, caller, caller.find(tx.fleet, Group, reference))
    )
