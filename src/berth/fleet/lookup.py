"""Finding a record by id or by name."""

from collections.abc import Callable
from typing import TypeVar

from berth.fleet.fleet import Fleet
from berth.model.errors import Conflict, NotFound, did_you_mean, quoted
from berth.model.records import Aggregate, Flavor, Group, Provider, Server, Token

Named = TypeVar("Named", Aggregate, Flavor, Group, Provider, Server, Token)
Owned = TypeVar("Owned", Group, Server)


def find(
    fleet: Fleet,
    kind: type[Named],
    reference: str,
    visible: Callable[[Named], bool] = lambda _: True,
    noun: str | None = None,
) -> Named:
    """What is not `visible` is treated as absent, in suggestions too."""
    noun = noun or kind.__name__.lower()
    record = fleet.all(kind).get(reference)
    if record is not None and visible(record):
        return record
    found = [record for record in fleet.named(kind, reference) if visible(record)]
    if len(found) > 1:
        ids = ", ".join(sorted(record.id for record in found)[:5])
        raise Conflict(f"{len(found)} {noun}s are named {quoted(reference)}. Use an id: {ids}")
    if not found:
        # There can be millions of servers: too many to search for a near miss.
        candidates = () if kind is Server else filter(visible, fleet.all(kind).values())
        advice = did_you_mean(reference, (record.name for record in candidates))
        raise NotFound(f"There is no {noun} {quoted(reference)}.{advice}")
    return found[0]


def find_host(fleet: Fleet, reference: str) -> Provider:
    """A root provider, which may be a shared pool."""
    return find(fleet, Provider, reference, lambda provider: provider.parent is None, "host")


def find_owned(
    fleet: Fleet, kind: type[Owned], reference: str, project: str, *, anywhere: bool = False
) -> Owned:
    """Look in one project and then, if `anywhere`, in the others."""
    if anywhere and not any(record.project == project for record in fleet.named(kind, reference)):
        return find(fleet, kind, reference)
    return find(fleet, kind, reference, lambda record: record.project == project)
