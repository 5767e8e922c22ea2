"""The cost of a host for a guest with a NUMA topology: what it would leave of the nodes."""

import numpy as np

from berth.fleet.index.arrays import Floats, Rows
from berth.fleet.numa.fit import leftover
from berth.fleet.numa.room import cell_needs
from berth.fleet.numa.table import NodeTable
from berth.scheduler.request import Evaluation


def node_costs(evaluation: Evaluation, hosts: Rows) -> Floats | None:
    """Lowest where the guest fills nodes best, which keeps others whole for the large shapes.

    None if the guest has no topology, or one of the hosts no layout.
    """
    topology = evaluation.request.demand.numa
    if topology is None:
        return None
    table = NodeTable.of(evaluation.fleet, evaluation.request.member)
    if not table.laid_out.take(hosts).all():
        return None
    need = max(cell_needs(topology), key=lambda need: (need.threads, need))
    times = table.times(topology, need)
    left, fits = leftover(table.room, topology, need, times), times > 0
    if len(topology.cells) > 1:
        return table.by_host(left * fits).take(hosts) / table.by_host(fits).take(hosts)
    best = np.full(len(table.laid_out), np.inf)
    np.minimum.at(best, table.rows.compress(fits), left.compress(fits))
    return best.take(hosts)
