"""Measures of how full hosts are, and lower bounds on them."""

from collections.abc import Iterable

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Mask
from berth.model.records import Server


def capacity_of(fleet: Fleet, name: str) -> Ints:
    """By host, over its whole tree."""
    return fleet.columns.stock(name).tree_capacity[: len(fleet.columns)] * fleet.columns.is_host


def free_of(fleet: Fleet, name: str) -> Ints:
    return fleet.columns.stock(name).tree_free[: len(fleet.columns)] * fleet.columns.is_host


def used_of(fleet: Fleet, name: str) -> Ints:
    return capacity_of(fleet, name) - free_of(fleet, name)


def enabled(fleet: Fleet) -> Mask:
    """The hosts that may take new servers."""
    return fleet.columns.in_service()


def running_on(fleet: Fleet, row: int) -> list[Server]:
    """The servers on a host, less those that an evacuation has left only allocations of."""
    return [
        server
        for server in fleet.servers_on(row)
        if server.runs_on is None or row in fleet.host_rows(fleet.held_by(server))
    ]


def in_use(fleet: Fleet) -> Mask:
    found = fleet.columns.nothing()
    for name in fleet.columns.stocks:
        found |= used_of(fleet, name) > 0
    return found


def local_classes(fleet: Fleet, names: Iterable[str]) -> list[str]:
    """Those that no shared pool offers, so that a host's own totals say what it can take."""
    pools = list(fleet.columns.pools)
    return [name for name in sorted(set(names)) if not fleet.columns.offers(name)[pools].any()]


def fewest_hosts(fleet: Fleet, totals: dict[str, int], kept: Mask, usable: Mask) -> int:
    """No fewer hosts can hold these totals, if the `kept` ones are among them."""
    more = 0
    for name, total in totals.items():
        capacity = np.maximum(capacity_of(fleet, name), used_of(fleet, name))
        largest_first = np.cumsum(np.sort(capacity[usable & ~kept])[::-1])
        if (rest := total - int(capacity[kept].sum())) > 0:
            more = max(more, int(np.searchsorted(largest_first, rest)) + 1)
    return int(kept.sum()) + more
