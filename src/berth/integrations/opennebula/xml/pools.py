"""From OpenNebula's XML pools to a `Cloud`."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import (
    Cloud,
    ClusterPlan,
    Datastore,
    Network,
    Role,
    VmGroup,
    amount,
)
from berth.integrations.opennebula.xml.documents import (
    Element,
    Fields,
    child,
    children,
    id_list,
    ids,
    name_of,
)
from berth.integrations.opennebula.xml.hosts import read_host
from berth.integrations.opennebula.xml.vms import read_vm
from berth.model.errors import Invalid, quoted

T = TypeVar("T")

_SYSTEM_DATASTORE = 1
_READY, _APPLYING = 0, 1  # The states of a plan, and of an action, that is not over.


def read_cloud(documents: Iterable[Element], *, complete: bool) -> Cloud:
    """Read pools such as HOST_POOL. One that is absent counts as empty."""
    pools = {name_of(pool): pool for pool in documents}
    faults: list[str] = []

    def objects(tag: str) -> list[Element]:
        return children(pools[f"{tag}_POOL"], tag) if f"{tag}_POOL" in pools else []

    def each(tag: str, read: Callable[[Element], T]) -> list[T]:
        found = []
        for xml in objects(tag):
            try:
                found.append(read(xml))
            except Invalid as error:
                faults.append(f"{tag} {quoted(Fields(xml).text('ID'))} is left out. {error}")
        return found

    templates = dict(each("CLUSTER", _cluster))
    clusters = {id_: Fields(template) for id_, template in templates.items()}
    # Cores are most of a host's XML, and few clouds pin any.
    with_nodes = any(len(child(xml, "TEMPLATE", "TOPOLOGY")) for xml in objects("VM"))
    hosts = each("HOST", lambda xml: read_host(xml, clusters, with_nodes=with_nodes))
    listed_on: dict[int, list[int]] = {}
    for host in hosts:
        for vm in host.vms:
            listed_on.setdefault(vm, []).append(host.id)
    vms = each("VM", lambda xml: read_vm(xml, listed_on))
    groups, stores = each("VM_GROUP", _group), each("DATASTORE", _datastore)
    networks = each("VNET", _network)
    faults += [f"Host {host.id} takes no VMs. {host.fault}" for host in hosts if host.fault]
    faults += [f"Datastore {one.id} takes no new disks. {one.fault}" for one in stores if one.fault]
    # The input of `place` has no clusters, but each host carries its cluster's template.
    drs = dict(each("HOST", _drs_of_host))
    drs |= {id_: dict(Fields(child(xml, "ONE_DRS"))) for id_, xml in templates.items()}
    return Cloud(
        {host.id: host for host in hosts},
        {vm.id: vm for vm in vms},
        tuple(groups),
        {store.id: store for store in stores},
        {network.id: network for network in networks},
        drs,
        complete,
        faults=tuple(faults),
    )


def read_plan(cluster: Element) -> ClusterPlan:
    """Read the plan in the reply of one.cluster.info."""
    plan = child(cluster, "PLAN")
    state = Fields(plan).integer("STATE", -1)
    actions = map(Fields, children(plan, "ACTION") if state in (_READY, _APPLYING) else [])
    targets = {
        action.integer("VM_ID"): action.integer("HOST_ID")
        for action in actions
        if action.text("OPERATION") in ("migrate", "deploy")
        and action.integer("STATE", _READY) in (_READY, _APPLYING)
    }
    return ClusterPlan(state == _APPLYING, targets)


def _cluster(xml: Element) -> tuple[int, Element]:
    return Fields(xml).id(), child(xml, "TEMPLATE")


def _drs_of_host(xml: Element) -> tuple[int, dict[str, str]]:
    cluster = (child(xml, "CLUSTER_ID").text or "").strip()[:9]
    settings = dict(Fields(child(xml, "CLUSTER_TEMPLATE", "ONE_DRS")))
    return int(cluster) if cluster.isdecimal() else -1, settings


def _group(xml: Element) -> VmGroup:
    def between_roles(tag: str) -> tuple[frozenset[str], ...]:
        rules = children(child(xml, "TEMPLATE"), tag)
        return tuple(frozenset(map(str.strip, (rule.text or "").split(","))) for rule in rules)

    fields = Fields(xml)
    group = VmGroup(fields.id(), fields.text("NAME"))
    try:
        return replace(
            group,
            owner=fields.integer("UID", 0),
            owner_name=fields.text("UNAME"),
            roles=tuple(_role(Fields(role)) for role in children(child(xml, "ROLES"), "ROLE")),
            together=between_roles("AFFINED"),
            apart=between_roles("ANTI_AFFINED"),
        )
    except Invalid as error:
        return replace(group, fault=f"VM group {group.id}: {error}")


def _role(fields: Fields) -> Role:
    name, policy = fields.text("NAME"), fields.text("POLICY").upper()
    vms = id_list(fields.text("VMS"))
    try:
        only, never = (id_list(fields.text(key)) for key in ("HOST_AFFINED", "HOST_ANTI_AFFINED"))
    except Invalid as error:
        return Role(name, policy, vms, frozenset(), frozenset(), f"Role {quoted(name)}: {error}")
    return Role(name, policy, vms, only, never)


def _datastore(xml: Element) -> Datastore:
    """One with a fault has no known room. VMs that are on it may still move."""
    fields, template = Fields(xml), Fields(child(xml, "TEMPLATE"))
    store = Datastore(
        fields.id(),
        shared=template.text("SHARED").upper() != "NO",
        figures={**fields, **template},
    )
    try:
        store = replace(store, clusters=ids(xml, "CLUSTERS"))
        free = fields.integer("FREE_MB", 0)
        if (limit := template.integer("LIMIT_MB", -1)) >= 0:
            free = min(free, limit - fields.integer("USED_MB", 0))
        usable = fields.integer("TYPE") == _SYSTEM_DATASTORE and fields.integer("STATE", 0) == 0
    except Invalid as error:
        return replace(store, fault=error.message)
    return replace(store, takes_vms=usable, free=max(0, free))


def _network(xml: Element) -> Network:
    # An IPv6 range can be larger than any number that `integer` accepts.
    fields = Fields(xml)
    sizes = (Fields(addresses).text("SIZE") for addresses in children(child(xml, "AR_POOL"), "AR"))
    leases = sum(int(size[:20]) for size in sizes if size.isdecimal())
    return Network(
        fields.id(),
        ids(xml, "CLUSTERS"),
        amount(leases - fields.integer("USED_LEASES", 0)),
        {**fields, **Fields(child(xml, "TEMPLATE"))},
    )
