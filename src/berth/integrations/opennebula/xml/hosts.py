"""From a HOST element to a `Host`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from berth.cpu.flags import flag_set
from berth.cpu.models import built_in_models
from berth.integrations.opennebula.cloud import Core, Host, HostNode, Pci, amount, mebibytes
from berth.integrations.opennebula.xml.documents import (
    Element,
    Fields,
    child,
    children,
    ids,
    words,
)
from berth.model.errors import Invalid
from berth.model.limits import MAX_AMOUNT
from berth.model.numa import MAX_THREADS

_USABLE_STATES = (1, 2)
_ERROR_STATES = (3, 5)


def read_host(xml: Element, clusters: Mapping[int, Mapping[str, str]], *, with_nodes: bool) -> Host:
    """One with a fault takes no VM, but keeps its attributes, which its VMs' groups depend on."""
    fields = Fields(xml)
    host = Host(fields.id(), fields.text("NAME"))
    own = {**Fields(child(xml, "CLUSTER_TEMPLATE")), **Fields(child(xml, "TEMPLATE"))}
    try:
        host = replace(host, attributes=own, vms=ids(xml, "VMS"))
        cluster = fields.integer("CLUSTER_ID", 0)
        name = fields.text("CLUSTER") or str(cluster)
        attributes = {"CLUSTER": name, **clusters.get(cluster, {}), **own}
        host = replace(
            host,
            cluster=cluster,
            attributes=attributes,
            cpu_features=_cpu_features(
                attributes.get("KVM_CPU_FEATURES", ""), attributes.get("KVM_CPU_MODEL", "")
            ),
            cpu_models=frozenset(words(attributes.get("KVM_CPU_MODELS", ""))),
        )
        return _with_capacity(host, xml, fields, with_nodes=with_nodes)
    except Invalid as error:
        return replace(host, fault=error.message)


def read_pci(xml: Element) -> Pci:
    fields = Fields(xml)

    def code(name: str) -> str:
        with suppress(ValueError):
            return f"{int(fields.text(name), 16):04x}"
        return fields.text(name)

    return code("VENDOR"), code("DEVICE"), code("CLASS"), fields.text("SHORT_ADDRESS").lower()


def _with_capacity(host: Host, xml: Element, fields: Fields, *, with_nodes: bool) -> Host:
    share_xml, state = child(xml, "HOST_SHARE"), fields.integer("STATE")
    disks_xml = child(share_xml, "DATASTORES")
    share, disks = Fields(share_xml), Fields(disks_xml)
    stores = list(map(Fields, children(disks_xml, "DS")))
    devices = children(child(share_xml, "PCI_DEVICES"), "PCI")
    nodes = children(child(share_xml, "NUMA_NODES"), "NODE") if with_nodes else []
    readings = [Fields(child(xml, "MONITORING", part)) for part in ("SYSTEM", "CAPACITY")]
    return replace(
        host,
        enabled=state in _USABLE_STATES,
        down=state in _ERROR_STATES,
        cpu=amount(share.integer("MAX_CPU")),
        memory=amount(share.integer("MAX_MEM") // 1024),
        total_cpu=amount(share.integer("TOTAL_CPU", 0)),
        total_memory=amount(share.integer("TOTAL_MEM", 0) // 1024),
        cpu_used=amount(share.integer("CPU_USAGE", 0)),
        memory_used=mebibytes(share.integer("MEM_USAGE", 0)),
        figures={**fields, **readings[0], **readings[1], **disks, **share},
        free_disk=disks.integer("FREE_DISK", 0),
        free_by_datastore={store.id(): store.integer("FREE_MB", 0) for store in stores},
        free_pci=tuple(read_pci(pci) for pci in devices if Fields(pci).integer("VMID", -1) < 0),
        nodes=tuple(map(_node, nodes)),
    )


@lru_cache(maxsize=1024)
def _cpu_features(listed: str, model: str) -> frozenset[str]:
    """OpenNebula 6.8 lists only the flags that the host has beyond those of its model."""
    known = built_in_models().get(model) if model else None
    return flag_set(listed).union(known.features if known else ())


def _node(xml: Element) -> HostNode:
    memory, pages = Fields(child(xml, "MEMORY")), map(Fields, children(xml, "HUGEPAGE"))
    free = {p.integer("SIZE"): amount(p.integer("PAGES") - p.integer("USAGE", 0)) for p in pages}
    return HostNode(
        Fields(xml).integer("NODE_ID", 0),
        tuple(_core(Fields(core)) for core in children(xml, "CORE")),
        amount((memory.integer("TOTAL", 0) - memory.integer("USAGE", 0)) // 1024),
        tuple((size, count) for size, count in free.items() if 0 < size <= MAX_AMOUNT),
    )


def _core(fields: Fields) -> Core:
    """CPUS has THREAD:VM for each thread, where the VM is -1 if it is free and -2 if reserved."""
    holders = [entry.partition(":")[2] for entry in words(fields.text("CPUS"))]
    free = min(amount(fields.integer("FREE", 0)), MAX_THREADS)
    return Core(free, idle=free > 0 and all(holder.startswith("-") for holder in holders))
