"""A batch in the making: its servers, each booked on the fleet or still waiting."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask, Rows
from berth.fleet.transaction import Transaction
from berth.model.records import Allocations, Server, affinity_group
from berth.planner.moves.mobility import could_hold
from berth.planner.usage import capacity_of, free_of, in_use, local_classes
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, ProviderNeed, ResolvedRequest
from berth.scheduler.schedule import feasible_hosts
from berth.scheduler.scoring import strategy_named

WAITING = -1
_FIRST_NUMBER = 2**46  # Above any real server's.


@dataclass(frozen=True)
class FewestHosts:
    """The tightest fit among the hosts in use, or else the largest empty one."""

    name: str = "fewest hosts"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        costs = strategy_named("pack").host_costs(evaluation, hosts)
        # Only an empty host costs more than 1. Among those, the order is turned round.
        return np.where(costs > 1, 4 - costs, costs)

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return strategy_named("pack").provider_costs(evaluation, need, providers)


class Packing:
    """The servers of a batch, booked on trial in the fleet itself.

    An item is the index of one server. Items of one kind ask the same of a host. `put` books an
    item, `lift` takes it off its host again, and `revert` undoes both since the last `keep`.
    """

    def __init__(self, fleet: Fleet, requests: Sequence[ResolvedRequest]) -> None:
        self.fleet = fleet
        self.requests = requests
        self.request_of: Ints = np.repeat(
            np.arange(len(requests)), [request.count for request in requests]
        )
        self.first: list[int] = np.cumsum([0, *(request.count for request in requests)]).tolist()
        self.host: Ints = np.full(len(self.request_of), WAITING)
        self.allocations: dict[int, Allocations] = {}
        self.on: dict[int, set[int]] = defaultdict(set)
        self.busy_before = in_use(fleet)
        self._former: dict[int, Allocations | None] = {}
        self.together: dict[str, list[int]] = {}  # The requests of each affinity group.
        for index, request in enumerate(requests):
            if group := affinity_group(request.groups):
                self.together.setdefault(group.id, []).append(index)

        keys = [kind_of(request) for request in requests]
        examples = dict(zip(keys, requests, strict=True))
        numbers = {key: number for number, key in enumerate(examples)}
        self.kind: Ints = np.array([numbers[key] for key in keys], np.int64)[self.request_of]
        totals = [request.demand.totals() for request in examples.values()]
        self.classes = local_classes(fleet, (name for total in totals for name in total))
        need = [[total.get(name, 0) for name in self.classes] for total in totals]
        self.need: Ints = np.array(need, np.int64).reshape(len(totals), len(self.classes))
        largest = [max(capacity_of(fleet, name).max(initial=0), 1) for name in self.classes]
        self.size: Floats = (self.need / largest).sum(axis=1) + 1e-9
        # Most kinds may go to the same hosts, so they share a mask.
        masks: dict[bytes, Mask] = {}
        found = (could_hold(fleet, request) for request in examples.values())
        self.eligible = [masks.setdefault(mask.tobytes(), mask) for mask in found]
        self.hopeful: Mask = np.array([mask.any() for mask in self.eligible], bool)[self.kind]

    # Reading

    def request(self, item: int) -> ResolvedRequest:
        return self.requests[int(self.request_of[item])]

    def moves_alone(self, item: int) -> bool:
        """Whether an item is in no affinity group."""
        return affinity_group(self.request(item).groups) is None

    def items_of(self, request: int) -> range:
        return range(self.first[request], self.first[request + 1])

    def waiting(self) -> list[int]:
        """The items that are not booked, less those that no host could take even if empty."""
        return [int(item) for item in np.flatnonzero((self.host == WAITING) & self.hopeful)]

    def used_hosts(self) -> list[int]:
        return sorted(row for row, items in self.on.items() if items)

    def opened(self) -> list[int]:
        """The hosts that only this batch uses."""
        return [row for row in self.used_hosts() if not self.busy_before[row]]

    def score(self) -> tuple[int, int]:
        """The servers without a host, and then the hosts opened. Less is better."""
        return int((self.host == WAITING).sum()), len(self.opened())

    def room(self, rows: Sequence[int] | Rows) -> Ints:
        """What is free on these hosts: a row for each, with a column for each of `classes`."""
        free = [free_of(self.fleet, name)[rows] for name in self.classes]
        return np.maximum(np.array(free, np.int64).reshape(len(free), len(rows)).T, 0)

    def admitting(self, item: int) -> Mask:
        """The hosts that could take an item now, if only they had room."""
        request = self.request(item)
        if not request.groups:
            return self.eligible[int(self.kind[item])]
        restrictions = restrictions_for(Evaluation.of(self.fleet, request))
        rules = [step for step in restrictions if step.filter == "group"]
        return Funnel.of(self.fleet.columns, rules).passed & self.eligible[int(self.kind[item])]

    # Changing

    def put(self, item: int, row: int) -> bool:
        """Book an item on this host, if the scheduler agrees."""
        evaluation = Evaluation.of(self.fleet, self.request(item))
        if not all(step.passes[row] for step in restrictions_for(evaluation)):
            return False
        allocations = assign(evaluation, row, FewestHosts().provider_costs)
        if allocations:
            self.book(item, allocations)
        return bool(allocations)

    def put_anywhere(self, items: Iterable[int]) -> None:
        """Book as many as fit, largest first."""
        full: set[int] = set()
        for item in sorted(items, key=lambda item: -self.size[self.kind[item]]):
            request, kind = self.request(item), int(self.kind[item])
            if kind not in full:
                row = next(feasible_hosts(self.fleet, request, FewestHosts()), None)
                if row is not None:
                    self.put(item, row)
                elif not request.groups:
                    full.add(kind)

    def book(self, item: int, allocations: Allocations) -> None:
        """Book what is known to fit."""
        self._former.setdefault(item, None)
        self.write(Transaction(self.fleet), item, allocations)
        self.allocations[item] = allocations
        self.host[item] = row = row_of(self.fleet, allocations)
        self.on[row].add(item)

    def write(self, tx: Transaction, item: int, allocations: Allocations) -> None:
        request, id_ = self.request(item), f"planned-{item}"
        if membership := request.membership(id_):
            tx.put(membership)
        tx.put(Server(id_, _FIRST_NUMBER + item, "", "", allocations, demand=request.demand))

    def lift(self, item: int) -> None:
        if item in self.allocations:
            self._former.setdefault(item, self.allocations.pop(item))
            tx, id_ = Transaction(self.fleet), f"planned-{item}"
            for record in filter(None, (self.fleet.servers[id_], self.fleet.memberships.get(id_))):
                tx.delete(record)
            self.on[int(self.host[item])].remove(item)
            self.host[item] = WAITING

    def lift_request(self, request: int) -> None:
        for item in self.items_of(request):
            self.lift(item)

    def lift_partial(self) -> None:
        """Lift the requests that are booked in part: each is placed whole or not at all."""
        for request in np.unique(self.request_of[self.host == WAITING]).tolist():
            self.lift_request(request)

    def keep(self) -> None:
        """Make this the state that `revert` returns to."""
        self._former = {}

    def revert(self) -> None:
        former = dict(self._former)
        for item in former:
            self.lift(item)
        for item, allocations in former.items():
            if allocations is not None:
                self.book(item, allocations)
        self.keep()


def row_of(fleet: Fleet, allocations: Allocations) -> int:
    """The host behind some allocations or, if only shared pools serve them, a pool."""
    return (fleet.host_rows(allocations) or [fleet.columns.rows[min(allocations)]])[0]


def kind_of(request: ResolvedRequest) -> tuple[object, ...]:
    """Equal for requests that ask the same of a host, groups aside."""
    demand = msgspec.json.encode(request.demand, order="deterministic")
    return (
        demand,
        request.project,
        request.flavor and request.flavor.id,
        *(id(restriction.passes) for restriction in request.restrictions),
    )
