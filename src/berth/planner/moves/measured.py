"""Evening out measured load: move what most cools the hottest hosts over the next day."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask
from berth.load.expected import ExpectedLoad
from berth.model.errors import Invalid, quoted
from berth.model.schema.load import MEASURED
from berth.model.schema.plans import Ending, Figure, Leftover, Plan, Rebalance
from berth.planner.deadline import Deadline
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.goals import plan_moves
from berth.planner.moves.heat import Heat
from berth.planner.moves.objective import Objective
from berth.planner.moves.ordering import replay
from berth.planner.usage import free_of, local_classes

# A move must lower the busier of its two hosts by this share of a host, on average over the day.
_COST_OF_A_MOVE = 0.0005
_COST_OF_A_GB = 0.0001

_SERVERS_AT_ONCE = 250
_PAIRS_AT_ONCE = 50_000  # Servers times hosts.
_TARGETS_EACH = 3
_HOSTS_REMEMBERED = 256

# Choosing again pays where moves are few, and each must count.
_TAKEN_BACK = 4
_ROUNDS = 100
_PATIENCE = 30
_REVISED_UP_TO = 200  # Moves.
_MOST_LEFTOVERS = 20

_Size = TypeVar("_Size", float, Floats)


def plan_by_load(
    fleet: Fleet,
    goal: Rebalance,
    expected: ExpectedLoad,
    *,
    allowed: Mapping[str, Collection[str]] | None = None,
    deadline: Deadline | None = None,
) -> Plan:
    """As `plan_moves`, for the load that is expected of this very fleet."""
    _check_goal(goal, expected.resources)
    plan = plan_moves(
        fleet,
        goal,
        allowed=allowed,
        deadline=deadline,
        objective=lambda builder: BalanceMeasuredLoad(builder, goal, expected),
    )
    return replace(plan, unverified=plan.unverified + expected.unverified)


def goes_by_load(goal: Rebalance) -> bool:
    """Whether a goal is for `plan_by_load`. Raises if its fields do not go together."""
    if goal.by == "measured":
        _check_goal(goal, MEASURED)
    elif goal.above:
        raise Invalid("It is only for a rebalance by measured load.", field=("above",))
    return goal.by == "measured"


def _check_goal(goal: Rebalance, measured: Collection[str]) -> None:
    if goal.aim != "even":
        raise Invalid(f"The aim {goal.aim} goes by bookings. Leave `by` out.", field=("by",))
    for name in goal.resources:
        if name not in measured:
            message = f"Only {' and '.join(measured)} are measured, not {quoted(name)}."
            raise Invalid(message, field=("resources",))


@dataclass(frozen=True)
class _Departures:
    """The servers that may leave one host: what each needs, where it may go, and its size in GB."""

    servers: Ints
    needs: Ints
    allowed: Mask
    gigabytes: Floats


class BalanceMeasuredLoad(Objective):
    """Lower the fleet's `Heat` by moves that earn their cost. Disabled hosts do not count.

    Moves are chosen one at a time, the best first. Then a few are taken back and chosen afresh, for
    as long as that helps. Hosts and servers are indexes into `expected`, unless called rows or ids.
    """

    def __init__(self, builder: PlanBuilder, goal: Rebalance, expected: ExpectedLoad) -> None:
        super().__init__(builder)
        builder.keep_soft_rules = True
        self._expected = expected
        self._above, self._tolerance = goal.above / 100, goal.tolerance / 100
        self._rows = np.array([self.fleet.columns.rows[id_] for id_ in expected.hosts], np.intp)
        self._counted = self.fleet.columns.in_service()[self._rows]
        self._resources = _balanced_resources(goal, expected)
        self._heat = Heat(expected, self._counted, self._resources)
        self._before = self._heat.loads().copy()
        self._classes = local_classes(self.fleet, self.fleet.columns.stocks)
        free = [free_of(self.fleet, name)[self._rows] for name in self._classes]
        self._free = np.array(free, np.int64).reshape(len(free), len(self._rows))
        self._targets: dict[int, int] = {}
        self._moved = np.zeros(len(expected.servers), np.bool_)
        # Asked when a host is first looked at, since most never are.
        self._departures = lru_cache(_HOSTS_REMEMBERED)(self._find_departures)

    def advance(self) -> None:
        self._fill(checked=True)

    def improve(self) -> Ending:
        idle, rng = 0, np.random.default_rng(0)
        for _ in range(_ROUNDS if len(self._targets) <= _REVISED_UP_TO else 0):
            if idle == _PATIENCE or not self._targets or not self.builder.deadline.left:
                break
            taken_back = rng.permutation(list(self._targets))[:_TAKEN_BACK].tolist()
            idle = 0 if self._revise(taken_back) else idle + 1
        return self.cut_short() or "settled"

    def score(self) -> tuple[float, ...]:
        cost = sum(_cost(self._gigabytes(server)) for server in self._targets)
        return (self._heat.total() + cost / max(int(self._counted.sum()), 1),)

    def figures(self) -> list[Figure]:
        loads = self._before, self._heat.loads()
        found = [Figure("highest forecast load, %", *(_percent(x.max(initial=0)) for x in loads))]
        for n in np.flatnonzero(self._resources):
            hottest = (_percent(x[:, n].max(axis=0, initial=0).mean()) for x in loads)
            name = f"{self._expected.resources[n]} of the hottest host, the day's mean, %"
            found.append(Figure(name, *hottest))
        copied = round(sum(map(self._gigabytes, self._targets)), 1)
        return [*found, Figure("memory to copy, GB", 0, copied)]

    def left(self) -> list[Leftover]:
        """The hosts that are still expected to need more than they have."""
        peaks = self._heat.loads().max(axis=(1, 2))
        reason = self.builder.out_of_means() or "No move of its servers was found that is worth it."
        return [
            Leftover(
                self.fleet.providers[self._expected.hosts[host]].name,
                f"It is expected to reach {peaks[host]:.0%}. {reason}",
            )
            for host in np.argsort(-peaks)[:_MOST_LEFTOVERS]
            if peaks[host] > 1
        ]

    def warnings(self) -> list[str]:
        if self._expected.has_readings().any():
            return []
        return ["No server or host has fresh readings, so this plan rests on estimates."]

    def _fill(self, *, checked: bool) -> None:
        """Add the best move again and again. Only if `checked` are they made on the builder too."""
        stuck = ~self._counted
        while len(self._targets) < self.builder.max_moves and self.builder.deadline.left:
            hot = ~stuck & self._heat.stands_out(self._above, self._tolerance)
            if not hot.any():
                return
            sources = self._hottest(hot)
            move = self._best_move(sources)
            if move is None:
                stuck[sources] = True
            elif not checked or self._make(*move):
                self._send(*move)

    def _revise(self, taken_back: list[int]) -> bool:
        """Take back a few moves and choose afresh. Keep the outcome if it is better, and holds."""
        builder, best, score = self.builder, dict(self._targets), self.score()
        for server in taken_back:
            self._send(server, None)
        self._fill(checked=False)
        if self._targets != best and self.score() < score:
            steps = builder.steps()
            builder.undo(0)
            ids, rows = self._expected.servers, self._rows.tolist()
            if replay(builder, {ids[s]: rows[host] for s, host in self._targets.items()}):
                return True
            builder.restore(steps)
        for server in {server for server, _ in best.items() ^ self._targets.items()}:
            self._send(server, best.get(server))
        return False

    def _hottest(self, among: Mask) -> list[int]:
        """As many of these hosts as can be weighed at once."""
        hosts = np.flatnonzero(among)
        most = min(_SERVERS_AT_ONCE, _PAIRS_AT_ONCE // len(among))
        found, servers = [], 0
        for host in hosts[np.argsort(-self._heat.of_hosts()[hosts])[:_SERVERS_AT_ONCE]].tolist():
            found.append(host)
            if (servers := servers + len(self._departures(host).servers)) >= most:
                break
        return found

    def _best_move(self, sources: list[int]) -> tuple[int, int] | None:
        """The best move from these hosts, as a server and its target, if any earns its cost."""
        heat, parts = self._heat, [self._departures(host) for host in sources]
        servers = np.concatenate([part.servers for part in parts])
        open_ = np.concatenate([part.allowed for part in parts]) & ~self._moved[servers, None]
        needs = np.concatenate([part.needs for part in parts])
        for need, free in zip(needs.T, self._free, strict=True):
            open_ &= (need[:, None] <= free) | (need[:, None] == 0)
        rough = np.where(open_, heat.rough_costs(servers), np.inf)
        each = min(_TARGETS_EACH, len(self._rows))
        targets = np.argpartition(rough, each - 1, axis=1)[:, :each].ravel()
        which = np.repeat(np.arange(len(servers)), each)
        which, targets = which[open_[which, targets]], targets[open_[which, targets]]
        homes = self._expected.host_of[servers[which]]
        gain, relief = heat.gains(servers[which], homes, targets)
        cost = _cost(np.concatenate([part.gigabytes for part in parts])[which])
        worth = (gain > 0) & (relief > cost) & (heat.widest_gaps(homes, targets) > self._tolerance)
        if not worth.any():
            return None
        best = np.flatnonzero(worth)[(gain[worth] * (1 - cost[worth] / relief[worth])).argmax()]
        return int(servers[which[best]]), int(targets[best])

    def _make(self, server: int, target: int) -> bool:
        """Ask the builder for a move. After a refusal, do not ask for it or its like again."""
        id_ = self._expected.servers[server]
        if self.builder.move({id_: int(self._rows[target])}):
            return True
        part = self._departures(int(self._expected.host_of[server]))
        allowed = part.allowed[part.servers.tolist().index(server)]
        allowed &= self.builder.open_to(id_, given_room=True)[self._rows]
        allowed[target] = False
        return False

    def _send(self, server: int, target: int | None) -> None:
        """Move a server in the arithmetic alone; with no target, back home."""
        home = int(self._expected.host_of[server])
        source = self._targets.pop(server, home)
        if target is not None:
            self._targets[server] = target
        self._moved[server] = target is not None
        host, need = home if target is None else target, self._need(self._expected.servers[server])
        self._heat.move(server, source, host)
        self._free[:, source] += need
        self._free[:, host] -= need

    def _find_departures(self, host: int) -> _Departures:
        builder, known = self.builder, self._expected
        servers = np.flatnonzero(known.host_of == host)
        servers = servers[[not builder.stays(known.servers[server]) for server in servers]]
        ids = [known.servers[server] for server in servers]
        needs = np.array([self._need(id_) for id_ in ids], np.int64)
        allowed = np.array([builder.eligible(id_)[self._rows] for id_ in ids], np.bool_)
        allowed = allowed.reshape(len(ids), len(self._rows)) & self._counted
        allowed[:, host] = False
        gigabytes = np.array([self._gigabytes(server) for server in servers.tolist()])
        return _Departures(servers, needs.reshape(len(ids), len(self._classes)), allowed, gigabytes)

    def _need(self, id_: str) -> list[int]:
        need = self.builder.need(id_)
        return [need.get(name, 0) for name in self._classes]

    def _gigabytes(self, server: int) -> float:
        return self.builder.memory(self._expected.servers[server]) / 1024


def _balanced_resources(goal: Rebalance, expected: ExpectedLoad) -> Mask:
    """Those asked for; else those that have readings; else all, by their estimates."""
    if goal.resources:
        return np.isin(expected.resources, goal.resources)
    measured_now = expected.has_readings()
    return measured_now if measured_now.any() else ~measured_now


def _cost(gigabytes: _Size) -> _Size:
    return _COST_OF_A_MOVE + _COST_OF_A_GB * gigabytes


def _percent(share: float) -> float:
    return round(100 * float(share), 1)
