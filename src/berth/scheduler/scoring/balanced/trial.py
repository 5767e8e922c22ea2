"""Trying a server on some hosts, in each way that it fits, to see what room is lost."""

from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Floats, Mask, Rows, add_up
from berth.scheduler.scoring.balanced import weights
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.slot_cache import SlotCache
from berth.scheduler.scoring.balanced.slots import Singles
from berth.scheduler.scoring.balanced.states import Appraisal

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


def try_states(
    cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None
) -> tuple[Appraisal, tuple[Rows, Rows]]:
    """Try one host in each state. Also return those hosts, and the providers of their parts."""
    states, unlike = cache.states.among(hosts)
    tried = _shortlist(cache, outlook, hosts, unlike)
    rows = hosts.take(tried)
    costs, lost, providers = try_hosts(cache, outlook, rows, fits)
    # A host that was not tried counts as the worst that was; rules may still favour it.
    stand_in = np.full(len(cache.states), costs.argmax())
    stand_in[states.take(tried)] = np.arange(len(tried))
    stand_in = stand_in.take(states)
    return Appraisal(costs.take(stand_in), lost, stand_in, outlook.size), (rows, providers)


def try_hosts(cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None) -> Trial:
    """`fits` tells which providers can serve the shape's part, if it has one."""
    if fits is None and not cache.counter.part_classes:
        costs, lost = _slots_lost(cache, outlook, hosts, {})
        providers = np.zeros((0, len(hosts)), np.intp)
    else:
        costs, lost, providers = _cheapest_ways(cache, outlook, hosts, fits)
    free = cache.supply.free(outlook.classes, hosts)
    costs += weights.MIX * _mix_lost(outlook, free, cache.supply.offered(outlook.classes, hosts))
    costs += weights.LEFT_OVER * outlook.per_host * in_typical_servers(outlook, free)
    return Trial(costs, lost, providers)


def in_typical_servers(outlook: Outlook, amounts: Floats) -> Floats:
    """The worth of each column of amounts of the outlook's classes."""
    return add_up(amounts * outlook.prices)


def _shortlist(cache: SlotCache, outlook: Outlook, hosts: Rows, unlike: Rows) -> Rows:
    """Indexes into `hosts`: all of `unlike` or, if too many, the fullest and an even sample."""
    rows = hosts.take(unlike)
    # Only parts make a trial look at each provider.
    width = cache.supply.width(rows) if outlook.shape.part or cache.counter.has_parts else 1
    half = max(min(weights.MOST_HOSTS_TRIED, weights.MOST_PROVIDERS_TRIED // width) // 2, 1)
    if len(unlike) <= 2 * half:
        return unlike
    free = in_typical_servers(outlook, cache.supply.free(outlook.classes, rows))
    limit = np.partition(free, half - 1)[half - 1]
    chosen: Mask = free < limit
    chosen[(free == limit).nonzero()[0][: half - np.count_nonzero(chosen)]] = True
    others = (~chosen).nonzero()[0]
    chosen[others.take(np.arange(half) * len(others) // half)] = True
    return unlike.compress(chosen)


def _slots_lost(
    cache: SlotCache, outlook: Outlook, hosts: Rows, each: dict[str, Singles]
) -> tuple[Floats, Singles]:
    """Their cost by host, and their number by band and host. `each` is what providers keep free."""
    counter = cache.counter
    whole = counter.whole_free(hosts)
    whole -= outlook.asked_of(counter.whole_classes, np.float32)
    before = cache.slots.take(hosts, 1).astype(np.float32)
    # A host with no slots to begin with may lack the shape's traits, which `count` ignores.
    after = np.minimum(counter.count(np.maximum(whole, 0), each), before)
    lost = before - after
    roomy = (weights.ROOMY_HOST * outlook.per_host * outlook.sizes).astype(np.float32)[:, None]
    worth = outlook.slot_worth.astype(np.float32)[:, None]
    by_band = lost * worth * (1 + roomy * (before + after))
    if outlook.last_slot_worth is not None:
        last = (weights.LAST_SLOT * outlook.last_slot_worth).astype(np.float32)[:, None]
        by_band += last * ((after == 0) & (before > 0))
    return add_up(by_band), lost


def _cheapest_ways(cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None) -> Trial:
    """By the slots that are lost alone."""
    shape, ways = outlook.shape, _ways(cache, outlook, hosts, fits)
    rows, part = hosts.take(ways.host), dict(shape.part)
    each = cache.counter.each_free(ways.providers, ways.real)
    for name, free in each.items():
        free -= ways.takes * np.float32(part.get(name, 0))
        if spilt := outlook.asked.get(name, 0) - part.get(name, 0) * shape.times:
            # The rest of the demand could come from any provider. Suppose the tightest that fits.
            tightest = np.where(free >= spilt, free, np.inf).argmin(axis=0), np.arange(len(rows))
            free[tightest] = np.maximum(free[tightest] - spilt, 0)
    costs, lost = _slots_lost(cache, outlook, rows, each)
    providers = np.where(ways.takes, ways.providers, -1)
    if len(rows) == len(hosts):
        return Trial(costs, lost, providers)
    # Ways are in order of host, and for each host fullest providers first.
    starts = ways.host.searchsorted(np.arange(len(hosts)))
    cheapest = (costs == np.minimum.reduceat(costs, starts).take(ways.host)).nonzero()[0]
    best = cheapest.take(cheapest.searchsorted(starts))
    return Trial(costs.take(best), lost.take(best, 1), providers.take(best, 1))


def _ways(cache: SlotCache, outlook: Outlook, hosts: Rows, fits: Mask | None) -> _Ways:
    """Parts go to providers that are next to each other in order of fullness."""
    count, times = len(hosts), outlook.shape.times
    providers, real = cache.supply.providers(hosts)
    if fits is None:
        return _Ways(np.arange(count), providers, real, np.zeros_like(real))
    free = np.zeros(providers.shape)
    for name, _ in outlook.shape.part:
        free += cache.fleet.columns.stock(name).free.take(providers) * outlook.price(name)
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


def _mix_lost(outlook: Outlook, free: Floats, offered: Mask | None) -> Floats:
    """How many fewer typical servers fit. Using a host's surplus of one class costs nothing."""
    if offered is not None:
        free = np.where(offered, free, np.inf)
    left = free - outlook.asked_of(outlook.classes, np.float64)
    before = np.minimum.reduce(free / outlook.mix, 0, initial=_PLENTY)
    after = np.minimum.reduce(left / outlook.mix, 0, initial=_PLENTY)
    lost: Floats = before - np.maximum(after, 0.0)
    if offered is not None:
        # A host that lacks a class can serve only so much of a typical server.
        lost *= in_typical_servers(outlook, offered * outlook.mix)
        lost /= in_typical_servers(outlook, outlook.mix)
    return lost
