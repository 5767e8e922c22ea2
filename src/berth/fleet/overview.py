"""The whole fleet in one compact view."""

import numpy as np
from numpy.typing import NDArray

from berth.fleet.fleet import Fleet
from berth.fleet.views import host_view
from berth.model.names import DISABLED
from berth.model.records import HOST_SCOPE
from berth.model.schema.overview import Amounts, FleetMap, HostState, SharedPool


def fleet_map(fleet: Fleet) -> FleetMap:
    columns = fleet.columns
    rows = np.flatnonzero(columns.is_host)
    hosts = [columns.provider(row) for row in rows.tolist()]
    states: list[HostState] = [
        "disabled" if DISABLED in host.traits else "down" if fleet.is_down(host.id) else "up"
        for host in hosts
    ]
    resources = {}
    for name, stock in sorted(columns.stocks.items()):
        capacity = stock.tree_capacity.take(rows)
        if capacity.any():
            used = capacity - stock.tree_free.take(rows)
            resources[name] = Amounts(capacity.tolist(), used.tolist())
    in_tree = {row: host.traits for row, host in zip(rows.tolist(), hosts, strict=True)}
    for provider in fleet.providers.values():
        if (
            provider.parent
            and provider.traits
            and (root := columns.root_of(provider.id)) in in_tree
        ):
            in_tree[root] |= provider.traits
    sets: dict[frozenset[str], int] = {}
    traits = [sets.setdefault(found, len(sets)) for found in in_tree.values()]
    keys = [key for key in fleet.labels.keys() if fleet.labels.in_use(key)]  # noqa: SIM118
    return FleetMap(
        names=[host.name for host in hosts],
        states=states,
        labels={key: _label_column(fleet, key).take(rows).tolist() for key in keys},
        resources=resources,
        trait_sets=[sorted(found) for found in sets],
        traits=traits,
        scopes=[scope for scope in fleet.scopes() if scope != HOST_SCOPE and scope in keys],
        down=tuple(n for n, host in enumerate(hosts) if fleet.is_down(host.id)),
        pools=_shared_pools(fleet),
    )


def _shared_pools(fleet: Fleet) -> tuple[SharedPool, ...]:
    """A pool inside a host's tree is left out, since it counts towards that host."""
    pools = map(fleet.columns.provider, sorted(fleet.columns.pools))
    return tuple(
        SharedPool(pool.name, host_view(fleet, pool).resources) for pool in pools if not pool.parent
    )


def _label_column(fleet: Fleet, key: str) -> NDArray[np.object_]:
    """Where a host has several values, the last in order."""
    column = np.full(len(fleet.columns), None, object)
    for value in fleet.labels.values(key):
        for aggregate_id in fleet.labels.aggregates_with(key, value):
            column[fleet.columns.members(aggregate_id)] = value
    return column
