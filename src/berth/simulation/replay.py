"""Replaying a requests file in order, with no look at the lines to come."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from berth.files.fleet_parts import FleetFile
from berth.files.requests import RequestFile
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.records import Server
from berth.model.schema.specs import Deletion
from berth.scheduler.book import place, read_request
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


def load_fleet(file: FleetFile) -> Fleet:
    fleet = Fleet()
    apply_file(fleet, file)
    return fleet


def read_steps(fleet: Fleet, file: RequestFile) -> list[Step]:
    """Resolve every line first, so that a wrong one is found at once, whatever gets refused."""
    steps: list[Step] = []
    present: Counter[str] = Counter()
    for index, line in enumerate(file.requests):
        with file.located(index):
            if isinstance(line, Deletion):
                _check_deletion(line.delete, present)
                present[line.delete] -= 1
                steps.append(Removal(line.delete, file, index))
            else:
                order = read_request(fleet, line, PROJECT, USER)
                present.update(map(order.name_of, range(order.count)))
                steps.append(order)
    return steps


def _check_deletion(name: str, present: Counter[str]) -> None:
    if not present[name]:
        advice = did_you_mean(name, +present) or " Was it deleted already?"
        message = f"The lines above leave no server {quoted(name)}.{advice}"
        raise Invalid(message, field=("delete",))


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
) -> tuple[list[Result], float]:
    """Return a result for each server asked for, and the seconds that it took."""
    results: list[Result] = []
    started = time.perf_counter()
    for step in steps:
        with Transaction(fleet) as tx:
            if isinstance(step, Removal):
                _remove(tx, step)
            else:
                outcome = place(tx, step, strategy)
                for index in range(step.count):
                    end = outcome.decision.refusal or outcome.servers[index]
                    results.append(result(fleet, len(results) + 1, step, index, end))
        advance(1)
    return results, time.perf_counter() - started
