"""A host's NUMA layout, from its hardware and the operator's sets of CPUs."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from berth.agent.settings import AgentSettings
from berth.cpu.description import Cell
from berth.model.numa import format_cpu_set, format_page_size
from berth.model.schema.numa import NumaNodeSpec


def cpu_totals(threads: Collection[int], settings: AgentSettings) -> dict[str, int]:
    """VCPU and PCPU among some threads. Without a dedicated set, PCPU is the operator's."""
    totals = {"VCPU": len(_shared(threads, settings))}
    if settings.dedicated_cpus:
        totals["PCPU"] = len(settings.dedicated_cpus.intersection(threads))
    return totals


def offline_warning(cells: Sequence[Cell], settings: AgentSettings) -> str | None:
    """An offline CPU shows neither its core nor, always, its node."""
    online = (thread for cell in cells for thread in cell.threads)
    if missing := format_cpu_set(
        (settings.dedicated_cpus | settings.shared_cpus).difference(online)
    ):
        return f"CPUs {missing} are in a set but not online, so the NUMA layout is not reported."
    return None


def node_spec(cell: Cell, settings: AgentSettings) -> NumaNodeSpec:
    """Reserved huge pages are left out of the node's memory too: they are not small ones."""
    cores = (sorted(settings.dedicated_cpus.intersection(core)) for core in cell.cores)
    reserved = {
        size: min(count, settings.reserved_pages.get((cell.id, size), 0))
        for size, count in cell.huge_pages.items()
    }
    left = {size: count - reserved[size] for size, count in sorted(cell.huge_pages.items())}
    return NumaNodeSpec(
        cell.id,
        cell.memory_mb - sum(size * count for size, count in reserved.items()) // 1024,
        list(filter(None, cores)),
        _shared(cell.threads, settings),
        {format_page_size(size): count for size, count in left.items() if count},
        cell.socket,
    )


def with_devices(nodes: Sequence[NumaNodeSpec], node_of: Mapping[str, int]) -> list[NumaNodeSpec]:
    """Attach child providers, by name, to their nodes."""
    return [
        replace(node, devices=sorted(name for name in node_of if node_of[name] == node.node))
        for node in nodes
    ]


def _shared(threads: Collection[int], settings: AgentSettings) -> list[int]:
    """As in Nova, every thread is shared unless a set is given."""
    if settings.dedicated_cpus or settings.shared_cpus:
        return sorted(settings.shared_cpus.intersection(threads))
    return sorted(threads)
