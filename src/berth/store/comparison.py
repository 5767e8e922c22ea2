"""Comparing this process's memory with the database, while both go on changing."""

from collections.abc import Iterator
from typing import NamedTuple

from berth.model.errors import Unavailable
from berth.model.records import KINDS, Record
from berth.store import codec, tables
from berth.store.database import Database
from berth.store.fair_share import SYSTEM
from berth.store.replica import Position, Replica, logged_commits, read_head

_PAGE = 2_000


class Difference(NamedTuple):
    table: str
    id: str
    problem: str


def differences(database: Database, replica: Replica) -> list[Difference]:
    found: list[Difference] = []
    with database.transaction(write=False) as connection:
        stored_at = read_head(connection)
        replica.refresh()
        with replica.held(SYSTEM):
            held_at = replica.position
            held = {name: dict(replica.fleet.all(kind)) for name, kind in KINDS.items()}
        recent = set(_changed_between(database, stored_at, held_at))
        for name, table in tables.records.items():
            problems = {}
            for page in tables.pages(connection, table, _PAGE):
                for id_, body in page:
                    if problem := _problem(name, id_, body, held[name].pop(id_, None)):
                        problems[id_] = problem
            problems |= dict.fromkeys(held.pop(name), "is in memory only")
            found += (
                Difference(name, id_, problem)
                for id_, problem in problems.items()
                if (KINDS[name], id_) not in recent
            )
    return found


def _problem(table: str, id_: str, body: str, held: Record | None) -> str | None:
    try:
        stored = codec.read_row(table, id_, body)
    except Unavailable:
        return "cannot be read, so Berth would not start"
    if held is None:
        return "is in the database only"
    return None if held == stored else "differs"


def _changed_between(
    database: Database, earlier: Position, later: Position
) -> Iterator[tuple[type[Record], str]]:
    reached = earlier
    for reached, changes in logged_commits(database, earlier, later):  # noqa: B007
        yield from ((change.kind, change.id) for change in changes)
    if reached != later:
        raise Unavailable("A restore or a very large change came in between. Try again.")
