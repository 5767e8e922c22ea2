"""Replaying a requests file in order, with no look at the lines to come."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from berth.files.fleet_parts import FleetFile
from berth.files.requests import RequestFile
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.limits import MAX_COUNT, MAX_NAME
from berth.model.records import Server
from berth.model.schema.specs import Deletion
from berth.planner.capacity.spare import place_keeping_spare
from berth.scheduler.book import read_request
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.scoring import Strategy
from berth.simulation.results import Result, result
from berth.simulation.scheduler import PROJECT, USER, apply_file


class Removal(NamedTuple):
    """A `delete` line, and where it stands."""

    name: str
    file: RequestFile
    position: int


Step = ResolvedRequest | Removal

_STEM = MAX_NAME - len(f"-{MAX_COUNT}")  # So much of a long name outlives its numbering.


def load_fleet(file: FleetFile) -> Fleet:
    fleet = Fleet()
    apply_file(fleet, file)
    return fleet


def read_steps(fleet: Fleet, file: RequestFile) -> list[Step]:
    """Resolve every line first, so that a wrong one is found at once, whatever gets refused."""
    steps: list[Step] = []
    deletable = _Deletable(fleet, file)
    for index, line in enumerate(file.requests):
        with file.located(index):
            if isinstance(line, Deletion):
                if not deletable.take(line.delete):
                    raise _no_such_server(line.delete, steps)
                steps.append(Removal(line.delete, file, index))
            else:
                request = read_request(fleet, line, PROJECT, USER, explained=False)
                deletable.add(request)
                steps.append(request)
    return steps


class _Deletable:
    """How many servers have each name so far. Only the names that some line deletes are counted."""

    def __init__(self, fleet: Fleet, file: RequestFile) -> None:
        names = {line.delete for line in file.requests if isinstance(line, Deletion)}
        self._present = {name: len(fleet.named(Server, name)) for name in names}
        self._numbers: dict[str, set[int]] = {}  # By the stem of a name such as `db-3`.
        for stem, _, number in (name.rpartition("-") for name in names):
            if number.isdecimal() and 1 <= int(number) <= MAX_COUNT:
                self._numbers.setdefault(stem[:_STEM], set()).add(int(number))

    def add(self, request: ResolvedRequest) -> None:
        numbers = self._numbers.get(request.name[:_STEM], ()) if request.count > 1 else [1]
        for name in (request.name_of(n - 1) for n in numbers if n <= request.count):
            if name in self._present:
                self._present[name] += 1

    def take(self, name: str) -> bool:
        self._present[name] -= 1
        return self._present[name] >= 0


def _no_such_server(name: str, earlier: Sequence[Step]) -> Invalid:
    deleted = {step.name for step in earlier if isinstance(step, Removal)}
    requests = (step for step in earlier if isinstance(step, ResolvedRequest))
    names = (request.name_of(index) for request in requests for index in range(request.count))
    advice = (
        did_you_mean(name, (n for n in names if n not in deleted)) or " Was it deleted already?"
    )
    return Invalid(f"The lines above leave no server {quoted(name)}.{advice}", field=("delete",))


def _remove(tx: Transaction, step: Removal) -> None:
    """Only booked servers make a name ambiguous, so a refused request may be tried again."""
    servers = tx.fleet.named(Server, step.name)
    if len(servers) > 1:
        with step.file.located(step.position):
            message = f"{len(servers)} servers are named {quoted(step.name)}."
            raise Invalid(f"{message} Give each its own name.", field=("delete",))
    for server in servers:
        delete_server(tx, server)


def replay(
    fleet: Fleet,
    steps: Sequence[Step],
    strategy: Strategy,
    advance: Callable[[int], None] = lambda steps: None,
    *,
    spell_out: bool = True,
) -> tuple[list[Result], float]:
    """Return a result for each server asked for, and the seconds that it took.

    Unless told to `spell_out` refusals, one result stands for all the servers of a refused request.
    """
    results: list[Result] = []
    asked = 0
    started = time.perf_counter()
    for step in steps:
        with Transaction(fleet) as tx:
            if isinstance(step, Removal):
                _remove(tx, step)
            else:
                outcome = place_keeping_spare(tx, step, strategy)
                refusal = outcome.decision.refusal
                if refusal and not spell_out:
                    first = result(fleet, asked + 1, step, 0, refusal)
                    results.append(replace(first, count=step.count))
                else:
                    for index in range(step.count):
                        end = refusal or outcome.servers[index]
                        results.append(result(fleet, asked + index + 1, step, index, end))
                asked += step.count
        advance(1)
    return results, time.perf_counter() - started
