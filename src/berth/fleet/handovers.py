"""Which consumers took over an instance's allocations for the length of a move.

Nova hands them to a migration before it asks its scheduler. So when Berth first hears that the
instance is in a group, the place that it may return to is already held under another name.
"""

from berth.fleet.fleet import Fleet
from berth.fleet.index import Index
from berth.model.records import Record, Server

TAKEN_FROM = "taken_from"  # A key of `Server.extra`.


def giver_of(record: Record | None) -> str | None:
    return record.extra.get(TAKEN_FROM) if isinstance(record, Server) and record.extra else None


class Handovers:
    """Use `fleet.derived(Handovers).takers[instance_id]`."""

    def __init__(self, fleet: Fleet) -> None:
        self.takers = Index()
        for server in fleet.servers.values():
            self._changed(None, server)
        fleet.watchers.append(self._changed)

    def _changed(self, old: Record | None, new: Record | None) -> None:
        for record, edit in (old, Index.remove), (new, Index.add):
            if record is not None and (giver := giver_of(record)):
                edit(self.takers, giver, record.id)
