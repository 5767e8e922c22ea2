"""Adding up the costs of `balanced`."""

from dataclasses import dataclass

from berth.fleet.index.arrays import Floats, Mask, Rows
from berth.scheduler.request import Evaluation, ProviderNeed
from berth.scheduler.scoring.balanced.groups import add_claim_costs, add_own_group_costs
from berth.scheduler.scoring.balanced.shapes import Shape
from berth.scheduler.scoring.balanced.slot_cache import SlotCache
from berth.scheduler.scoring.balanced.states import Appraisal
from berth.scheduler.scoring.balanced.trial import try_hosts, try_states
from berth.scheduler.scoring.balanced.workings import Workings
from berth.scheduler.scoring.fullness import Pack
from berth.scheduler.scoring.numa import node_costs

_RARE_CLASS = 2.0  # Against the worth of a lost slot, which is 1.


@dataclass(frozen=True)
class Balanced:
    """The scorer that charges a host for the slots which a server would take from later ones."""

    name: str = "balanced"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        workings = Workings.of(evaluation)
        if (costs := node_costs(evaluation, hosts)) is not None:
            _add_rarity(costs, workings.cache, hosts, 1)
        else:
            costs, lost, stand_in, size = _appraise(workings, evaluation, hosts)
            _add_rarity(costs, workings.cache, hosts, max(size, 1))
            add_claim_costs(costs, workings, hosts, lost, stand_in)
        add_own_group_costs(costs, workings, evaluation, hosts)
        return costs

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        workings = Workings.of(evaluation)
        fullest_first = Pack().provider_costs(evaluation, need, providers)
        if not need.is_part or need.resources != dict(workings.shape.part):
            return fullest_first
        host = evaluation.fleet.columns.root.take(providers[:1])
        tried, picks = workings.tried
        best = picks.compress(tried == host, axis=1)
        if not best.size:
            best = try_hosts(workings.cache, workings.outlook, host, need.fits).providers
        costs: Floats = fullest_first - 2 * (best == providers).any(axis=0)
        return costs


def _appraise(workings: Workings, evaluation: Evaluation, hosts: Rows) -> Appraisal:
    cache, shape = workings.cache, workings.shape
    if cache.kernel and not shape.part:
        return cache.kernel.try_states(shape, cache.bands, cache.states, hosts)
    fits = _part_fits(evaluation, shape)
    appraisal, workings.tried = try_states(cache, workings.outlook, hosts, fits)
    return appraisal


def _add_rarity(costs: Floats, cache: SlotCache, hosts: Rows, size: float) -> None:
    if cache.supply.rarity is not None:
        costs += _RARE_CLASS * size * cache.supply.rarity.take(hosts)


def _part_fits(evaluation: Evaluation, shape: Shape) -> Mask | None:
    if not shape.part:
        return None
    part = dict(shape.part)
    return next((n.fits for n in evaluation.needs if n.is_part and n.resources == part), None)
