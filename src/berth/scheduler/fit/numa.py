"""Where NUMA meets the provider tree: devices near a guest's nodes, and how many guests fit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations, count, islice

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.fleet.numa.devices import Near, nodes_near, policies_to_try
from berth.fleet.numa.fit import MOST_NODE_SETS, choose_nodes, node_options, too_many_node_sets
from berth.fleet.numa.nodes import free_nodes
from berth.fleet.numa.room import CellNeed, cell_needs
from berth.fleet.numa.table import NodeTable
from berth.fleet.transaction import Transaction
from berth.model.records import Allocations, Server
from berth.scheduler.fit.distinct import on_distinct
from berth.scheduler.request import Evaluation

ProviderOptions = list[list[int]]  # For each need, the rows of the providers that may serve it.


def near_free_nodes(
    evaluation: Evaluation, host: int, options: ProviderOptions
) -> Iterator[ProviderOptions]:
    """Narrow the options to the providers near each set of nodes that could take the guest.

    There is no such set if the guest does not fit the host's nodes.
    """
    fleet, topology = evaluation.fleet, evaluation.request.demand.numa
    nodes = topology and free_nodes(
        fleet, fleet.columns.provider(host).id, evaluation.request.member
    )
    if not topology or not nodes:
        yield options
        return
    layout, cells = [node.layout for node in nodes], node_options(nodes, topology)
    for policy in policies_to_try(topology.device_policy):
        wants = [
            {
                r: nodes_near(layout, policy, fleet.columns.provider(r).name, need.resources)
                for r in rows
            }
            for need, rows in zip(evaluation.needs, options, strict=True)
        ]
        places = list(dict.fromkeys(near for each in wants for near in each.values() if near))
        for chosen in _subsets(places, len(cells)):
            narrowed = [
                [r for r, near in each.items() if near in (None, *chosen)] for each in wants
            ]
            if all(narrowed) and choose_nodes(cells, chosen):
                yield narrowed


def _subsets(places: Sequence[Near], most: int) -> Iterator[tuple[Near, ...]]:
    subsets = (each for size in range(most + 1) for each in combinations(places, size))
    yield from islice(subsets, MOST_NODE_SETS)
    if next(subsets, None):
        raise too_many_node_sets()


def at_most_on_nodes(evaluation: Evaluation, bound: Ints) -> Ints:
    """Lower a bound on the like servers that each host takes to what its nodes allow."""
    topology = evaluation.request.demand.numa
    if topology is None:
        return bound
    table, needs = NodeTable.of(evaluation.fleet, evaluation.request.member), cell_needs(topology)
    most = bound
    for need, cells in Counter(needs).items():
        most = on_distinct(table.rows, table.times(topology, need), cells, most)
    if len(set(needs)) > 1:
        # Cells of all sizes share the nodes. None takes less than the smallest, unless a larger
        # one can use pages that it cannot.
        smallest = CellNeed(*map(min, zip(*needs, strict=True)))
        alike_in_pages = topology.page_size not in ("large", "any") or _even(needs)
        if smallest in needs and alike_in_pages:
            most = on_distinct(table.rows, table.times(topology, smallest), len(needs), most)
        if threads := sum(need.threads for need in needs):
            most = np.minimum(most, table.by_host(table.room.threads).astype(np.int64) // threads)
    return np.where(table.laid_out, most, bound)


def _even(needs: Sequence[CellNeed]) -> bool:
    """Whether the cells differ by an isolated emulator thread at most."""
    return len({need._replace(threads=0) for need in needs}) == 1


def countable_on_nodes(evaluation: Evaluation) -> Mask:
    """The hosts whose nodes take exactly as many as `at_most_on_nodes` says."""
    columns, topology = evaluation.fleet.columns, evaluation.request.demand.numa
    if topology is None:
        return ~columns.nothing()
    table = NodeTable.of(evaluation.fleet, evaluation.request.member)
    needs, doubtful = cell_needs(topology), columns.nothing()
    if len(set(needs)) > 1:
        # If every node takes a cell, an emulator thread goes wherever one is to spare.
        doubtful = ~((table.node_counts == len(needs)) & _even(needs))
    if topology.thread_policy == "require":
        widest = 1 if topology.emulator == "isolate" else 2
        doubtful |= table.by_host(table.room.threads_per_core > widest) > 0
    if topology.device_policy != "preferred" and not columns.flat:
        for need in evaluation.needs:
            doubtful |= columns.roots_with(need.fits & ~columns.is_host)
    return ~(doubtful & table.laid_out)


def node_state(evaluation: Evaluation, host: int) -> object:
    """Equal for hosts whose nodes, and the devices on those, would take the same guests."""
    fleet, topology = evaluation.fleet, evaluation.request.demand.numa
    if topology is None:
        return None
    tree = [fleet.columns.provider(row).name for row in sorted(fleet.columns.subtree(host))]
    return tuple(
        (
            *sorted(map(len, node.cores)),
            *sorted(node.memory_kb.items()),
            (node.vcpus, node.overcommitted_mb, len(node.layout.shared), node.layout.memory_mb),
            (node.layout.socket, *sorted(map(len, node.layout.dedicated))),
            tuple(name in node.layout.devices for name in tree),
        )
        for node in free_nodes(fleet, fleet.columns.provider(host).id, evaluation.request.member)
    )


@contextmanager
def trial_bookings(evaluation: Evaluation) -> Iterator[Callable[[Allocations], None]]:
    """Give a function that books and pins one server of the request. All are undone on exit."""
    tx, numbers = Transaction(evaluation.fleet), count(-1, -1)

    def book(allocations: Allocations) -> None:
        number, demand = next(numbers), evaluation.request.demand
        tx.put(Server(f"trial{number}", number, "", "", allocations, demand=demand))

    try:
        yield book
    finally:
        tx.rollback()
