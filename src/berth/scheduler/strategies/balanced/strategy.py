"""Puts the costs together."""

from dataclasses import dataclass

import numpy as np

from berth.fleet.arrays import Floats, Mask, Rows
from berth.fleet.fleet import Fleet
from berth.scheduler.ask import Case, Need
from berth.scheduler.strategies.balanced.groups import claim_costs, own_group_costs
from berth.scheduler.strategies.balanced.ledger import Ledger
from berth.scheduler.strategies.balanced.outlook import Outlook
from berth.scheduler.strategies.balanced.shapes import Shape
from berth.scheduler.strategies.balanced.trial import left_over, try_hosts
from berth.scheduler.strategies.fullness import Pack

_RARE_CLASS = 2.0  # Against the worth of a lost slot, which is 1.

# These bound the work of a decision, however many different states the hosts are in.
_MOST_HOSTS_TRIED = 256
_MOST_PROVIDERS_TRIED = 4096

_NONE_TRIED: tuple[Rows, Rows] = np.zeros(0, np.intp), np.zeros((0, 0), np.intp)


@dataclass(frozen=True)
class Balanced:
    name: str = "balanced"

    def host_costs(self, case: Case, hosts: Rows) -> Floats:
        desk = case.fleet.derived(_Desk)
        ledger, outlook = desk.ledger, desk.outlook(case)
        firsts = ledger.firsts(hosts)
        tried = _shortlist(ledger, outlook, hosts, np.flatnonzero(firsts == np.arange(len(hosts))))
        trial = try_hosts(ledger, outlook, hosts.take(tried), _part_fits(case, outlook.shape))
        desk.tried = hosts.take(tried), trial.providers
        # A host that was not tried counts as the worst that was; rules may still favour it.
        stand_in = np.full(len(hosts), trial.costs.argmax())
        stand_in[tried] = np.arange(len(tried))
        stand_in = stand_in.take(firsts)
        costs: Floats = trial.costs.take(stand_in)
        costs += _RARE_CLASS * max(outlook.size, 1) * ledger.supply.rarity.take(hosts)
        costs += claim_costs(ledger, outlook, hosts, trial.lost, stand_in)
        costs += own_group_costs(ledger, outlook, case, hosts)
        return costs

    def provider_costs(self, case: Case, need: Need, providers: Rows) -> Floats:
        desk = case.fleet.derived(_Desk)
        outlook = desk.outlook(case)
        fullest_first = Pack().provider_costs(case, need, providers)
        if not need.is_part or need.resources != dict(outlook.shape.part):
            return fullest_first
        host = case.fleet.columns.root.take(providers[:1])
        tried, picks = desk.tried
        best = picks.compress(tried == host, axis=1)
        if not best.size:
            best = try_hosts(desk.ledger, outlook, host, need.fits).providers
        costs: Floats = fullest_first - 2 * (best == providers).any(axis=0)
        return costs


class _Desk:
    """Keeps the workings of a case from choosing a host to choosing its providers."""

    def __init__(self, fleet: Fleet) -> None:
        self.ledger = Ledger(fleet)
        self.tried = _NONE_TRIED
        self._last: tuple[Case, Outlook] | None = None

    def outlook(self, case: Case) -> Outlook:
        if self._last is None or self._last[0] is not case:
            self.ledger.refresh()
            self.tried = _NONE_TRIED
            self._last = case, Outlook(self.ledger, Shape.of(case.ask.demand))
        return self._last[1]


def _part_fits(case: Case, shape: Shape) -> Mask | None:
    part = dict(shape.part)
    return next((n.fits for n in case.needs if n.is_part and n.resources == part), None)


def _shortlist(ledger: Ledger, outlook: Outlook, hosts: Rows, unlike: Rows) -> Rows:
    """Indexes into `hosts`: all of `unlike` or, if too many, the fullest and an even sample."""
    width = ledger.supply.width(hosts.take(unlike))
    half = max(min(_MOST_HOSTS_TRIED, _MOST_PROVIDERS_TRIED // width) // 2, 1)
    if len(unlike) <= 2 * half:
        return unlike
    free = left_over(ledger, outlook, hosts.take(unlike))
    limit = np.partition(free, half - 1)[half - 1]
    chosen: Mask = free < limit
    chosen[np.flatnonzero(free == limit)[: half - np.count_nonzero(chosen)]] = True
    others = np.flatnonzero(~chosen)
    chosen[others.take(np.arange(half) * len(others) // half)] = True
    return unlike.compress(chosen)
