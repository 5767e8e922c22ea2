"""Keeping room where groups may grow. Their rules leave them fewer domains than other servers."""

import numpy as np

from berth.fleet.arrays import Floats, Ints, Rows
from berth.fleet.occupancy import dense
from berth.model.records import HOST_SCOPE, Rule
from berth.scheduler.ask import Case
from berth.scheduler.room import slots
from berth.scheduler.strategies.balanced.ledger import Ledger
from berth.scheduler.strategies.balanced.outlook import Outlook
from berth.scheduler.strategies.balanced.slots import Singles

# Against the worth of a lost slot, which is 1.
_CLAIMED_SLOT = 3.0
_OPENING = 120.0
_NEW_DOMAIN = 0.3

_GROWTH = 20.0  # Slots that groups may want in a domain, beyond as many again as they hold.
_RIVALS = 0.2  # How much of what other groups hold counts against opening a group beside them.
_WIDE = 0.2  # Anti-affinity groups that need a smaller share of the domains can find their own.


def claim_costs(ledger: Ledger, outlook: Outlook, hosts: Rows, lost: Singles, of: Rows) -> Floats:
    """The cost of taking slots that groups may want. Host `i` loses `lost[:, of[i]]`."""
    costs = np.zeros(len(hosts))
    claims = ledger.claims
    for scope in sorted(claims.together.keys() | claims.apart.keys()):
        for held, weight in _together(ledger, scope), _apart(ledger, scope):
            if not held:
                continue
            room, total = ledger.room_by_domain(scope), _held_in_all(held, outlook)
            claimed = np.flatnonzero(total)
            total = total.take(claimed)
            domains = ledger.fleet.labels.domains(scope).take(hosts)
            prices = np.zeros(room.shape[1])
            for band, members in held.items():
                size = outlook.sizes[band]
                risk = _risk(room[band].take(claimed) / (total / size + _GROWTH))
                share = members.take(claimed) * size / total
                prices[claimed] = _CLAIMED_SLOT * weight * size * share * risk
                costs += prices.take(domains) * lost[band].take(of)
    return costs


def own_group_costs(ledger: Ledger, outlook: Outlook, case: Case, hosts: Rows) -> Floats:
    """What each host would mean for the later members of the server's own group."""
    fleet, ask = case.fleet, case.ask
    costs = np.zeros(len(hosts))
    for rule in ask.rules(hard=True):
        assert ask.group is not None
        occupancy = fleet.occupancy(ask.group.id, rule)
        count = fleet.labels.domain_count(rule.scope)
        with occupancy.without(ask.member):
            if not rule.apart and not occupancy.seats:
                by_domain = _opening_costs(ledger, outlook, case, hosts, rule)
            elif rule.apart and occupancy.pools(ask.partition):
                # Each domain that a partition enters is closed to the others.
                entered = dense(occupancy.domains_of(ask.partition), count) > 0
                by_domain = np.where(entered, 0, _NEW_DOMAIN)
            else:
                continue
        costs += by_domain.take(fleet.labels.domains(rule.scope).take(hosts))
    return costs


def _opening_costs(ledger: Ledger, outlook: Outlook, case: Case, hosts: Rows, rule: Rule) -> Floats:
    """The first member binds its group to a domain: it should have room that nobody claims."""
    labels = case.fleet.labels
    passed = case.fleet.columns.nothing()
    passed[hosts] = True
    domains, count = labels.domains(rule.scope), labels.domain_count(rule.scope)
    room = np.bincount(domains.take(hosts), slots(case, passed).take(hosts), count)
    held, _ = _together(ledger, rule.scope)
    rivals = _held_in_all(held, outlook) / outlook.size if held else 0
    costs: Floats = _OPENING * np.sqrt(np.sqrt((_RIVALS * rivals + _GROWTH) / (room + 1)))
    return costs


def _together(ledger: Ledger, scope: str) -> tuple[dict[int, Ints], float]:
    """By leading band, the members of affinity groups in each domain."""
    members, held = ledger.claims.together.get(scope, {}), {}
    count = ledger.fleet.labels.domain_count(scope)
    for index, band in enumerate(ledger.bands):
        if (by_domain := members.get(band.key)) is not None:
            held[index] = np.zeros(count, np.int64)
            held[index][: len(by_domain)] = by_domain[:count]
    return held, 1.0


def _apart(ledger: Ledger, scope: str) -> tuple[dict[int, Ints], float]:
    """The same for anti-affinity groups, if they need so many domains that none may fill early."""
    spread, labels = ledger.claims.apart.get(scope), ledger.fleet.labels
    if spread is None:
        return {}, 0.0
    domains = len(ledger.supply.hosts) if scope == HOST_SCOPE else len(labels.values(scope))
    reach = min(spread.width() / max(domains, 1), 1.0)
    if reach < _WIDE:
        return {}, 0.0
    held = {
        index: np.full(labels.domain_count(scope), -(-spread.members[band.key] // max(domains, 1)))
        for index, band in enumerate(ledger.bands)
        if band.key in spread.members
    }
    return held, reach * reach


def _held_in_all(held: dict[int, Ints], outlook: Outlook) -> Floats:
    """By domain, in typical servers."""
    total, *others = (members * outlook.sizes[band] for band, members in held.items())
    for other in others:
        total += other
    held_in_all: Floats = total
    return held_in_all


def _risk(cover: Floats) -> Floats:
    """Falls from 1 as room covers what may be wanted, much as exp(-cover) does."""
    root = 1 / (1 + cover / 4)
    square = root * root
    return square * square
