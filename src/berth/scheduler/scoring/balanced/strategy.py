"""Adding up the costs of `balanced`."""

from dataclasses import dataclass

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring.balanced.groups import add_claim_costs, add_own_group_costs
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache
from berth.scheduler.scoring.balanced.trial import in_typical_servers, try_hosts
from berth.scheduler.scoring.fullness import Pack
from berth.scheduler.scoring.numa import node_costs

_RARE_CLASS = 2.0  # Against the worth of a lost slot, which is 1.

# These bound the work of a decision, however many different states the hosts are in.
_MOST_HOSTS_TRIED = 256
_MOST_PROVIDERS_TRIED = 4096

_NONE_TRIED: tuple[Rows, Rows] = np.zeros(0, np.intp), np.zeros((0, 0), np.intp)


@dataclass(frozen=True)
class Balanced:
    """The scorer that charges a host for the slots which a server would take from later ones."""

    name: str = "balanced"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        workings = evaluation.fleet.derived(_Workings)
        cache, outlook = workings.cache, workings.outlook(evaluation)
        if (costs := node_costs(evaluation, hosts)) is not None:
            _add_rarity(costs, cache, hosts, 1)
            add_own_group_costs(costs, cache, outlook, evaluation, hosts)
            return costs
        states, unlike = cache.states.among(hosts)
        tried = _shortlist(cache, outlook, hosts, unlike)
        rows = hosts.take(tried)
        trial = try_hosts(cache, outlook, rows, _part_fits(evaluation, outlook.shape))
        workings.tried = rows, trial.providers
        # A host that was not tried counts as the worst that was; rules may still favour it.
        stand_in = np.full(len(cache.states), trial.costs.argmax())
        stand_in[states.take(tried)] = np.arange(len(tried))
        stand_in = stand_in.take(states)
        costs = trial.costs.take(stand_in)
        _add_rarity(costs, cache, hosts, max(outlook.size, 1))
        add_claim_costs(costs, cache, outlook, hosts, trial.lost, stand_in)
        add_own_group_costs(costs, cache, outlook, evaluation, hosts)
        return costs

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        workings = evaluation.fleet.derived(_Workings)
        outlook = workings.outlook(evaluation)
        fullest_first = Pack().provider_costs(evaluation, need, providers)
        if not need.is_part or need.resources != dict(outlook.shape.part):
            return fullest_first
        host = evaluation.fleet.columns.root.take(providers[:1])
        tried, picks = workings.tried
        best = picks.compress(tried == host, axis=1)
        if not best.size:
            best = try_hosts(workings.cache, outlook, host, need.fits).providers
        costs: Floats = fullest_first - 2 * (best == providers).any(axis=0)
        return costs


class _Workings:
    """What one decision has worked out, kept from choosing a host to choosing its providers."""

    def __init__(self, fleet: Fleet) -> None:
        self.cache = SlotCache(fleet)
        self.tried = _NONE_TRIED
        self._last: tuple[Evaluation, Outlook] | None = None

    def outlook(self, evaluation: Evaluation) -> Outlook:
        if self._last is None or self._last[0] is not evaluation:
            self.cache.refresh()
            self.tried = _NONE_TRIED
            self._last = evaluation, Outlook(self.cache, Shape.of(evaluation.request.demand))
        return self._last[1]


def _add_rarity(costs: Floats, cache: SlotCache, hosts: Rows, size: float) -> None:
    if cache.supply.rarity is not None:
        costs += _RARE_CLASS * size * cache.supply.rarity.take(hosts)


def _part_fits(evaluation: Evaluation, shape: Shape) -> Mask | None:
    if not shape.part:
        return None
    part = dict(shape.part)
    return next((n.fits for n in evaluation.needs if n.is_part and n.resources == part), None)


def _shortlist(cache: SlotCache, outlook: Outlook, hosts: Rows, unlike: Rows) -> Rows:
    """Indexes into `hosts`: all of `unlike` or, if too many, the fullest and an even sample."""
    rows = hosts.take(unlike)
    width = cache.supply.width(rows)
    half = max(min(_MOST_HOSTS_TRIED, _MOST_PROVIDERS_TRIED // width) // 2, 1)
    if len(unlike) <= 2 * half:
        return unlike
    free = in_typical_servers(outlook, cache.supply.free(outlook.classes, rows))
    limit = np.partition(free, half - 1)[half - 1]
    chosen: Mask = free < limit
    chosen[(free == limit).nonzero()[0][: half - np.count_nonzero(chosen)]] = True
    others = (~chosen).nonzero()[0]
    chosen[others.take(np.arange(half) * len(others) // half)] = True
    return unlike.compress(chosen)
