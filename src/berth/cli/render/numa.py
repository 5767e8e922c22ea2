"""Tables of a server's NUMA cells and of a host's nodes."""

from collections.abc import Sequence

from berth.cli.render import output
from berth.model.numa import format_cpu_set, format_page_size
from berth.model.schema.numa import LibvirtTuning, NumaCellView, NumaNodeView


def show_cells(cells: Sequence[NumaCellView]) -> None:
    rows = [
        (str(c.node), format_cpu_set(c.cpus), c.memory_mb, format_page_size(c.page_size_kb))
        for c in cells
    ]
    if rows:
        output.say()
        output.table(["NUMA node", "Threads", "Memory (MB)", "Page size"], rows)
    if any(cell.guessed for cell in cells):
        output.say("These are a guess. Give the server's real `numa` in a fleet file.")


def show_nodes(nodes: Sequence[NumaNodeView]) -> None:
    rows = [
        (
            str(node.layout.node),
            format_cpu_set(thread for core in node.layout.dedicated for thread in core),
            format_cpu_set(node.free_cpus),
            format_cpu_set(node.layout.shared),
            node.free_small_pages_mb,
            ", ".join(f"{count:,} x {size}" for size, count in node.free_huge_pages.items()),
            node.layout.devices,
        )
        for node in nodes
    ]
    optional = ("Free huge pages", "Devices")
    if rows:
        output.say()
        headings = ["NUMA node", "Dedicated", "Free", "Shared", "Free small pages (MB)", *optional]
        output.table(headings, rows, optional=optional)


def show_tuning(tuning: LibvirtTuning, json: bool) -> None:
    if json:
        output.print_json(tuning)
        return
    for line in tuning.xml.splitlines():
        output.say(line)
