"""A server's pins as elements of a libvirt domain, for those who start guests themselves."""

from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from berth.fleet.fleet import Fleet
from berth.fleet.numa.pinning import topology_of
from berth.model.errors import Conflict, quoted
from berth.model.numa import SMALL_PAGE_KB, NumaNode, PinnedCell, Topology, format_cpu_set
from berth.model.records import NumaLayout, Pinning, Server

_Cells = tuple[PinnedCell, ...]


def tuning_xml(fleet: Fleet, server: Server) -> str:
    """`cputune`, `numatune` and `memoryBacking`, and the `cpu` whose cells those refer to."""
    name, topology = quoted(server.name or server.id), topology_of(fleet, server)
    pinning = fleet.all(Pinning).get(server.id)
    if topology is None or pinning is None:
        raise Conflict(f"Server {name} has no NUMA topology. Book it with specs that imply one.")
    layout = fleet.all(NumaLayout).get(pinning.host)
    nodes = {node.node: node for node in layout.nodes} if layout else {}
    cells = pinning.cells
    if pinning.guessed or not cells or any(cell.node not in nodes for cell in cells):
        raise Conflict(
            f"Where server {name} lies on its host is not known. Give the host its NUMA layout, "
            "or the server its `numa` in a fleet file."
        )
    elements = (
        _cputune(topology, cells, nodes),
        _numatune(cells),
        _memory_backing(topology, cells),
        _cpu(cells),
    )
    for element in elements:
        indent(element)
    return "".join(f"{tostring(element, 'unicode')}\n" for element in elements if len(element))


def _cputune(topology: Topology, cells: _Cells, nodes: Mapping[int, NumaNode]) -> Element:
    threads: dict[int, Iterable[int]] = {}
    for cell in cells:
        threads |= {vcpu: [thread] for vcpu, thread in cell.pins}
        threads |= dict.fromkeys(cell.shared, nodes[cell.node].shared)
    tune = Element("cputune")
    for vcpu in sorted(threads):
        if cpuset := format_cpu_set(threads[vcpu]):
            SubElement(tune, "vcpupin", vcpu=str(vcpu), cpuset=cpuset)
    # As in Nova: its own thread, or the host's shared ones, or those of the ordinary vCPUs.
    own = {
        "isolate": cells[0].reserved,
        "share": [thread for node in nodes.values() for thread in node.shared],
    }.get(topology.emulator or "")
    beside = (t for vcpu in threads if vcpu not in topology.realtime for t in threads[vcpu])
    if cpuset := format_cpu_set(own or beside):
        SubElement(tune, "emulatorpin", cpuset=cpuset)
    if vcpus := format_cpu_set(topology.realtime):
        SubElement(tune, "vcpusched", vcpus=vcpus, scheduler="fifo", priority="1")
    return tune


def _numatune(cells: _Cells) -> Element:
    tune = Element("numatune")
    SubElement(tune, "memory", mode="strict", nodeset=format_cpu_set(c.node for c in cells))
    for index, cell in enumerate(cells):
        SubElement(tune, "memnode", cellid=str(index), mode="strict", nodeset=str(cell.node))
    return tune


def _memory_backing(topology: Topology, cells: _Cells) -> Element:
    backing, pages = Element("memoryBacking"), Element("hugepages")
    for index, cell in enumerate(cells):
        if cell.page_size_kb != SMALL_PAGE_KB:
            SubElement(pages, "page", size=str(cell.page_size_kb), unit="KiB", nodeset=str(index))
    if len(pages):
        backing.append(pages)
    if topology.realtime:
        backing.extend([Element("nosharepages"), Element("locked")])
    return backing


def _cpu(cells: _Cells) -> Element:
    cpu = Element("cpu")
    numa = SubElement(cpu, "numa")
    for index, cell in enumerate(cells):
        element = SubElement(numa, "cell", id=str(index), memory=str(cell.memory_mb), unit="MiB")
        if vcpus := format_cpu_set([*(vcpu for vcpu, _ in cell.pins), *cell.shared]):
            element.set("cpus", vcpus)
    return cpu
