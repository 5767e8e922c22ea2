"""What each project holds, for its quotas."""

from collections import Counter

from berth.fleet.fleet import Fleet
from berth.model.records import MIGRATION, Group, Record, Server


class ProjectUsage:
    """Get it by `fleet.derived`. A project is counted when first asked about, and then kept up."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._held: dict[str, Counter[str]] = {}
        self.groups = Counter(group.project for group in fleet.all(Group).values())
        fleet.watch(self._changed, Group, Server)

    def resources(self, project: str) -> Counter[str]:
        """The sum of a project's allocations. A server that is being moved counts once."""
        if (held := self._held.get(project)) is None:
            held = Counter[str]()
            for server in self._fleet.bookings.in_order(project):
                _add(held, server, +1)
            if held:
                self._held[project] = held
        held = held.copy()
        for stand_in in filter(None, map(self._fleet.servers.get, self._fleet.migrations)):
            if stand_in.project == project:
                _add(held, stand_in, -1)
        return +held

    def _changed(self, old: Record | None, new: Record | None) -> None:
        for record, sign in (old, -1), (new, +1):
            if isinstance(record, Server) and record.project in self._held:
                _add(self._held[record.project], record, sign)
            elif isinstance(record, Group):
                self.groups[record.project] += sign


def held_by(server: Server | None) -> Counter[str]:
    held = Counter[str]()
    if server is not None:
        _add(held, server, +1)
    return held


def _add(held: Counter[str], server: Server, sign: int) -> None:
    if server.consumer_type != MIGRATION:
        for amounts in server.allocations.values():
            for name, amount in amounts.items():
                held[name] += sign * amount
