"""From OpenNebula's XML pools to a `Cloud`."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar
from xml.etree.ElementTree import Element

from berth.integrations.opennebula.cloud import (
    Cloud,
    Datastore,
    Host,
    Network,
    Pci,
    Role,
    Vm,
    VmGroup,
    amount,
    hundredths,
    mebibytes,
)
from berth.integrations.opennebula.placing import vm_rules as wishes
from berth.integrations.opennebula.xml.documents import (
    attributes,
    child,
    id_list,
    ids,
    integer,
    number,
    text,
    words,
)
from berth.model.errors import Invalid, quoted

T = TypeVar("T")

_USABLE_HOST_STATES = (1, 2)
_ACTIVE, _SUSPENDED, _POWEROFF = 3, 5, 8
_RUNNING = 3
_STOP_AND_UNDEPLOY_ACTIONS = (5, 6, 9)
_SYSTEM_DATASTORE = 1
_RANKS = ("SCHED_RANK", "RANK", "SCHED_DS_RANK")


def read_cloud(pools: Element, *, complete: bool) -> Cloud:
    """Read the pools that are children of `pools`. One that is absent counts as empty."""
    templates = dict(_each(pools, "CLUSTER", _cluster))
    clusters = {id_: attributes(template) for id_, template in templates.items()}
    hosts = {host.id: host for host in _each(pools, "HOST", lambda xml: _host(xml, clusters))}
    homes: dict[int, list[int]] = {}
    for host in hosts.values():
        for vm in host.vms:
            homes.setdefault(vm, []).append(host.id)
    return Cloud(
        hosts,
        {vm.id: vm for vm in _each(pools, "VM", lambda xml: _vm(xml, homes))},
        tuple(_each(pools, "VM_GROUP", _group)),
        {store.id: store for store in _each(pools, "DATASTORE", _datastore)},
        {network.id: network for network in _each(pools, "VNET", _network)},
        {id_: attributes(child(template, "ONE_DRS")) for id_, template in templates.items()},
        complete,
    )


def _each(pools: Element, tag: str, read: Callable[[Element], T]) -> Iterator[T]:
    for element in child(pools, f"{tag}_POOL").findall(tag):
        try:
            yield read(element)
        except Invalid as error:
            raise Invalid(f"In {tag} {quoted(text(element, 'ID'))}: {error}") from None


def _cluster(xml: Element) -> tuple[int, Element]:
    return integer(xml, "ID"), child(xml, "TEMPLATE")


def _host(xml: Element, clusters: dict[int, dict[str, str]]) -> Host:
    share, cluster = child(xml, "HOST_SHARE"), integer(xml, "CLUSTER_ID", 0)
    disks = child(share, "DATASTORES")
    nodes = child(share, "NUMA_NODES").findall("NODE")
    labels = {
        "CLUSTER": text(xml, "CLUSTER") or str(cluster),
        **clusters.get(cluster, {}),
        **attributes(child(xml, "CLUSTER_TEMPLATE")),
        **attributes(child(xml, "TEMPLATE")),
    }
    huge_pages: Counter[int] = Counter()
    for pages in (pages for node in nodes for pages in node.findall("HUGEPAGE")):
        size, free = integer(pages, "SIZE"), integer(pages, "PAGES") - integer(pages, "USAGE", 0)
        huge_pages[size] += size * free // 1024
    devices = child(share, "PCI_DEVICES").findall("PCI")
    return Host(
        id=integer(xml, "ID"),
        name=text(xml, "NAME"),
        enabled=integer(xml, "STATE") in _USABLE_HOST_STATES,
        cluster=cluster,
        cpu=amount(integer(share, "MAX_CPU")),
        memory=amount(integer(share, "MAX_MEM") // 1024),
        cpu_used=amount(integer(share, "CPU_USAGE", 0)),
        memory_used=mebibytes(integer(share, "MEM_USAGE", 0)),
        vms=ids(xml, "VMS"),
        attributes=labels,
        cpu_features=frozenset(words(labels.get("KVM_CPU_FEATURES", ""))),
        cpu_models=frozenset(words(labels.get("KVM_CPU_MODELS", ""))),
        free_disk=integer(disks, "FREE_DISK", 0),
        free_by_datastore={
            integer(store, "ID"): integer(store, "FREE_MB", 0) for store in disks.findall("DS")
        },
        free_pci=tuple(_pci(device) for device in devices if integer(device, "VMID", -1) < 0),
        free_threads=_free_threads(nodes),
        free_huge_pages=dict(huge_pages),
    )


def _free_threads(nodes: list[Element]) -> int:
    """Cores are most of a host's XML and few differ, so each distinct figure is read once."""
    cores = [core for node in nodes for core in node.findall("CORE")]
    figures = [core.findtext("FREE") for core in cores]
    examples = dict(zip(figures, cores, strict=True))
    return sum(integer(examples[free], "FREE", 0) * n for free, n in Counter(figures).items())


