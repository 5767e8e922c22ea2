"""From a VM element to a `Vm`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from berth.cpu.flags import flag_set
from berth.integrations.opennebula.cloud import (
    GuestNode,
    GuestTopology,
    Pci,
    Vm,
    amount,
    hundredths,
    mebibytes,
)
from berth.integrations.opennebula.placing import vm_rules
from berth.integrations.opennebula.xml.documents import (
    Element,
    Fields,
    child,
    children,
)
from berth.integrations.opennebula.xml.hosts import read_pci
from berth.integrations.opennebula.xml.monitoring import vm_usage
from berth.model.errors import Invalid
from berth.model.numa import MAX_NODES, MAX_THREADS
from berth.model.records import Power

_PENDING, _ACTIVE, _SUSPENDED, _POWEROFF = 1, 3, 5, 8
_RUNNING = 3
_LONGEST_ERROR = 200
_POWER: dict[int, Power] = {_SUSPENDED: "paused", _POWEROFF: "stopped"}
_STOP_AND_UNDEPLOY_ACTIONS = (5, 6, 9)


def read_vm(xml: Element, listed_on: Mapping[int, Sequence[int]]) -> Vm:
    """`listed_on` has, by VM, the hosts that list it.

    One with a fault is never placed, but keeps its host and its groups, which others depend on.
    """
    fields, own = Fields(xml), Fields(child(xml, "USER_TEMPLATE"))
    id_ = fields.id()
    listed = listed_on.get(id_, ())
    vm = Vm(
        id_,
        host=listed[0] if listed else None,
        other_hosts=frozenset(listed[1:]),
        attributes=vm_rules.addressed_to_berth(own),
        name=fields.text("NAME"),
        owner_name=fields.text("UNAME"),
        has_requirements="SCHED_REQUIREMENTS" in own,
        priority=vm_rules.priority(own),
        pending=not listed,
        rescheduled=fields.text("RESCHED") == "1",
        blocked=own.text("ONEDRS_BLOCKED").upper() == "YES",
        last_error=own.text("ERROR")[:_LONGEST_ERROR],
        rank=own.text("SCHED_RANK") or own.text("RANK"),
        datastore_rank=own.text("SCHED_DS_RANK"),
        usage=vm_usage(child(xml, "MONITORING")),
    )
    try:
        vm = replace(vm, owner=fields.integer("UID", 0))
        vm = _with_state(vm, fields, child(xml, "HISTORY_RECORDS"), listed)
        return _with_needs(vm, child(xml, "TEMPLATE"))
    except Invalid as error:
        return replace(vm, fault=error.message)


def _with_state(vm: Vm, fields: Fields, records: Element, listed: Sequence[int]) -> Vm:
    entries = map(Fields, children(records, "HISTORY"))
    history = max(entries, key=lambda entry: entry.integer("SEQ", 0), default=Fields(records))
    # History is stale for a VM that was stopped, and a migrating one is listed on two hosts.
    state, host, latest = fields.integer("STATE"), vm.host, history.integer("HID", -1)
    if latest >= 0 and state in (_ACTIVE, _SUSPENDED, _POWEROFF) and len(listed) != 1:
        host = latest
    return replace(
        vm,
        host=host,
        other_hosts=frozenset(other for other in listed if other != host),
        pending=state == _PENDING,
        running=state == _ACTIVE and fields.integer("LCM_STATE", _RUNNING) == _RUNNING,
        power=_POWER.get(state, "running"),
        resuming=host is None and history.integer("ACTION", 0) in _STOP_AND_UNDEPLOY_ACTIONS,
        datastore=history.integer("DS_ID") if "DS_ID" in history else None,
    )


def _with_needs(vm: Vm, xml: Element) -> Vm:
    template, model = Fields(xml), Fields(child(xml, "CPU_MODEL"))
    memory = amount(template.integer("MEMORY", 0))
    vcpus = max(1, amount(template.integer("VCPU", 1)))
    system_disk, image_disks = _disks(xml)
    devices, nics = children(xml, "PCI"), map(Fields, children(xml, "NIC"))
    group = Fields(child(xml, "VMGROUP")).integer("VMGROUP_ID", -1)
    return replace(
        vm,
        cpu=hundredths(template.number("CPU", 0)),
        memory=memory,
        vcpus=vcpus,
        vm_group=None if group < 0 else group,
        system_disk=system_disk,
        image_disks=image_disks,
        pci=tuple(map(_device, devices)),
        has_vgpu_profile=any("PROFILE" in Fields(device) for device in devices),
        cpu_model=model.text("MODEL"),
        cpu_features=flag_set(model["FEATURES"]) if "FEATURES" in model else frozenset(),
        topology=_topology(xml, GuestNode(vcpus, memory)),
        nic_ranks={nic.integer("NIC_ID"): nic["SCHED_RANK"] for nic in nics if "SCHED_RANK" in nic},
    )


def _disks(template: Element) -> tuple[int, dict[int, int]]:
    """The space that a VM takes on its system datastore, and on each image datastore."""
    system = 0
    images: dict[int, int] = {}
    for disk in map(Fields, children(template, "DISK")):
        size = amount(disk.integer("SIZE", 0) + disk.integer("DISK_SNAPSHOT_TOTAL_SIZE", 0))
        cloned = disk.text("CLONE").upper() == "YES"
        target = disk.text("CLONE_TARGET" if cloned else "LN_TARGET").upper()
        if disk.text("TYPE").upper() in ("FS", "SWAP") or target not in ("SELF", "NONE"):
            system += size
        elif target == "SELF":
            store = disk.integer("DATASTORE_ID")
            images[store] = images.get(store, 0) + size
    return system, images


def _device(xml: Element) -> Pci:
    """A VM keeps the address of its last card, which oned ignores if any code is given."""
    vendor, device, kind, address = read_pci(xml)
    return vendor, device, kind, "" if vendor or device or kind else address


def _topology(xml: Element, whole: GuestNode) -> GuestTopology | None:
    """None for a VM that oned ties to no NUMA node."""
    topology = Fields(child(xml, "TOPOLOGY"))
    if not topology:
        return None
    policy = topology.text("PIN_POLICY").upper()
    policy = policy if policy in ("CORE", "THREAD", "SHARED") else ""
    page_size = amount(topology.integer("HUGEPAGE_SIZE", 0) * 1024)
    affinity = topology.integer("NODE_AFFINITY", -1)
    if not (policy or page_size or affinity >= 0):
        return None
    nodes = tuple(
        GuestNode(amount(node.integer("TOTAL_CPUS")), mebibytes(node.integer("MEMORY")))
        for node in map(Fields, children(xml, "NUMA_NODE"))
    ) or (whole,)
    if len(nodes) > MAX_NODES or sum(node.vcpus for node in nodes) > MAX_THREADS:
        raise Invalid(f"It has over {MAX_NODES} NUMA nodes or over {MAX_THREADS:,} virtual CPUs.")
    threads = amount(topology.integer("THREADS", 0))
    return GuestTopology(nodes, policy, threads, page_size, None if affinity < 0 else affinity)
