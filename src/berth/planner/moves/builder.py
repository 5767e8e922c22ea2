"""A plan of moves in the making, played out on the fleet so that every step is a checked one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from berth.fleet.edits.moves import hold
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Mask
from berth.fleet.transaction import Transaction
from berth.fleet.views import by_provider_name
from berth.model.demand import Resources
from berth.model.errors import Conflict
from berth.model.records import Allocations, Group, Server, affinity_group
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Move, Step
from berth.planner.deadline import Deadline
from berth.planner.moves.mobility import Mobility
from berth.planner.moves.steps import Targets, arrived, check_together, without_affinity
from berth.planner.usage import free_of
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction
from berth.scheduler.schedule import choose, feasible_hosts
from berth.scheduler.scoring import Strategy
from berth.scheduler.scoring.ranking import dislike

_NOT_WANTED = wording.being("of no help")


@dataclass(frozen=True, slots=True)
class _Taken:
    targets: Targets
    tx: Transaction


class PlanBuilder:
    """Servers are given by id and hosts by row. No server moves twice.

    Hosts that are `closed` take nobody. With `keep_soft_rules`, no move makes one worse.
    """

    def __init__(
        self,
        fleet: Fleet,
        mobility: Mobility,
        max_moves: int,
        strategy: Strategy,
        deadline: Deadline,
    ) -> None:
        self.fleet = fleet
        self.deadline = deadline
        self.max_moves = max_moves
        self.closed: Mask = fleet.columns.nothing()
        self.keep_soft_rules = False
        self.moved: dict[str, Server] = {}  # As they were.
        self.free_at_start = {name: free_of(fleet, name) for name in fleet.columns.stocks}
        self._mobility = mobility
        self._strategy = strategy
        self._taken: list[_Taken] = []
        self._stays: dict[str, str | None] = {}

    # Servers

    def name(self, server: str) -> str:
        return self.fleet.servers[server].name or server

    def host(self, server: str) -> int:
        return self.fleet.host_rows(self.fleet.servers[server].allocations)[0]

    def home(self, server: str) -> int:
        """Where it was before the plan."""
        return self.fleet.host_rows(self._original(server).allocations)[0]

    def stays(self, server: str) -> str | None:
        if server not in self._stays:
            self._stays[server] = self._mobility.stays(self._original(server))
        return self._stays[server]

    def may_move(self, server: str) -> bool:
        return server in self.fleet.servers and server not in self.moved and not self.stays(server)

    def movable_on(self, row: int) -> list[str]:
        """Those that came in this plan included."""
        return [server.id for server in self.fleet.servers_on(row) if not self.stays(server.id)]

    def need(self, server: str) -> Resources:
        return self._mobility.need(self._original(server))

    def size(self, server: str) -> float:
        """As a share of the largest host, added up over classes."""
        return sum(n / self._largest.get(name, 1) for name, n in self.need(server).items())

    def kind(self, server: str) -> object:
        """Equal for servers of which either fits wherever the other does."""
        grouped = server in self.fleet.memberships
        return server if grouped else self._mobility.kind(self._original(server))

    def gang(self, server: str) -> list[str]:
        """The members that change domain together with a server, itself included."""
        group = affinity_group(self.fleet.groups_of(server))
        for rule in group.rules if group else ():
            if group and rule.policy == "affinity":
                seated = self.fleet.occupancy(group.id, rule).seats.keys() & self.fleet.servers
                return sorted(seated, key=lambda member: self.fleet.servers[member].number)
        return [server]

    # Where they could go

    def eligible(self, server: str) -> Mask:
        """The hosts that could take it if they had room and its group allowed."""
        return self._mobility.eligible(self._original(server)) & ~self.closed

    def open_to(self, server: str, *, given_room: bool = False) -> Mask:
        """The hosts that pass every filter now. A provider tree may still fail to fit."""
        restrictions = restrictions_for(Evaluation.of(self.fleet, self._request(server)))
        if given_room:
            restrictions = [step for step in restrictions if step.filter != "capacity"]
        return Funnel.of(self.fleet.columns, restrictions).passed & self.eligible(server)

    def why_not_moved(self, server: str) -> str:
        if reason := self.stays(server):
            return reason
        outcome = choose(self.fleet, self._request(server), self._strategy)
        if isinstance(outcome, Refusal):
            return outcome.message + self._why_not_together(server)
        return self.out_of_means() or "No move of it was found that helps."

    def out_of_means(self) -> str | None:
        if not self.moves_left:
            return f"The limit of {wording.counted(self.max_moves, 'move')} is reached."
        return None if self.deadline.left else "The search ended before it got there."

    # Steps

    @property
    def moves_left(self) -> int:
        return self.max_moves - len(self.moved)

    @property
    def plain(self) -> bool:
        """Whether host totals and hard rules are all there is to keep."""
        groups = map(self.fleet.all(Group).__getitem__, self.fleet.in_group)
        soft = self.keep_soft_rules and any(not r.hard for group in groups for r in group.rules)
        return self.fleet.columns.flat and not soft

    def move(self, step: Mapping[str, int | Mask]) -> bool:
        """Add a step, if it holds. Each server goes to the given host, or the best of several."""
        if len(step) > self.moves_left or not all(map(self.may_move, step)):
            return False
        if len(step) > 1:
            targets = self._together(step)
        else:
            ((server, where),) = step.items()
            allocations = self._fit(self._request(server), where)
            targets = {server: allocations} if allocations else None
        if targets:
            self._take(targets)
        return bool(targets)

    def mark(self) -> int:
        return len(self._taken)

    def undo(self, mark: int) -> None:
        while len(self._taken) > mark:
            step = self._taken.pop()
            step.tx.rollback()
            for server in step.targets:
                del self.moved[server]

    def steps(self) -> list[Targets]:
        return [step.targets for step in self._taken]

    def restore(self, steps: list[Targets]) -> None:
        """Go back to what `steps` once returned."""
        self.undo(0)
        for targets in steps:
            self._take(targets)

    def written(self) -> tuple[Step, ...]:
        steps = []
        for targets in self.steps():
            group = (
                affinity_group(self.fleet.groups_of(next(iter(targets))))
                if len(targets) > 1
                else None
            )
            moves = tuple(self._written(server, held) for server, held in targets.items())
            steps.append(Step(moves, group.name if group else None))
        return tuple(steps)

    def _written(self, server: str, allocations: Allocations) -> Move:
        source, target = map(self.fleet.columns.provider, (self.home(server), self.host(server)))
        named, origin = by_provider_name(self.fleet, allocations), self.moved[server].origin
        return Move(server, self.name(server), origin, source.name, target.name, named)

    def _original(self, server: str) -> Server:
        return self.moved.get(server) or self.fleet.servers[server]

    @cached_property
    def _largest(self) -> dict[str, int]:
        return {n: int(s.tree_capacity.max()) or 1 for n, s in self.fleet.columns.stocks.items()}

    def _request(self, server: str) -> ResolvedRequest:
        request = self._mobility.request(self._original(server))
        elsewhere = self.fleet.columns.is_host.copy()
        elsewhere[self.host(server)] = False
        more = (
            Restriction("disabled", ~self.closed, wording.being("to be emptied")),
            Restriction("labels", elsewhere, wording.being("its present host")),
            *self._no_worse(request),
        )
        return replace(request, restrictions=request.restrictions + more)

    def _no_worse(self, request: ResolvedRequest) -> Iterator[Restriction]:
        for soft in request.rules(hard=False) if self.keep_soft_rules else ():
            rule = soft.rule
            by_host = dislike(Evaluation(self.fleet, request, ()), soft)[
                self.fleet.labels.domains(rule.scope)
            ]
            passes = by_host <= by_host[self.host(request.member)]
            yield Restriction("group", passes, wording.being(f"worse for its {rule.policy} rule"))

    def _fit(self, request: ResolvedRequest, where: int | Mask) -> Allocations | None:
        among = where if isinstance(where, np.ndarray) else np.arange(len(self.closed)) == where
        request = replace(
            request, restrictions=(*request.restrictions, Restriction("labels", among, _NOT_WANTED))
        )
        for row in feasible_hosts(self.fleet, request, self._strategy):
            allocations = assign(
                Evaluation.of(self.fleet, request), row, self._strategy.provider_costs
            )
            # What a server holds of its host must not be taken from a shared pool instead.
            columns = self.fleet.columns
            if allocations and columns.pools.isdisjoint(map(columns.rows.get, allocations)):
                return allocations
        return None

    def _together(self, step: Mapping[str, int | Mask]) -> Targets | None:
        if any(self.fleet.servers[server].origin != "berth" for server in step):
            return None
        trial, targets = Transaction(self.fleet), {}
        try:
            for server, where in step.items():
                allocations = self._fit(without_affinity(self._request(server)), where)
                if allocations is None:
                    return None
                targets[server] = allocations
                hold(trial, self.fleet.servers[server], allocations)
        finally:
            trial.rollback()
        try:
            check_together(self.fleet, targets)
        except Conflict:
            return None
        return targets

    def _why_not_together(self, server: str) -> str:
        gang = self.gang(server)
        if len(gang) < 2:
            return ""
        if any(self.fleet.servers[member].origin != "berth" for member in gang):
            return " Nova cannot move an affinity group as one."
        for member in gang:
            if reason := self.stays(member):
                return f" Its group cannot move as one because of {self.name(member)}: {reason}"
        if len(gang) > self.moves_left:
            return f" Moving its group as one takes {len(gang):,} moves, which is past the limit."
        return f" No other domain was found with room for all {len(gang):,} members."

    def _take(self, targets: Targets) -> None:
        tx = Transaction(self.fleet)
        for server, allocations in targets.items():
            self.moved[server] = self.fleet.servers[server]
            tx.put(arrived(self.fleet, self.moved[server], allocations))
        self._taken.append(_Taken(targets, tx))
