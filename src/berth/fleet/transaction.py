"""One all-or-nothing change to a fleet."""

import time
from types import TracebackType
from typing import Self, cast

from berth.fleet import invariants
from berth.fleet.fleet import Change, Fleet
from berth.fleet.numa.pinning import Pinner
from berth.model.journal import Entry
from berth.model.records import (
    HostFacts,
    Migration,
    NumaLayout,
    Outage,
    Pinning,
    Provider,
    Record,
    Sequence,
    Server,
)

Mark = tuple[int, int]

_LINKED = frozenset([Migration, NumaLayout, Pinning, Provider, Server])  # To other records.


class Transaction:
    """Changes show in `fleet` at once and can be undone.

    As a context manager, it checks the rules on exit and undoes everything on any error.
    `trusted` skips the checks of capacity, pins and groups, for state that is taken as found.
    Writing a server that has a NUMA topology also writes its Pinning.
    """

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.now = round(1000 * time.time()) / 1000
        self.trusted = False
        self.entries: list[Entry] = []
        self._pinner = Pinner(fleet)
        self._undo: list[tuple[type[Record], str, Record | None]] = []
        self._before: invariants.Before | None = {}  # None after a rollback, until asked for.

    def put(self, record: Record) -> None:
        self._set(type(record), record.id, record)

    def delete(self, record: Record) -> None:
        self._set(type(record), record.id, None)

    def next_number(self, series: type[Record] | str) -> int:
        name = series if isinstance(series, str) else series.__name__
        sequence = self.fleet.sequences.get(name)
        number = sequence.last + 1 if sequence else 1
        self._write(Sequence, name, Sequence(name, number))
        return number

    def mark(self) -> Mark:
        return len(self._undo), len(self.entries)

    def rollback(self, mark: Mark = (0, 0)) -> None:
        self._before = None
        self._pinner.given_up.clear()
        while len(self._undo) > mark[0]:
            self.fleet.set(*self._undo.pop())
        del self.entries[mark[1] :]

    def touches(self, kind: type[Record]) -> bool:
        return kind in self.before()

    def before(self) -> invariants.Before:
        """Each record touched so far, as it was at the start."""
        if self._before is None:
            self._before = {}
            for kind, id_, record in self._undo:
                self._before.setdefault(kind, {}).setdefault(id_, record)
        return self._before

    def changes(self, *, but: type[Record] | None = None) -> list[Change]:
        """The net effect so far, on all records but those of one kind."""
        changes = []
        for kind, records in self.before().items():
            now = self.fleet.all(kind)
            for id_, old in records.items() if kind is not but else ():
                if (new := now.get(id_)) != old:
                    changes.append(Change(kind, id_, new))
        return changes

    def verify(self) -> None:
        """Raise a Conflict if the changes so far break a rule."""
        invariants.verify(self.fleet, self.before(), trusted=self.trusted)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        kept = False
        try:
            if error is None:
                self.verify()
                kept = True
        finally:
            if not kept:
                self.rollback()

    def _set(self, kind: type[Record], id_: str, record: Record | None) -> None:
        """Make one change, and those that follow from it."""
        if kind not in _LINKED:
            self._write(kind, id_, record)
            return
        invariants.check_links(self.fleet, kind, id_, record)
        if kind is Server:
            self._pinner.unpin(id_, cast("Server | None", record), self._write)
        if kind is Provider and record is None:
            for attached in HostFacts, NumaLayout, Outage:
                if id_ in self.fleet.all(attached):
                    self._set(attached, id_, None)
        elif kind is Server and record is None and id_ in self.fleet.migrations:
            self._set(Migration, id_, None)
        self._write(kind, id_, record)
        if record is not None and (kind is Server or kind is Migration):
            self._pinner.pin(id_, self._write)
        elif record is not None and kind is NumaLayout:
            self._pinner.pin_waiting(id_, self._write)

    def _write(self, kind: type[Record], id_: str, record: Record | None) -> None:
        old = self.fleet.set(kind, id_, record)
        self._undo.append((kind, id_, old))
        if self._before is not None:
            self._before.setdefault(kind, {}).setdefault(id_, old)
