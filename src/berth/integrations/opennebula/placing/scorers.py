"""OpenNebula's ways to rank hosts, as scorers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from berth.fleet.index.arrays import Floats, Rows
from berth.integrations.opennebula.cloud import Vm
from berth.integrations.opennebula.placing.ranks import (
    HOST_POLICIES,
    figure_in,
    parse_rank,
)
from berth.integrations.opennebula.placing.snapshot import CPU, MEMORY, Snapshot
from berth.model.errors import Invalid
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring import STRATEGIES, Strategy

StrategyFor = Callable[[Vm], Strategy]

# How much one more hundredth of a CPU, or one more MiB, changes each of oned's figures.
_BOOKING_CHANGES = {
    "CPU_USAGE": (CPU, 1),
    "USED_CPU": (CPU, 1),
    "FREE_CPU": (CPU, -1),
    "MEM_USAGE": (MEMORY, 1024),
    "USED_MEMORY": (MEMORY, 1024),
    "FREE_MEMORY": (MEMORY, -1024),
}


@dataclass(frozen=True)
class HighestRank:
    """The host with the highest rank, which is a whole number. `tie_break` decides among equals."""

    ranks: Callable[[Rows], Floats]
    tie_break: Strategy = STRATEGIES["spread"]
    name: str = "rank"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        # Only the order of the tie-break's costs counts, squeezed in below one step of rank.
        others = self.tie_break.host_costs(evaluation, hosts)
        costs: Floats = np.sort(others).searchsorted(others) / len(hosts) - self.ranks(hosts)
        return costs

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return self.tie_break.provider_costs(evaluation, need, providers)


def in_order(snapshot: Snapshot, hosts: Sequence[int]) -> Strategy:
    """The order in which OpenNebula 6 has ranked a VM's candidates itself, the best last."""

    def ranks(rows: Rows) -> Floats:
        by_row = np.zeros(len(snapshot.hosts) + 1)
        by_row[snapshot.rows_of(hosts)] = np.arange(len(hosts))
        return by_row.take(rows)

    return HighestRank(ranks)


class HostRanks:
    """Chooses each VM's scorer: its own SCHED_RANK, or else `strategy`, or else the default rank.

    What is booked in the snapshot counts at once, even as measured load. Otherwise a whole burst
    would go to the one host that was best when it began.
    """

    def __init__(self, snapshot: Snapshot, strategy: Strategy | None, default: str) -> None:
        self._snapshot, self._strategy, self._default = snapshot, strategy, default
        self._as_read: dict[str, Floats] = {}
        self._free_as_read = {name: self._free(name).copy() for name in (CPU, MEMORY)}
        self._names = {name for h in snapshot.hosts for name in (*h.figures, *h.attributes)}
        self._names.update(["RUNNING_VMS", *_BOOKING_CHANGES])
        self._zeros = np.zeros(len(snapshot.hosts))
        self._by_rank: dict[str, Strategy] = {}

    def __call__(self, vm: Vm) -> Strategy:
        own = vm.rank if has_own_rank(vm) else ""
        if own not in self._by_rank:
            self._by_rank[own] = self._scorer(own) if own else self._strategy or self._by_default()
        return self._by_rank[own]

    def _by_default(self) -> Strategy:
        """`optimize` would only undo the striping of a cluster that it is told to pack."""
        cloud = self._snapshot.cloud
        packed = {id_ for id_, drs in cloud.drs.items() if drs.get("POLICY", "").lower() == "pack"}
        if not packed or self._default != HOST_POLICIES["striping"]:
            return self._scorer(self._default)
        signs = np.array([1 if host.cluster in packed else -1 for host in self._snapshot.hosts])
        return HighestRank(lambda rows: (self._figure("RUNNING_VMS") * signs).take(rows))

    def _scorer(self, text: str) -> Strategy:
        rank, shape = parse_rank(text), len(self._snapshot.hosts)
        return HighestRank(
            lambda rows: np.broadcast_to(rank.of(self._figure), shape).take(rows),
            self._strategy or STRATEGIES["spread"],
        )

    def _figure(self, name: str) -> Floats:
        if name not in self._names:
            return self._zeros
        if name not in self._as_read:
            self._as_read[name] = np.array(
                [
                    figure_in(h.figures if name in h.figures else h.attributes, name)
                    for h in self._snapshot.hosts
                ],
                np.float64,
            )
        if name == "RUNNING_VMS":
            return self._as_read[name] + self._snapshot.arrivals
        if name in _BOOKING_CHANGES:
            resource, factor = _BOOKING_CHANGES[name]
            booked = self._free_as_read[resource] - self._free(resource)
            return self._as_read[name] + booked * factor
        return self._as_read[name]

    def _free(self, resource: str) -> Floats:
        free = self._snapshot.fleet.columns.stock(resource).free
        return free[: len(self._snapshot.hosts)].astype(np.float64)


def has_own_rank(vm: Vm) -> bool:
    try:
        return bool(vm.rank and parse_rank(vm.rank))
    except Invalid:
        return False
