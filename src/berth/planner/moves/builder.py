"""A plan of moves in the making, played out on the fleet so that every step is a checked one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from berth.fleet.edits.moves import hold
from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints, Mask
from berth.fleet.transaction import Transaction
from berth.fleet.views import by_provider_name
from berth.model.demand import Resources
from berth.model.errors import Conflict
from berth.model.prose import counted
from berth.model.records import Allocations, Group, Pinning, Server, affinity_group
from berth.model.schema.decisions import Refusal
from berth.model.schema.plans import Move, Step
from berth.planner.capacity.spare import spare_check
from berth.planner.deadline import Deadline
from berth.planner.moves.dependencies import with_dependencies
from berth.planner.moves.mobility import Mobility
from berth.planner.moves.steps import Targets, arrived, check_together, without_affinity
from berth.planner.usage import free_of, running_on
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel, funnel_for, restrictions_for
from berth.scheduler.fit.tree import assign
from berth.scheduler.request import Evaluation, GroupRule, ResolvedRequest, Restriction
from berth.scheduler.schedule import choose, feasible_hosts
from berth.scheduler.scoring import Strategy
from berth.scheduler.scoring.ranking import dislike

_NOT_WANTED = wording.being("of no help")
_UNLIMITED = 1 << 40


@dataclass(frozen=True, slots=True)
class _Taken:
    """A step that has been played out. `sources` has the host that each server left."""

    targets: Targets
    sources: dict[str, int]
    first_moves: list[str]
    tx: Transaction


class PlanBuilder:
    """The steps of a plan so far. Servers are given by id and hosts by row.

    Hosts that are `closed` take nobody, and `strategy` picks among those that would do. With
    `keep_soft_rules`, no move makes one worse, and with `keep_spare` none breaks that rule.
    Only with `staging` may a server move twice.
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
        self.mobility = mobility
        self.deadline = deadline
        self.max_moves = max_moves
        self.strategy = strategy
        self.closed: Mask = fleet.columns.nothing()
        self.keep_soft_rules = False
        self.keep_spare = False
        self.staging = False
        self.is_sketching = False
        self.moved: dict[str, Server] = {}  # As they were.
        self.moves_made = 0
        self.free_at_start = {name: free_of(fleet, name) for name in fleet.columns.stocks}
        self._hosts: dict[str, int] = {}  # Of the servers that have moved.
        self._homes: dict[str, int] = {}
        self._taken: list[_Taken] = []
        self._stays: dict[str, str | None] = {}

    # Servers

    def name(self, server: str) -> str:
        return self.fleet.servers[server].name or server

    def host(self, server: str) -> int:
        row = self._hosts.get(server)
        return self.home(server) if row is None else row

    def home(self, server: str) -> int:
        """Where it was before the plan."""
        if server not in self._homes:
            self._homes[server] = self.mobility.row(self._original(server))
        return self._homes[server]

    def is_away(self, server: str) -> bool:
        return server in self.moved and self.host(server) != self.home(server)

    def stays(self, server: str) -> str | None:
        if server not in self._stays:
            self._stays[server] = self.mobility.stays(self._original(server))
        return self._stays[server]

    def may_move(self, server: str) -> bool:
        if server not in self.fleet.servers or self.stays(server):
            return False
        if server not in self.moved or self.is_sketching:
            return True
        # A guest that has restarted has another CPU, so the rest of the plan leaves it alone.
        return self.staging and self.mobility.how(self.moved[server]) != "restart"

    def movable_on(self, row: int) -> list[str]:
        """Those that came in this plan included."""
        return [server.id for server in running_on(self.fleet, row) if not self.stays(server.id)]

    def need(self, server: str) -> Resources:
        return self.mobility.need(self._original(server))

    def memory(self, server: str) -> int:
        """The megabytes that a move of it copies."""
        return self.need(server).get("MEMORY_MB", 0)

    def size(self, server: str) -> float:
        """As a share of the largest host, added up over classes."""
        return sum(n / self._largest.get(name, 1) for name, n in self.need(server).items())

    def kind(self, server: str) -> object:
        """Equal for servers of which either fits wherever the other does."""
        grouped = server in self.fleet.memberships
        return server if grouped else self.mobility.kind(self._original(server))

    def binding_groups(self, server: str) -> list[Group]:
        """A server's groups, but for those whose rules are waived."""
        return [g for g in self.fleet.groups_of(server) if g.id not in self.mobility.rules.waived]

    def gang(self, server: str) -> list[str]:
        """The members that change domain together with a server, itself included.

        Affinity groups of the same scopes that share a member can only move as one.
        """
        first = affinity_group(self.binding_groups(server))
        if first is None:
            return [server]
        groups, gang = [first], set[str]()
        for group in groups:
            rule = next(rule for rule in group.rules if rule.policy == "affinity")
            seated = self.fleet.occupancy(group.id, rule).seats.keys() & self.fleet.servers
            for other in {g for member in seated - gang for g in self.binding_groups(member)}:
                if other not in groups and _affinity_scopes(other) == _affinity_scopes(first):
                    groups.append(other)
            gang |= seated
        return sorted(gang, key=lambda member: self.fleet.servers[member].number)

    # Where they could go

    def eligible(self, server: str) -> Mask:
        """The hosts that could take it if they had room and its group allowed."""
        return self.mobility.eligible(self._original(server)) & ~self.closed

    def open_to(self, server: str, *, given_room: bool = False) -> Mask:
        """The hosts that pass every filter now. A provider tree may still fail to fit."""
        evaluation = Evaluation.of(self.fleet, self._request(server))
        if not given_room:
            return funnel_for(evaluation).passed & self.eligible(server)
        restrictions = [s for s in restrictions_for(evaluation) if s.filter != "capacity"]
        return Funnel.of(self.fleet.columns, restrictions).passed & self.eligible(server)

    def dislike(self, server: str, soft: GroupRule) -> Ints:
        """By host, how much a soft rule would mind the server there."""
        evaluation = Evaluation(self.fleet, self.mobility.request(self._original(server)), ())
        return dislike(evaluation, soft).take(self.fleet.labels.domains(soft.rule.scope))

    def gang_request(self, server: str, among: Mask) -> ResolvedRequest:
        """What a server asks of these hosts when its whole affinity group changes domain."""
        wanted = Restriction("labels", among, _NOT_WANTED)
        return without_affinity(self._request(server)).restricted(wanted)

    def why_not_moved(self, server: str) -> str:
        if reason := self.stays(server):
            return reason
        outcome = choose(self.fleet, self._request(server), self.strategy)
        if isinstance(outcome, Refusal):
            return outcome.message + self._why_not_together(server)
        return self.out_of_means() or "No move of it was found that helps."

    def out_of_means(self) -> str | None:
        if not self.moves_left:
            return f"The limit of {counted(self.max_moves, 'move')} is reached."
        return None if self.deadline.left else "The search ended before it got there."

    # Steps

    @property
    def moves_left(self) -> int:
        return self.max_moves - self.moves_made

    @property
    def plain(self) -> bool:
        """Whether host totals and hard rules are all there is to keep, and to gain by."""
        groups = map(self.fleet.all(Group).__getitem__, self.fleet.in_group)
        soft = self.keep_soft_rules and any(not r.hard for group in groups for r in group.rules)
        # Affinity groups of different scopes that share a member are never moved as one.
        linked = any(
            sum(bool(_affinity_scopes(group)) for group in self.fleet.groups_of(id_)) > 1
            for id_, membership in self.fleet.memberships.items()
            if membership.groups[1:]
        )
        beyond = soft or linked or self.staging or self.mobility.rules.overcommit
        return self.fleet.columns.flat and not (beyond or self.fleet.all(Pinning))

    def effort(self) -> tuple[int, int]:
        """The moves made and the memory that they copy. Between equal results, less is better."""
        servers = (server for step in self._taken for server in step.targets)
        return self.moves_made, sum(map(self.memory, servers))

    def move(self, step: Mapping[str, int | Mask]) -> bool:
        """Add a step, if it holds. Each server goes to the given host, or the best of several."""
        if len(step) > self.moves_left or not all(map(self.may_move, step)):
            return False
        if len(step) > 1:
            targets = self._together(step)
        else:
            ((server, where),) = step.items()
            allocations = self._fit_alone(server, where)
            targets = {server: allocations} if allocations else None
        if not targets:
            return False
        check = spare_check(self.fleet) if self.keep_spare and not self.is_sketching else None
        self._take(targets)
        if check and check(map(self.host, targets)):
            self.undo(self.mark() - 1)
            return False
        return True

    def mark(self) -> int:
        return len(self._taken)

    def undo(self, mark: int) -> None:
        while len(self._taken) > mark:
            step = self._taken.pop()
            step.tx.rollback()
            self.moves_made -= len(step.targets)
            self._hosts |= step.sources
            for server in step.first_moves:
                del self.moved[server]

    def steps(self) -> list[Targets]:
        return [step.targets for step in self._taken]

    def restore(self, steps: list[Targets]) -> None:
        """Go back to what `steps` once returned."""
        self.undo(0)
        self.extend(steps)

    def extend(self, steps: list[Targets]) -> None:
        """Take steps again that were undone from this very point."""
        for targets in steps:
            self._take(targets)

    @contextmanager
    def kept_if_better(
        self, score: Callable[[], tuple[float, ...]]
    ) -> Iterator[Callable[[], None]]:
        """Put the plan back unless the block lowers its score, or else its effort.

        Yields a function that puts it back whatever the score.
        """
        best, steps = (score(), self.effort()), self.steps()
        given_up: list[bool] = []
        yield lambda: given_up.append(True)
        if given_up or (score(), self.effort()) >= best:
            self.restore(steps)

    def destinations(self) -> dict[str, int]:
        """The host of each server that is no longer where it was before the plan."""
        return {server: self.host(server) for server in self.moved if self.is_away(server)}

    @contextmanager
    def sketching(self) -> Iterator[None]:
        """Let servers move any number of times, and then undo those steps."""
        mark, max_moves = self.mark(), self.max_moves
        self.is_sketching, self.max_moves = True, _UNLIMITED
        try:
            yield
        finally:
            self.is_sketching, self.max_moves = False, max_moves
            self.undo(mark)

    def doubts(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """For each move, its server and what Berth could not check about it."""
        for taken in self._taken:
            for server, allocations in taken.targets.items():
                row = self.fleet.host_rows(allocations)[0]
                yield server, self.mobility.doubts(self.moved[server], row)

    def written(self) -> tuple[Step, ...]:
        """The steps as a plan gives them."""
        return with_dependencies(self.fleet, self.mobility.rules, self.bare_steps())

    def bare_steps(self) -> list[Step]:
        """The steps, with no word on which waits for which."""
        steps = []
        for taken in self._taken:
            moves = tuple(self._written(server, taken) for server in taken.targets)
            group = affinity_group(self.binding_groups(moves[0].server)) if moves[1:] else None
            steps.append(Step(moves, group.name if group else None))
        return steps

    def _written(self, server: str, taken: _Taken) -> Move:
        original, allocations = self.moved[server], taken.targets[server]
        rows = taken.sources[server], self.fleet.host_rows(allocations)[0]
        source, target = (self.fleet.columns.provider(row).name for row in rows)
        named, how = by_provider_name(self.fleet, allocations), self.mobility.how(original)
        return Move(server, self.name(server), original.origin, source, target, named, how)

    def _original(self, server: str) -> Server:
        return self.moved.get(server) or self.fleet.servers[server]

    @cached_property
    def _largest(self) -> dict[str, int]:
        return {n: int(s.tree_capacity.max()) or 1 for n, s in self.fleet.columns.stocks.items()}

    def _request(self, server: str) -> ResolvedRequest:
        request = self.mobility.request(self._original(server))
        elsewhere = self.fleet.columns.is_host.copy()
        elsewhere[self.host(server)] = False
        return request.restricted(
            Restriction("disabled", ~self.closed, wording.being("to be emptied")),
            Restriction("labels", elsewhere, wording.being("its present host")),
            *self._no_worse(request),
        )

    def _no_worse(self, request: ResolvedRequest) -> Iterator[Restriction]:
        for soft in request.rules(hard=False) if self.keep_soft_rules else ():
            disliked = self.dislike(request.member, soft)
            passes = disliked <= disliked[self.host(request.member)]
            phrase = wording.being(f"worse for its {soft.rule.policy} rule")
            yield Restriction("group", passes, phrase)

    def _fit_alone(self, server: str, where: int | Mask) -> Allocations | None:
        if isinstance(where, np.ndarray):
            return self._fit(self._request(server), where)
        with self.fleet.released(self.mobility.overdraft(self.fleet.servers[server], where)):
            # Putting moves in order tries many that plainly do not fit yet.
            columns, need = self.fleet.columns, self.need(server)
            if columns.flat and any(columns.free(where, c) < n for c, n in need.items()):
                return None
            return self._fit(self._request(server), where)

    def _fit(self, request: ResolvedRequest, where: int | Mask) -> Allocations | None:
        among = where if isinstance(where, np.ndarray) else np.arange(len(self.closed)) == where
        request = request.restricted(Restriction("labels", among, _NOT_WANTED))
        for row in feasible_hosts(self.fleet, request, self.strategy):
            allocations = assign(
                Evaluation.of(self.fleet, request), row, self.strategy.provider_costs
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
            check_together(self.fleet, targets, self.mobility.rules.waived)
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
        sources = {server: self.host(server) for server in targets}
        first_moves = [server for server in targets if server not in self.moved]
        tx = Transaction(self.fleet)
        for server, allocations in targets.items():
            now = self.fleet.servers[server]
            how = self.mobility.how(self.moved.setdefault(server, now))
            tx.put(arrived(self.fleet, now, allocations, how))
            self._hosts[server] = self.fleet.host_rows(allocations)[0]
        self.moves_made += len(targets)
        self._taken.append(_Taken(targets, sources, first_moves, tx))


def _affinity_scopes(group: Group) -> set[str]:
    return {rule.scope for rule in group.rules if rule.policy == "affinity"}
