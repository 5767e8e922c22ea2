"""Emptying hosts in turn for maintenance, in as few waves as can be found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
from msgspec.structs import replace

from berth.fleet.index.arrays import Mask
from berth.model.schema.plans import Figure, Leftover, Step
from berth.planner.moves.builder import PlanBuilder
from berth.planner.moves.dependencies import with_dependencies
from berth.planner.moves.loads import Evenly
from berth.planner.moves.objective import Objective
from berth.planner.moves.ordering import replay
from berth.planner.moves.relocation import make_room, move_gang
from berth.planner.usage import capacity_of, enabled, free_of, local_classes, running_on, used_of
from berth.scheduler.scoring import strategy_named

_MISFITS_IN_A_ROW = 25

# For each anti-affinity rule, as its group's id and its scope, one domain that has a member.
_Domains = dict[tuple[str, str], int]


@dataclass(frozen=True)
class _Wave:
    """Hosts that are empty together, once the builder's steps up to the mark `end` are taken."""

    hosts: list[int]
    end: int


class RollHosts(Objective):
    """A wave takes members of an anti-affinity group from only one of its domains."""

    def __init__(self, builder: PlanBuilder, hosts: Mask, classes: list[str]) -> None:
        super().__init__(builder)
        builder.staging = True
        self._evenly = Evenly(classes)
        self._hosts = hosts
        self._classes = local_classes(self.fleet, self.fleet.columns.stocks)
        self._enabled = enabled(self.fleet)
        self._domains_at_start = {r: self._domains_on(r) for r in np.flatnonzero(hosts).tolist()}
        self._room = {
            name: int(np.maximum(free_of(self.fleet, name), 0)[self._enabled].sum())
            for name in self._classes
            if used_of(self.fleet, name).any()
        }
        self._size = sum(
            (capacity_of(self.fleet, name) / max(room, 1) for name, room in self._room.items()),
            np.zeros(len(hosts)),
        )
        self._waves: list[_Wave] = []

    def advance(self) -> None:
        builder = self.builder
        self._roll(largest_first=True)
        if not self.unbeatable() and builder.deadline.left:
            waves = self._waves
            with builder.kept_if_better(self.score):
                steps = builder.steps()
                builder.undo(0)
                self._roll(largest_first=False)
            if builder.steps() == steps:
                self._waves = waves

    def score(self) -> tuple[float, ...]:
        return int(self._pending().sum()), len(self._waves)

    def unbeatable(self) -> bool:
        return self.score() <= (0, self._fewest_waves())

    def figures(self) -> list[Figure]:
        return [
            Figure("waves", 0, len(self._waves), self._fewest_waves()),
            Figure("hosts left to empty", int(self._hosts.sum()), self.score()[0]),
        ]

    def left(self) -> list[Leftover]:
        return [
            Leftover(self.fleet.columns.provider(row).name, self._why_not_emptied(row))
            for row in np.flatnonzero(self._pending()).tolist()
        ]

    def written(self) -> tuple[Step, ...]:
        moves, steps, start = self.builder.bare_steps(), [], 0
        for number, wave in enumerate(self._waves, 1):
            steps += [replace(step, wave=number) for step in moves[start : wave.end]]
            steps += [Step((), wave=number, emptied=self._name(row)) for row in sorted(wave.hosts)]
            start = wave.end
        return with_dependencies(self.fleet, self.builder.mobility.rules, steps)

    def disables(self) -> list[str]:
        rows = (row for wave in self._waves for row in wave.hosts)
        return [self._name(row) for row in sorted(rows) if self._enabled[row]]

    def _name(self, row: int) -> str:
        return self.fleet.columns.provider(row).name

    def _pending(self) -> Mask:
        pending = self._hosts.copy()
        pending[[row for wave in self._waves for row in wave.hosts]] = False
        return pending

    def _roll(self, *, largest_first: bool) -> None:
        self._waves = []
        while self.builder.deadline.left and (hosts := self._next_wave(largest_first)):
            self._waves.append(_Wave(hosts, self.builder.mark()))
        self.builder.closed = self.fleet.columns.nothing()

    def _next_wave(self, largest_first: bool) -> list[int]:
        """Find the hosts of a wave with servers packed tight, and then spread them if that fits."""
        builder, pending = self.builder, self._pending()
        domains = {}
        for row in np.flatnonzero(pending).tolist():
            if not any(builder.stays(server.id) for server in running_on(self.fleet, row)):
                domains[row] = self._domains_on(row)
        # A group needs a wave for each of its domains, so the widest must not miss one.
        width = Counter(rule for rule, _ in {p for each in domains.values() for p in each.items()})
        order = sorted(
            domains,
            key=lambda row: (
                -max((width[rule] for rule in domains[row]), default=0),
                -self._size[row] if largest_first else self._size[row],
            ),
        )
        hosts, destinations = self._sketch_wave(order, domains, pending)
        self._close(hosts)
        builder.strategy = self._evenly
        if self._empty(hosts, [~pending], by_any_means=False) or replay(builder, destinations):
            return hosts
        # The sketch's detours cannot be cut out, so make do with its first host.
        self._close(hosts[:1])
        builder.strategy = strategy_named("pack")
        return hosts[:1] if self._empty(hosts[:1], [], by_any_means=True) else []

    def _sketch_wave(
        self, order: list[int], domains: dict[int, _Domains], pending: Mask
    ) -> tuple[list[int], dict[str, int]]:
        """Add hosts in this order for as long as the rest can take their servers."""
        builder, hosts, misfits = self.builder, list[int](), 0
        builder.strategy = strategy_named("pack")
        lost: _Domains = {}
        counts = {row: len(running_on(self.fleet, row)) for row in order}
        moves_left, first_step = builder.moves_left, builder.mark()
        # A server that lands on a host that joins this wave must move again.
        last_in_line = pending.copy()
        last_in_line[order[: len(order) // 2]] = False
        with builder.sketching():
            for row in order:
                if misfits == _MISFITS_IN_A_ROW or not builder.deadline.left:
                    break
                if counts[row] > moves_left or any(
                    lost.get(rule, domain) != domain for rule, domain in domains[row].items()
                ):
                    continue
                self._close([*hosts, row])
                if not self._has_room_for(row):
                    continue
                if self._empty([row], [~pending, last_in_line], by_any_means=not hosts):
                    hosts.append(row)
                    lost |= domains[row]
                    moves_left, misfits = moves_left - counts[row], 0
                else:
                    misfits += 1
            ends = {s: builder.host(s) for step in builder.steps()[first_step:] for s in step}
        return hosts, {server: row for server, row in ends.items() if row != builder.host(server)}

    def _close(self, hosts: list[int]) -> None:
        self.builder.closed = self.fleet.columns.nothing()
        self.builder.closed[hosts] = True

    def _has_room_for(self, row: int) -> bool:
        """Whether the open hosts, taken as one, could take a host's servers."""
        open_hosts = self._enabled & ~self.builder.closed
        needs = [self.builder.need(server.id) for server in running_on(self.fleet, row)]
        return all(
            sum(need.get(name, 0) for need in needs)
            <= np.maximum(free_of(self.fleet, name), 0)[open_hosts].sum()
            for name in self._room
        )

    def _empty(self, hosts: list[int], preferred: list[Mask], *, by_any_means: bool) -> bool:
        """Move every server off these hosts, or none."""
        builder, anywhere = self.builder, self.fleet.columns.is_host
        mark = builder.mark()
        servers = [server.id for row in hosts for server in running_on(self.fleet, row)]
        for server in sorted(servers, key=builder.size, reverse=True):
            if not (
                not builder.closed[builder.host(server)]  # It has left with its group.
                or any(builder.move({server: among}) for among in (*preferred, anywhere))
                or move_gang(builder, server, anywhere)
                or (by_any_means and make_room(builder, server, anywhere))
            ):
                builder.undo(mark)
                return False
        return True

    def _domains_on(self, row: int) -> _Domains:
        return {
            (group.id, rule.scope): int(self.fleet.labels.domains(rule.scope)[row])
            for server in running_on(self.fleet, row)
            for group in self.fleet.groups_of(server.id)
            for rule in group.rules
            if rule.apart
        }

    def _fewest_waves(self) -> int:
        """A lower bound for the hosts that are emptied."""
        done = self._hosts & ~self._pending()
        return max([int(done.any()), *self._waves_for_room(done), *self._waves_for_groups(done)])

    def _waves_for_room(self, done: Mask) -> Iterator[int]:
        """The capacity of a wave's hosts can be no more than the fleet's free room."""
        for name, room in self._room.items():
            yield ceil(capacity_of(self.fleet, name)[done & self._enabled].sum() / max(room, 1))

    def _waves_for_groups(self, done: Mask) -> Iterator[int]:
        rows = np.flatnonzero(done).tolist()
        held = {pair for row in rows for pair in self._domains_at_start[row].items()}
        return iter(Counter(rule for rule, _ in held).values())

    def _why_not_emptied(self, row: int) -> str:
        builder = self.builder
        servers = [server.id for server in running_on(self.fleet, row)]
        stuck = next((s for s in servers if builder.stays(s)), None)
        if stuck is None and (reason := builder.out_of_means()):
            return reason
        stuck = stuck or next((s for s in servers if not builder.open_to(s).any()), None)
        if stuck is not None:
            return f"{builder.name(stuck)} stays: {builder.why_not_moved(stuck)}"
        if len(servers) > builder.moves_left:
            return f"Its {len(servers):,} servers would take the plan past its limit on moves."
        return "No way was found for the other hosts to take all its servers at once."