def _vm(xml: Element, homes: dict[int, list[int]]) -> Vm:
    vm_id, state = integer(xml, "ID"), integer(xml, "STATE")
    template, own = child(xml, "TEMPLATE"), attributes(child(xml, "USER_TEMPLATE"))
    records = child(xml, "HISTORY_RECORDS").findall("HISTORY")
    history = max(records, key=lambda entry: integer(entry, "SEQ", 0), default=Element("HISTORY"))

    # History is stale for a VM that was stopped, and a migrating one is listed on two hosts.
    listed, latest = homes.get(vm_id, []), integer(history, "HID", -1)
    host = listed[0] if listed else None
    if latest >= 0 and state in (_ACTIVE, _SUSPENDED, _POWEROFF) and len(listed) != 1:
        host = latest

    model, topology = child(template, "CPU_MODEL"), child(template, "TOPOLOGY")
    unmodelled = [name for name in _RANKS if name in own]
    threads = huge_page_size = cpu = memory = system_disk = 0
    image_disks: dict[int, int] = {}
    fault = ""
    # Owners write these fields, so one that cannot be read must not stop everyone's scheduling.
    try:
        cpu = hundredths(number(template, "CPU", 0))
        memory = amount(integer(template, "MEMORY", 0))
        system_disk, image_disks = _disks(template)
        huge_page_size = integer(topology, "HUGEPAGE_SIZE", 0) * 1024
        if text(topology, "PIN_POLICY").upper() not in ("", "NONE"):
            threads = max(1, integer(template, "VCPU", 1))
    except Invalid as error:
        fault = error.message
    if threads or huge_page_size or text(topology, "NODE_AFFINITY"):
        unmodelled.append("TOPOLOGY")
    if any(text(device, "PROFILE") for device in template.findall("PCI")):
        unmodelled.append("PCI/PROFILE")
    if any(text(nic, "SCHED_RANK") for nic in template.findall("NIC")):
        unmodelled.append("NIC/SCHED_RANK")

    return Vm(
        id=vm_id,
        owner=integer(xml, "UID", 0),
        cpu=cpu,
        memory=memory,
        host=host,
        attributes=wishes.addressed_to_berth(own),
        priority=wishes.priority(own),
        running=state == _ACTIVE and integer(xml, "LCM_STATE", _RUNNING) == _RUNNING,
        rescheduled=integer(xml, "RESCHED", 0) == 1,
        resuming=host is None and integer(history, "ACTION", 0) in _STOP_AND_UNDEPLOY_ACTIONS,
        pinned=own.get("ONEDRS_BLOCKED", "").upper() == "YES",
        datastore=integer(history, "DS_ID") if text(history, "DS_ID") else None,
        system_disk=system_disk,
        image_disks=image_disks,
        pci=tuple(map(_pci, template.findall("PCI"))),
        cpu_model=text(model, "MODEL"),
        cpu_features=frozenset(words(text(model, "FEATURES"))),
        pinned_threads=threads,
        huge_page_size=huge_page_size,
        unmodelled=tuple(unmodelled),
        fault=fault,
    )


def _disks(template: Element) -> tuple[int, dict[int, int]]:
    """The space that a VM takes on its system datastore, and on each image datastore."""
    system = 0
    images: dict[int, int] = {}
    for disk in template.findall("DISK"):
        size = amount(integer(disk, "SIZE", 0) + integer(disk, "DISK_SNAPSHOT_TOTAL_SIZE", 0))
        cloned = text(disk, "CLONE").upper() == "YES"
        target = text(disk, "CLONE_TARGET" if cloned else "LN_TARGET").upper()
        if text(disk, "TYPE").upper() in ("FS", "SWAP") or target not in ("SELF", "NONE"):
            system += size
        elif target == "SELF":
            store = integer(disk, "DATASTORE_ID")
            images[store] = images.get(store, 0) + size
    return system, images


def _pci(xml: Element) -> Pci:
    def code(tag: str) -> str:
        written = text(xml, tag)
        with suppress(ValueError):
            return f"{int(written, 16):04x}"
        return written

    return code("VENDOR"), code("DEVICE"), code("CLASS"), text(xml, "SHORT_ADDRESS").lower()


def _group(xml: Element) -> VmGroup:
    def between_roles(tag: str) -> tuple[frozenset[str], ...]:
        rules = child(xml, "TEMPLATE").findall(tag)
        return tuple(frozenset(map(str.strip, (rule.text or "").split(","))) for rule in rules)

    return VmGroup(
        integer(xml, "ID"),
        text(xml, "NAME"),
        tuple(map(_role, child(xml, "ROLES").findall("ROLE"))),
        between_roles("AFFINED"),
        between_roles("ANTI_AFFINED"),
    )


def _role(xml: Element) -> Role:
    name, policy, vms = text(xml, "NAME"), text(xml, "POLICY").upper(), id_list(text(xml, "VMS"))
    try:
        only, never = id_list(text(xml, "HOST_AFFINED")), id_list(text(xml, "HOST_ANTI_AFFINED"))
    except Invalid as error:  # As with a template, this stops only the role's own VMs.
        return Role(name, policy, vms, frozenset(), frozenset(), f"Role {quoted(name)}: {error}")
    return Role(name, policy, vms, only, never)


def _datastore(xml: Element) -> Datastore:
    template, free = child(xml, "TEMPLATE"), integer(xml, "FREE_MB", 0)
    if (limit := integer(template, "LIMIT_MB", -1)) >= 0:
        free = min(free, limit - integer(xml, "USED_MB", 0))
    return Datastore(
        id=integer(xml, "ID"),
        takes_vms=integer(xml, "TYPE") == _SYSTEM_DATASTORE and integer(xml, "STATE", 0) == 0,
        shared=text(template, "SHARED").upper() != "NO",
        clusters=ids(xml, "CLUSTERS"),
        free=max(0, free),
    )


def _network(xml: Element) -> Network:
    # An IPv6 range can be larger than any number that `integer` accepts.
    sizes = (text(addresses, "SIZE") for addresses in child(xml, "AR_POOL").findall("AR"))
    leases = sum(int(size[:20]) for size in sizes if size.isdecimal())
    return Network(
        integer(xml, "ID"), ids(xml, "CLUSTERS"), amount(leases - integer(xml, "USED_LEASES", 0))
    )
