"""A few hosts and their servers as a CP-SAT model of where everything ends up.

The model only proposes. It knows nothing of the order of moves or of provider trees, so a
proposal counts only once the builder has replayed it through the fleet's own checks.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ortools.sat.python import cp_model

from berth.fleet.index.occupancy import Occupancy
from berth.model.records import Group, Rule
from berth.planner.deadline import Deadline
from berth.planner.moves.builder import PlanBuilder

Expression = Any  # A CP-SAT linear expression, or a plain integer.

_MEMORY_UNITS = 64  # In the largest server.


class Neighbourhood:
    """The model of where some servers end up, among some `hosts` and those that they came from.

    `exhausted` turns true once no better proposal exists.
    """

    def __init__(self, builder: PlanBuilder, hosts: Sequence[int], servers: Sequence[str]) -> None:
        self.model = cp_model.CpModel()
        self.hosts = hosts
        self.exhausted = False
        self._builder = builder
        self._at: dict[str, dict[int, Expression]] = {}
        self._on: dict[int, dict[str, Expression]] = defaultdict(dict)
        for server in servers:
            self._add_server(server)
        self.all_hosts = sorted({*hosts, *self._on})
        self._moves = sum(1 - self._at[server][builder.home(server)] for server in servers)
        self._moves_now = sum(map(builder.is_away, servers))
        self.model.add(self._moves <= builder.moves_left + self._moves_now)
        self._keep_capacity()
        self.excess: dict[str, Expression] = defaultdict(int)  # By group id.
        groups = (group for server in servers for group in builder.binding_groups(server))
        for group in {group.id: group for group in groups}.values():
            for rule in group.rules:
                if rule.hard:
                    self.excess[group.id] += self._keep_rule(group, rule)

    def servers_on(self, row: int) -> dict[str, Expression]:
        """Whether each of the model's servers ends on this host."""
        return self._on[row]

    def used(self, row: int, name: str) -> Expression:
        builder, stock = self._builder, self._builder.fleet.columns.stock(name)
        total = int(stock.tree_capacity[row] - stock.tree_free[row])
        for server, there in self._on[row].items():
            total += builder.need(server).get(name, 0) * (there - (builder.host(server) == row))
        return total

    def proposals(
        self, cost: Expression, cost_now: int, seconds: float, deadline: Deadline
    ) -> Iterator[dict[str, int]]:
        """Yield ever worse hosts for the servers, each better than now by cost, or else by moves.

        Between equals, the one that moves the least memory comes first.
        """
        weight = len(self._at) + 1
        self.model.add(cost * weight + self._moves < cost_now * weight + self._moves_now)
        memory, most = self._memory_moved()
        self.model.minimize((cost * weight + self._moves) * (most + 1) + memory)
        until = deadline.left - seconds
        while deadline.left > max(until, 0):
            solver = cp_model.CpSolver()
            solver.parameters.max_time_in_seconds = deadline.left - max(until, 0)
            solver.parameters.num_workers = 1
            solver.parameters.catch_sigint_signal = False
            status = _solve(solver, self.model, deadline)
            if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                self.exhausted = status == cp_model.INFEASIBLE
                return
            chosen = {
                server: next(row for row, there in options.items() if solver.value(there))
                for server, options in self._at.items()
            }
            self.exhausted = status == cp_model.OPTIMAL
            yield chosen
            self.model.add_bool_or([~self._at[server][row] for server, row in chosen.items()])

    def _memory_moved(self) -> tuple[Expression, int]:
        """In coarse units, which keep the solver's numbers small; and the most that it can be."""
        builder = self._builder
        largest = max(max(map(builder.memory, self._at)), 1)
        units = {server: _MEMORY_UNITS * builder.memory(server) // largest for server in self._at}
        moved = sum(n * (1 - self._at[s][builder.home(s)]) for s, n in units.items())
        return moved, sum(units.values())

    def _add_server(self, server: str) -> None:
        builder = self._builder
        eligible, home = builder.eligible(server), builder.home(server)
        rows = dict.fromkeys([home, *(row for row in self.hosts if eligible[row])])
        self._at[server] = {row: self.model.new_bool_var("") for row in rows}
        self.model.add_exactly_one(self._at[server].values())
        for row, there in self._at[server].items():
            self._on[row][server] = there

    def _keep_capacity(self) -> None:
        """A host that is over capacity may stay so, as long as nothing arrives."""
        builder = self._builder
        for row, servers in list(self._on.items()):
            for name in sorted({name for server in servers for name in builder.need(server)}):
                capacity = int(builder.fleet.columns.stock(name).tree_capacity[row])
                fits = self.used(row, name) <= capacity
                if builder.free_at_start[name][row] >= 0:
                    self.model.add(fits)
                    continue
                for server, there in servers.items():
                    if builder.home(server) != row and name in builder.need(server):
                        self.model.add(fits).only_enforce_if(there)

    def _keep_rule(self, group: Group, rule: Rule) -> Expression:
        """Let nobody enter a domain against the rule. Returns the model's twin of `excess`."""
        occupancy = self._builder.fleet.occupancy(group.id, rule)
        domain_of = self._builder.fleet.labels.domains(rule.scope)
        units: dict[int, dict[object, list[Expression]]] = defaultdict(lambda: defaultdict(list))
        entries: dict[int, list[tuple[object, Expression]]] = defaultdict(list)
        at_start: set[int] = set()
        for member, seat in occupancy.seats.items():
            pooled = rule.apart and occupancy.pools(seat.partition)
            unit = (seat.partition,) if pooled else member
            if member not in self._at:
                at_start |= seat.domains
                for domain in seat.domains:
                    units[domain][unit].append(1)
                continue
            home = int(domain_of[self._builder.home(member)])
            at_start.add(home)
            for row, there in self._at[member].items():
                units[int(domain_of[row])][unit].append(there)
                if domain_of[row] != home:
                    entries[int(domain_of[row])].append((unit, there))
        loads = {d: sum(map(self._any, found.values())) for d, found in units.items()}
        if rule.apart:
            return self._keep_apart(occupancy, loads, entries)
        members = len(occupancy.seats)
        for domain in entries.keys() - at_start:
            for _, there in entries[domain]:
                self.model.add(loads[domain] == members).only_enforce_if(there)
        return members - self.largest(list(loads.values()), members)

    def _keep_apart(
        self,
        occupancy: Occupancy,
        loads: dict[int, Expression],
        entries: dict[int, list[tuple[object, Expression]]],
    ) -> Expression:
        most = occupancy.rule.max
        for domain, arrivals in entries.items():
            for unit, there in arrivals:
                # A member may join its own partition even in a domain that is in breach.
                if not (isinstance(unit, tuple) and domain in occupancy.breaches()):
                    self.model.add(loads[domain] <= most).only_enforce_if(there)
        return sum(self.largest([load - most, 0], len(occupancy.seats)) for load in loads.values())

    def largest(self, values: Sequence[Expression], at_most: int) -> Expression:
        if all(isinstance(value, int) for value in values):
            return max(values, default=0)
        result = self.model.new_int_var(0, at_most, "")
        self.model.add_max_equality(result, values)
        return result

    def _any(self, flags: list[Expression]) -> Expression:
        return flags[0] if len(flags) == 1 else self.largest(flags, 1)


def _solve(solver: cp_model.CpSolver, model: cp_model.CpModel, deadline: Deadline) -> Any:
    """Solve on another thread, so that this one can take a signal and call the search off."""
    statuses: list[Any] = []
    thread = threading.Thread(target=lambda: statuses.append(solver.solve(model)), daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.05)
        if deadline.stopped:
            solver.stop_search()
    return statuses[0]
