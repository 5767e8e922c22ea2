"""Adding up the costs of `balanced`."""

from dataclasses import dataclass

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring.balanced.groups import claim_costs, own_group_costs
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache
from berth.scheduler.scoring.balanced.trial import left_over, try_hosts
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
        if (on_nodes := node_costs(evaluation, hosts)) is not None:
            on_nodes += _RARE_CLASS * cache.supply.rarity.take(hosts)
            return on_nodes + own_group_costs(cache, outlook, evaluation, hosts)
        firsts = cache.states.firsts(hosts)
        tried = _shortlist(cache, outlook, hosts, np.flatnonzero(firsts == np.arange(len(hosts))))
        trial = try_hosts(cache, outlook, hosts.take(tried), _part_fits(evaluation, outlook.shape))
        workings.tried = hosts.take(tried), trial.providers
        # A host that was not tried counts as the worst that was; rules may still favour it.
        stand_in = np.full(len(hosts), trial.costs.argmax())
        stand_in[tried] = np.arange(len(tried))
        stand_in = stand_in.take(firsts)
        costs: Floats = trial.costs.take(stand_in)
        costs += _RARE_CLASS * max(outlook.size, 1) * cache.supply.rarity.take(hosts)
        costs += claim_costs(cache, outlook, hosts, trial.lost, stand_in)
        costs += own_group_costs(cache, outlook, evaluation, hosts)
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


def _part_fits(evaluation: Evaluation, shape: Shape) -> Mask | None:
    part = dict(shape.part)
    return next((n.fits for n in evaluation.needs if n.is_part and n.resources == part), None)


def _shortlist(cache: SlotCache, outlook: Outlook, hosts: Rows, unlike: Rows) -> Rows:
    """Indexes into `hosts`: all of `unlike` or, if too many, the fullest and an even sample."""
    width = cache.supply.width(hosts.take(unlike))
    half = max(min(_MOST_HOSTS_TRIED, _MOST_PROVIDERS_TRIED // width) // 2, 1)
    if len(unlike) <= 2 * half:
        return unlike
    free = left_over(cache, outlook, hosts.take(unlike))
    limit = np.partition(free, half - 1)[half - 1]
    chosen: Mask = free < limit
    chosen[np.flatnonzero(free == limit)[: half - np.count_nonzero(chosen)]] = True
    others = np.flatnonzero(~chosen)
    chosen[others.take(np.arange(half) * len(others) // half)] = True
    return unlike.compress(chosen)
