"""Trying a server on some hosts, in each way that it fits, to see what room is lost."""

from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.slot_cache import SlotCache
from berth.scheduler.scoring.balanced.slots import Free, Singles

# Against the worth of a lost slot, which is 1.
_ROOMY_HOST = 0.07  # More for each mean host's worth of slots that it is taken from.
_LAST_SLOT = 4.0
_MIX = 1.0
_LEFT_OVER = 0.06  # For each mean host's worth that is free.

_MOST_WAYS = 8
_PLENTY = 1e30


class Trial(NamedTuple):
    """The cheapest way to use each host: its cost, and the slots lost by band and host."""

    costs: Floats
    lost: Singles
    providers: Rows  # For the parts: by provider and host, padded with -1.


class _Ways(NamedTuple):
    """Way `i` is on the host at index `host[i]`, and puts a part wherever `takes[:, i]` is set."""

    host: Rows
    providers: Rows
    real: Mask
    takes: Mask


def try_hosts(cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None) -> Trial:
    """`fits` tells which providers can serve the shape's part, if it has one."""
    counter, shape = cache.counter, outlook.shape
    ways = _ways(cache, outlook, hosts, fits)
    rows, part = hosts.take(ways.host), dict(shape.part)
    whole, each = counter.whole_free(rows), counter.each_free(ways.providers, ways.real)
    for name, free in whole.items():
        np.maximum(free - outlook.asked.get(name, 0), 0, out=free)
    for name, free in each.items():
        free -= ways.takes * np.float32(part.get(name, 0))
        if spilt := outlook.asked.get(name, 0) - part.get(name, 0) * shape.times:
            # The rest of the demand could come from any provider. Suppose the tightest that fits.
            tightest = np.where(free >= spilt, free, np.inf).argmin(axis=0), np.arange(len(rows))
            free[tightest] = np.maximum(free[tightest] - spilt, 0)
    before = cache.slots.take(rows, axis=1).astype(np.float32)
    # A host with no slots to begin with may lack the shape's traits, which `count` ignores.
    after = np.minimum(counter.count(Free(whole, each), len(rows)), before)
    lost = before - after
    roomy = (_ROOMY_HOST * outlook.per_host * outlook.sizes).astype(np.float32)[:, None]
    worth = outlook.slot_worth.astype(np.float32)[:, None]
    by_band = lost * worth * (1 + roomy * (before + after))
    if outlook.last_slot_worth.any():
        last = (_LAST_SLOT * outlook.last_slot_worth).astype(np.float32)[:, None]
        by_band += last * ((after == 0) & (before > 0))
    costs = add_up(by_band)
    best = np.arange(len(hosts))
    if len(rows) > len(hosts):
        # Ways are in order of host, and for each host fullest providers first.
        starts = np.searchsorted(ways.host, best)
        cheapest = np.flatnonzero(costs == np.minimum.reduceat(costs, starts).take(ways.host))
        best = cheapest.take(np.searchsorted(cheapest, starts))
    costs = costs.take(best) + _MIX * _mix_lost(cache, outlook, hosts)
    costs += _LEFT_OVER * outlook.per_host * left_over(cache, outlook, hosts)
    providers = np.where(ways.takes, ways.providers, -1).take(best, axis=1)
    return Trial(costs, lost.take(best, axis=1), providers)


def add_up(rows: Singles | Floats) -> Floats:
    """The sum of some rows, added in a set order, which `sum` does not promise."""
    total = np.zeros(rows.shape[1])
    for row in rows.astype(np.float64, copy=False):
        total += row
    return total


def left_over(cache: SlotCache, outlook: Outlook, hosts: Rows) -> Floats:
    """How much each host has free, in typical servers."""
    free = np.zeros(len(hosts))
    for name, price in outlook.prices.items():
        free += np.maximum(cache.fleet.columns.stocks[name].tree_free.take(hosts), 0) * price
    return free


def _ways(cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None) -> _Ways:
    """Parts go to providers that are next to each other in order of fullness."""
    count, times = len(hosts), outlook.shape.times
    if fits is None and not cache.counter.part_classes:
        nothing = np.zeros((0, count), np.bool_)
        return _Ways(np.arange(count), nothing.astype(np.intp), nothing, nothing)
    providers, real = cache.supply.providers(hosts)
    if fits is None:
        return _Ways(np.arange(count), providers, real, np.zeros_like(real))
    free = np.zeros(providers.shape)
    for name, _ in outlook.shape.part:
        free += cache.fleet.columns.stock(name).free.take(providers) * outlook.prices.get(name, 0)
    free[~(fits.take(providers) & real)] = np.inf
    order = free.argsort(axis=0, kind="stable") * count + np.arange(count)
    free, providers, real = free.take(order), providers.take(order), real.take(order)
    starts = np.zeros_like(real)
    starts[: max(len(free) - times + 1, 0)] = free[times - 1 :] < np.inf
    starts[1:] &= free[1:] != free[:-1]
    starts[0] = True  # Even where the filters were too hopeful, every host needs a cost.
    if len(starts) > _MOST_WAYS + 1:
        starts &= starts.cumsum(axis=0) <= _MOST_WAYS
    host, start = starts.T.nonzero()
    steps = np.arange(len(free))[:, None]
    takes = (steps >= start) & (steps < start + times) & (free < np.inf).take(host, axis=1)
    return _Ways(host, providers.take(host, axis=1), real.take(host, axis=1), takes)


def _mix_lost(cache: SlotCache, outlook: Outlook, hosts: Rows) -> Floats:
    """How many fewer typical servers fit. Using a host's surplus of one class costs nothing."""
    before, after = np.full((2, len(hosts)), _PLENTY)
    served, whole = np.zeros(len(hosts)), 0.0
    for name, amount in outlook.mix.items():
        offers = cache.supply.offers[name].take(hosts)
        free = np.where(offers, cache.fleet.columns.stocks[name].tree_free.take(hosts), np.inf)
        np.minimum(before, free / amount, out=before)
        np.minimum(after, (free - outlook.asked.get(name, 0)) / amount, out=after)
        # A host that lacks a class can serve only so much of a typical server.
        served += offers * (amount * outlook.prices[name])
        whole += amount * outlook.prices[name]
    lost: Floats = (np.maximum(before, 0) - np.maximum(after, 0)) * served / (whole or 1.0)
    return lost
