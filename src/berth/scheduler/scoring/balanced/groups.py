"""Keeping room where groups may grow. Their rules leave them fewer domains than other servers."""

from typing import NamedTuple

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Rows, add_up
from berth.fleet.index.occupancy import dense
from berth.model.records import Rule
from berth.scheduler.fit.bounds import slots
from berth.scheduler.request import Evaluation
from berth.scheduler.scoring.balanced.outlook import Outlook
from berth.scheduler.scoring.balanced.slots import Singles
from berth.scheduler.scoring.balanced.workings import Workings

# Against the worth of a lost slot, which is 1.
_CLAIMED_SLOT = 3.0
_OPENING = 120.0
_NEW_DOMAIN = 0.3

_GROWTH = 20.0  # Slots that groups may want in a domain, beyond as many again as they hold.
_RIVALS = 0.2  # How much of what other groups hold counts against opening a group beside them.
_WIDE = 0.2  # Anti-affinity groups that need a smaller share of the domains can find their own.


class _Held(NamedTuple):
    """What groups hold under one scope: `sizes[i, domain]` of the leading band `bands[i]`."""

    bands: list[int]
    sizes: Floats
    weight: float = 1.0


def add_claim_costs(
    costs: Floats, workings: Workings, hosts: Rows, lost: Singles, of: Rows
) -> None:
    """Charge for taking slots that groups may want. Host `i` loses `lost[:, of[i]]`."""
    cache = workings.cache
    for scope in sorted(cache.claims.together.keys() | cache.claims.apart.keys()):
        for held in _together(workings, scope), _apart(workings, scope):
            if held:
                prices = _prices(cache.room_by_domain(scope), workings.outlook, held)
                domains = cache.fleet.labels.domains(scope).take(hosts)
                costs += _charges(prices, domains, lost.take(held.bands, 0), of)


def _charges(prices: Singles, domains: Rows, lost: Singles, of: Rows) -> Floats:
    """For each host, the price in its domain of the slots that it loses."""
    # In a large fleet most hosts share one loss, and many domains have no price.
    usual = np.bincount(of).argmax()
    charges = add_up(prices * lost[:, usual, None]).take(domains)
    others = np.flatnonzero((of != usual) & prices.any(axis=0).take(domains))
    charges[others] = add_up(prices.take(domains.take(others), 1) * lost.take(of.take(others), 1))
    return charges


def add_own_group_costs(
    costs: Floats, workings: Workings, evaluation: Evaluation, hosts: Rows
) -> None:
    """Charge for what each host would mean for the later members of the server's own group."""
    fleet, request = evaluation.fleet, evaluation.request
    for group, rule in request.rules(hard=True):
        if rule.apart and request.partition is None:
            continue
        occupancy = fleet.occupancy(group.id, rule)
        count = fleet.labels.domain_count(rule.scope)
        with occupancy.without(request.member):
            if not rule.apart and not occupancy.seats:
                by_domain = _opening_costs(workings, evaluation, hosts, rule)
            elif rule.apart and occupancy.pools(request.partition):
                # Each domain that a partition enters is closed to the others.
                entered = dense(occupancy.domains_of(request.partition), count) > 0
                by_domain = np.where(entered, 0, _NEW_DOMAIN)
            else:
                continue
        costs += by_domain.take(fleet.labels.domains(rule.scope).take(hosts))


def _opening_costs(workings: Workings, evaluation: Evaluation, hosts: Rows, rule: Rule) -> Floats:
    """The first member binds its group to a domain: it should have room that nobody claims."""
    labels = evaluation.fleet.labels
    passed = evaluation.fleet.columns.nothing()
    passed[hosts] = True
    domains, count = labels.domains(rule.scope), labels.domain_count(rule.scope)
    room = np.bincount(domains.take(hosts), slots(evaluation, passed).take(hosts), count)
    held = _together(workings, rule.scope)
    rivals = add_up(held.sizes) / workings.outlook.size if held else 0
    costs: Floats = _OPENING * np.sqrt(np.sqrt((_RIVALS * rivals + _GROWTH) / (room + 1)))
    return costs


def _together(workings: Workings, scope: str) -> _Held | None:
    """The members of affinity groups."""
    cache = workings.cache
    if (members := cache.claims.together.get(scope)) is None:
        return None
    bands = [index for index, band in enumerate(cache.bands) if band.key in members]
    if not bands:
        return None
    counts = np.zeros((len(bands), cache.fleet.labels.domain_count(scope)))
    for row, index in zip(counts, bands, strict=True):
        by_domain = members[cache.bands[index].key][: len(row)]
        row[: len(by_domain)] = by_domain
    return _Held(bands, counts * workings.outlook.sizes.take(bands)[:, None])


def _apart(workings: Workings, scope: str) -> _Held | None:
    """The members of anti-affinity groups that need so many domains that none may fill early."""
    cache = workings.cache
    spread = cache.claims.apart.get(scope)
    if spread is None:
        return None
    domains = cache.domains_in_use(scope)
    reach = min(spread.width() / domains, 1.0)
    if reach < _WIDE:
        return None
    members = np.array([spread.members[band.key] for band in cache.bands])
    bands = np.flatnonzero(members).tolist()
    # Later members could go anywhere, so each domain is taken to hold an even share.
    even = (members * workings.outlook.sizes / domains).take(bands)[:, None]
    sizes = even.repeat(cache.fleet.labels.domain_count(scope), axis=1)
    return _Held(bands, sizes, reach * reach) if bands else None


def _prices(room: Ints, outlook: Outlook, held: _Held) -> Singles:
    """By held band and domain, the price of a slot."""
    claimed = np.flatnonzero(held.sizes.any(axis=0))
    sizes, size = held.sizes.take(claimed, 1), outlook.sizes.take(held.bands)[:, None]
    total = add_up(sizes)
    cover = room.take(claimed, 1).take(held.bands, 0) / (total / size + _GROWTH)
    prices = np.zeros(held.sizes.shape, np.float32)
    prices[:, claimed] = _CLAIMED_SLOT * held.weight * size * (sizes / total) * _risk(cover)
    return prices


def _risk(cover: Floats) -> Floats:
    """Falls from 1 as room covers what may be wanted, much as exp(-cover) does."""
    root = 1 / (1 + cover / 4)
    square = root * root
    return square * square
