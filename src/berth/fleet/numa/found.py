"""The pins of a server that already runs, as a fleet file gives them and as it is written out."""

from collections.abc import Sequence

from berth.fleet.fleet import Fleet
from berth.fleet.numa.pinning import topology_of
from berth.fleet.numa.room import cell_needs
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid
from berth.model.numa import SMALL_PAGE_KB, PinnedCell
from berth.model.records import Pinning
from berth.model.schema.numa import NumaCellSpec


def record_cells(tx: Transaction, server_id: str, specs: Sequence[NumaCellSpec]) -> None:
    """Take a server's cells as found, even on taken threads. With none, they are unknown."""
    fleet = tx.fleet
    topology = topology_of(fleet, fleet.servers[server_id])
    old = fleet.all(Pinning).get(server_id)
    if topology is None or old is None:
        raise Invalid("Its specs imply no NUMA topology. Give it those, or leave out `numa`.")
    if specs and not len({spec.node for spec in specs}) == len(specs) == len(topology.cells):
        raise Invalid(f"Its specs put it on {len(topology.cells)} node(s). List each once.")
    cells = []
    for index, spec in enumerate(specs):
        cell, need = topology.cells[index], cell_needs(topology)[index]
        if not len(set(spec.cpus)) == len(spec.cpus) >= need.threads:
            message = f"It holds {need.threads} thread(s) on this node. List each once."
            raise Invalid(message, field=(index, "cpus"))
        if spec.memory_mb not in (None, cell.memory_mb):
            message = f"Its specs put {cell.memory_mb:,} MB on this node."
            raise Invalid(message, field=(index, "memory_mb"))
        size = spec.page_size_kb or topology.page_size or SMALL_PAGE_KB
        if isinstance(size, str):
            raise Invalid(
                f"Its pages are `{size}`: give their size.", field=(index, "page_size_kb")
            )
        pins, reserved = zip(cell.dedicated, spec.cpus, strict=False), spec.cpus[need.pinned :]
        cells.append(
            PinnedCell(spec.node, cell.memory_mb, size, tuple(pins), cell.shared, tuple(reserved))
        )
    # Pins that Berth gives it later, when its host gets a layout, will be a guess.
    guessed = not cells and (old.guessed or bool(old.cells))
    if (new := Pinning(server_id, old.host, tuple(cells), guessed)) != old:
        tx.put(new)


def cell_specs(fleet: Fleet, server_id: str) -> list[NumaCellSpec] | None:
    """The inverse of `record_cells`, for a server that has a topology. A guess is left out."""
    pinning = fleet.all(Pinning).get(server_id)
    if pinning is None or topology_of(fleet, fleet.servers[server_id]) is None:
        return None
    if pinning.guessed and pinning.cells:
        return None
    return [
        NumaCellSpec(c.node, [*(t for _, t in c.pins), *c.reserved], c.memory_mb, c.page_size_kb)
        for c in pinning.cells
    ]
