"""What users read of NUMA: a server's cells, and what is left of a host's nodes."""

from berth.fleet.fleet import Fleet
from berth.fleet.numa.layouts import node_spec
from berth.fleet.numa.nodes import free_nodes
from berth.model.numa import SMALL_PAGE_KB, format_page_size
from berth.model.records import Pinning
from berth.model.schema.numa import NumaCellView, NumaNodeView


def cell_views(fleet: Fleet, server_id: str) -> tuple[NumaCellView, ...]:
    if (pinning := fleet.all(Pinning).get(server_id)) is None:
        return ()
    return tuple(
        NumaCellView(c.node, c.threads, c.memory_mb, c.page_size_kb, pinning.guessed)
        for c in pinning.cells
    )


def node_views(fleet: Fleet, host_id: str) -> tuple[NumaNodeView, ...]:
    return tuple(
        NumaNodeView(
            node_spec(node.layout),
            node.threads,
            node.memory_kb[SMALL_PAGE_KB] // 1024,
            {format_page_size(s): node.memory_kb[s] // s for s in sorted(node.layout.huge_pages)},
        )
        for node in free_nodes(fleet, host_id)
    )
