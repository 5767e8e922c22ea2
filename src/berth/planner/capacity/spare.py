"""Spare capacity as a rule: the fleet stays able to lose any one domain of some scopes.

For each domain, Berth remembers room in which its servers could restart. A change costs a new
search only for the domains whose servers it touches, or whose room it takes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.records import (
    KINDS,
    Membership,
    Migration,
    Pinning,
    PlanStatus,
    PlanText,
    Provider,
    Receipt,
    Record,
    Sequence,
    Server,
    Source,
    SpareScope,
)
from berth.model.schema.decisions import Decision, Reason, Refusal
from berth.planner.capacity.loss import has_somewhere_to_go, is_machine, lost, restart_rules
from berth.planner.capacity.rescue import Rescue, by_kind, quick_rescue
from berth.planner.moves.mobility import Mobility
from berth.scheduler import wording
from berth.scheduler.book import Outcome, place
from berth.scheduler.filters.funnel import excluding
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.scoring import Strategy

Domain = tuple[str, int]  # A scope, and a domain's id under it.

_BOOKKEEPING = (
    Server,
    Membership,
    Migration,
    Pinning,
    Sequence,
    Receipt,
    PlanStatus,
    PlanText,
    Source,
)
_MOST_TRIES = 8
_NEEDED = wording.being("needed as spare capacity")


def keeping_spare(tx: Transaction, decide: Callable[..., Outcome]) -> Outcome:
    """Make a booking or a move, on other hosts if need be, so that it keeps the rule.

    `decide` books in `tx`, under any more restrictions that it is given.
    """
    fleet = tx.fleet
    if not fleet.all(SpareScope):
        return decide()
    spare, start = fleet.derived(SpareRoom), tx.mark()
    barred = [row for domain in spare.short() for row in spare.hosts_in(domain)]
    check = spare_check(fleet)
    for _ in range(_MOST_TRIES):
        outcome = decide(excluding(fleet.columns, barred, "capacity", _NEEDED))
        rows = [row for server in outcome.servers for row in fleet.host_rows(server.allocations)]
        if outcome.decision.refusal or (harm := check(rows)) is None:
            return outcome
        tx.rollback(start)
        barred += rows
    hosts = outcome.decision.choices[0].hosts
    message = (
        f"{harm} That is so on the {_MOST_TRIES} best hosts. Add capacity, or lift keep_spare."
    )
    reasons = (Reason("capacity", hosts, f"{hosts:,} {_NEEDED.many}"),)
    return Outcome(Decision(refusal=Refusal("capacity", message, hosts, reasons)))


def place_keeping_spare(tx: Transaction, request: ResolvedRequest, strategy: Strategy) -> Outcome:
    """`place`, under the rule."""
    return keeping_spare(tx, lambda *more: place(tx, request.restricted(*more), strategy))


def spare_check(fleet: Fleet) -> Callable[[Iterable[int]], str | None]:
    """For a change that is about to be made, a test of it afterwards.

    The test takes the rows of the hosts that gained servers, and says how the rule was broken.
    """
    if not fleet.all(SpareScope):
        return lambda _: None
    spare = fleet.derived(SpareRoom)
    before = spare.short()

    def check(rows: Iterable[int]) -> str | None:
        short = spare.short()
        harmed = short - before | short.intersection(spare.domains_of(rows))
        return (
            f"It would leave the fleet unable to lose any one {min(harmed)[0]}." if harmed else None
        )

    return check


class SpareRoom:
    """The room that each domain's servers could restart in. Use `fleet.derived(SpareRoom)`."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._rescues: dict[Domain, Rescue] = {}
        self._short: set[Domain] = set()
        self._stale: set[Domain] | None = None  # None: all of them.
        self._relying: dict[int, set[Domain]] = defaultdict(set)  # By provider's row.
        self._touched: set[str] = set()  # The providers whose servers have changed.
        self._groups: set[str] = set()  # Those whose members have.
        self._searching = False
        fleet.watch(self._changed, *KINDS.values())

    def short(self) -> set[Domain]:
        """The domains for whose servers no room is found elsewhere."""
        stale, rules = self._stale_domains(), dict[str, Mobility]()
        self._searching = True
        try:
            for domain in sorted(stale):
                if domain[0] not in rules:
                    rules[domain[0]] = restart_rules(self._fleet, domain[0])
                self._search(domain, rules[domain[0]])
                stale.remove(domain)  # A request that runs out of time leaves less for the next.
        finally:
            self._searching = False
        return set(self._short)

    def hosts_in(self, domain: Domain) -> list[int]:
        inside = self._fleet.labels.domains(domain[0]) == domain[1]
        return [int(row) for row in np.flatnonzero(inside & self._fleet.columns.is_host)]

    def domains_of(self, rows: Iterable[int]) -> Iterator[Domain]:
        for row in rows:
            for scope in self._fleet.all(SpareScope):
                yield scope, int(self._fleet.labels.domains(scope)[row])

    def _stale_domains(self) -> set[Domain]:
        fleet, columns = self._fleet, self._fleet.columns
        if self._stale is None:
            self._rescues, self._short, self._relying = {}, set(), defaultdict(set)
            self._stale = set(self.domains_of(np.flatnonzero(columns.is_host).tolist()))
        else:
            members = (id_ for group in self._groups for id_ in fleet.in_group[group])
            servers = filter(None, map(fleet.servers.get, members))
            providers = self._touched.union(*(server.allocations for server in servers))
            self._stale.update(self.domains_of(fleet.host_rows({id_: {} for id_ in providers})))
            for row in map(columns.rows.__getitem__, self._touched):
                self._stale.update(each for each in self._relying[row] if self._undone(each, row))
        self._touched, self._groups = set(), set()
        return self._stale

    def _undone(self, domain: Domain, row: int) -> bool:
        """Whether a provider no longer has the room that a domain counted on."""
        columns = self._fleet.columns
        taken = self._rescues[domain].taken
        # Pins are not counted in amounts, so any change on such a host calls for a new search.
        return bool(self._fleet.all(Pinning)) or any(
            taken[row, name] > max(columns.free(row, name), 0)
            for name in columns.provider(row).inventories
        )

    def _search(self, domain: Domain, mobility: Mobility) -> None:
        fleet, rows = self._fleet, self.hosts_in(domain)
        for row, _ in self._rescues.pop(domain, Rescue()).taken:
            self._relying[row].discard(domain)
        hosts = fleet.columns.nothing()
        hosts[rows] = True
        servers = [s for row in rows for s in fleet.servers_on(row) if is_machine(fleet, s)]
        with lost(fleet, mobility, servers, hosts) as requests:
            kinds = [kind for kind in by_kind(requests) if has_somewhere_to_go(fleet, kind)]
            rescue = quick_rescue(fleet, kinds)
        (self._short.discard if rescue else self._short.add)(domain)
        if rescue:
            self._rescues[domain] = rescue
            for row, _ in rescue.taken:
                self._relying[row].add(domain)

    def _changed(self, old: Record | None, new: Record | None) -> None:
        if self._searching or self._stale is None:
            return
        for record in filter(None, (old, new)):
            if isinstance(record, Server):
                self._touched.update(record.allocations)
                member = self._fleet.moving_server(record.id)
                self._groups.update(group.id for group in self._fleet.groups_of(member))
            elif isinstance(record, Membership):
                self._groups.update(record.groups)
                if server := self._fleet.servers.get(record.id):  # It may have left them.
                    self._touched.update(server.allocations)
        if isinstance(old, Server):
            self._stale |= self._short  # Room may have come free.
        elif not _is_bookkeeping(old, new):
            self._stale = None


def _is_bookkeeping(old: Record | None, new: Record | None) -> bool:
    """Whether a change is no more than what comes with any booking."""
    if isinstance(old, Provider) and isinstance(new, Provider):
        return replace(old, generation=new.generation, updated_at=new.updated_at) == new
    return isinstance(new or old, _BOOKKEEPING)
