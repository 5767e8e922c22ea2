"""A host's NUMA layout: checking and storing what a file or an agent says, and writing it out."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, at, did_you_mean, quoted
from berth.model.numa import SMALL_PAGE_KB, NumaNode, format_page_size, parse_page_size
from berth.model.records import NumaLayout, Provider
from berth.model.schema.numa import NumaNodeSpec

HYPERTHREADING = "HW_CPU_HYPERTHREADING"


def set_layout(tx: Transaction, host_id: str, specs: Sequence[NumaNodeSpec]) -> None:
    """Replace a host's layout; with no nodes, forget it. Servers keep the pins that they have."""
    nodes = []
    for index, spec in enumerate(specs):
        with at(index):
            nodes.append(_node(spec))
            _check_devices(tx.fleet, host_id, spec.devices)
    _check_once("Node", (node.node for node in nodes))
    _check_once(
        "Thread", (t for node in nodes for run in (*node.dedicated, node.shared) for t in run)
    )
    _check_once("Device", (quoted(name) for node in nodes for name in node.devices))
    old = tx.fleet.all(NumaLayout).get(host_id)
    new = NumaLayout(host_id, tuple(sorted(nodes, key=lambda node: node.node)))
    if nodes and new != old:
        tx.put(new)
    elif old and not nodes:
        tx.delete(old)


def implied_traits(specs: Sequence[NumaNodeSpec]) -> frozenset[str]:
    """Nova's thread policies ask for this trait, and a layout with siblings says that it holds."""
    siblings = any(len(core) > 1 for node in specs for core in node.dedicated)
    return frozenset([HYPERTHREADING] * siblings)


def layout_specs(fleet: Fleet, host_id: str) -> list[NumaNodeSpec]:
    """For a fleet file, which may not name a device whose provider has since been deleted."""
    layout, names = fleet.all(NumaLayout).get(host_id), fleet.names(Provider)
    specs = map(node_spec, layout.nodes if layout else ())
    return [replace(spec, devices=[n for n in spec.devices if n in names]) for spec in specs]


def node_spec(node: NumaNode) -> NumaNodeSpec:
    return NumaNodeSpec(
        node.node,
        node.memory_mb,
        list(map(list, node.dedicated)),
        list(node.shared),
        {format_page_size(size): count for size, count in sorted(node.huge_pages.items())},
        node.socket,
        list(node.devices),
    )


def _node(spec: NumaNodeSpec) -> NumaNode:
    with at("huge_pages"):
        sizes = list(map(_page_size, spec.huge_pages))
        _check_once("The page size", map(format_page_size, sizes))
    node = NumaNode(
        spec.node,
        spec.memory_mb,
        tuple(map(tuple, spec.dedicated)),
        tuple(spec.shared),
        {size: n for size, n in zip(sizes, spec.huge_pages.values(), strict=True) if n},
        spec.socket,
        tuple(spec.devices),
    )
    if (small := node.memory_kb()[SMALL_PAGE_KB]) < 0:
        raise Invalid(
            f"The huge pages come to {spec.memory_mb - small // 1024:,} MB, but they are part of "
            f"memory_mb, which is {spec.memory_mb:,}.",
            field=("huge_pages",),
        )
    return node


def _page_size(text: str) -> int:
    """Linux writes `2048kB` and `1G`, so a file may too."""
    spelled = text.upper().replace(" ", "").replace("IB", "B")
    try:
        size = parse_page_size(spelled + "B" * spelled.endswith(("K", "M", "G")))
    except ValueError as error:
        raise Invalid(str(error), field=(text,)) from None
    if size <= SMALL_PAGE_KB or size.bit_count() != 1:
        raise Invalid("A huge page's size is a power of two, such as 2MB or 1GB.", field=(text,))
    return size


def _check_devices(fleet: Fleet, host_id: str, devices: list[str]) -> None:
    below = fleet.columns.subtree(fleet.columns.rows[host_id])[1:] if devices else ()
    children = {fleet.columns.provider(row).name for row in below}
    for index, name in enumerate(devices):
        if name not in children:
            advice = did_you_mean(name, sorted(children)) or " Add it under `children`."
            message = f"The host has no child provider {quoted(name)}.{advice}"
            raise Invalid(message, field=("devices", index))


def _check_once(noun: str, items: Iterable[object]) -> None:
    for item, times in Counter(items).items():
        if times > 1:
            raise Invalid(f"{noun} {item} is listed twice. Give it once.")
