"""Where a group's members are under one rule, and so where one more may go."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from berth.fleet.index.arrays import Ints, Mask
from berth.model.records import Rule

_NOT_SEATED = nullcontext(frozenset[int]())
_FEW = 8  # Domains, for which a loop is quicker than arrays.


class Seat(NamedTuple):
    partition: str | None
    domains: frozenset[int]


class Occupancy:
    """`members` counts members by domain. `load` counts what `max` limits: a partition is one."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.seats: dict[str, Seat] = {}
        self.members: dict[int, int] = {}
        self.load: dict[int, int] = {}
        self._partitions: dict[str, dict[int, int]] = {}
        # A member that is moving between domains may end in either, so no other may follow it yet.
        self._settled: dict[int, int] = {}
        self._judged = self.load if rule.apart else self._settled

    def seat(self, member: str, seat: Seat | None) -> None:
        """Record where a member is now; None, or no domains, if nowhere."""
        if seat == self.seats.get(member):
            return
        if old := self.seats.pop(member, None):
            self._count(old, -1)
        if seat and seat.domains:
            self.seats[member] = seat
            self._count(seat, +1)

    def without(self, member: str) -> AbstractContextManager[frozenset[int]]:
        """Leave a member out, so that it cannot conflict with itself. Yields its domains."""
        return self._unseated(member) if member in self.seats else _NOT_SEATED

    def admits(self, member: str, partition: str | None, domain: int) -> bool:
        with self.without(member) as own:
            shared = domain in self.domains_of(partition)
            return domain in own or shared or self._has_room(self._judged.get(domain, 0))

    def admitting(self, member: str, partition: str | None, domain_count: int) -> Mask:
        """`admits` for every domain at once."""
        with self.without(member) as own:
            if len(self._judged) <= _FEW:
                admitting = np.empty(domain_count, np.bool_)
                admitting.fill(self._has_room(0))
                for domain, load in self._judged.items():
                    admitting[domain] = self._has_room(load)
            else:
                admitting = self._has_room(dense(self._judged, domain_count))
            if open_anyway := [*own, *self.domains_of(partition)]:
                admitting[open_anyway] = True
        return admitting

    @contextmanager
    def _unseated(self, member: str) -> Iterator[frozenset[int]]:
        seat = self.seats[member]
        self.seat(member, None)
        try:
            yield seat.domains
        finally:
            self.seat(member, seat)

    def _has_room(self, load: Any) -> Any:
        """The rule itself, for one domain or an array of them."""
        if self.rule.apart:
            return load < self.rule.max
        return (load > 0) | (not self.seats)

    def breaches(self) -> set[int]:
        """The domains in which the rule does not hold."""
        if self.rule.apart:
            return {domain for domain, load in self.load.items() if load > self.rule.max}
        return set(self.load) if len(self.seats) > 1 and len(self.load) > 1 else set()

    def pools(self, partition: str | None) -> bool:
        """Whether members of this partition count as one."""
        return partition is not None and self.rule.partitioned

    def domains_of(self, partition: str | None) -> dict[int, int]:
        """A partition's members, counted by domain."""
        return {} if partition is None else self._partitions.get(partition, {})

    def _count(self, seat: Seat, step: int) -> None:
        fellows: dict[int, int] | None = None
        if seat.partition is not None and self.pools(seat.partition):
            fellows = self._partitions.setdefault(seat.partition, {})
        for domain in seat.domains:
            _add(self.members, domain, step)
            if len(seat.domains) == 1 and self._judged is self._settled:
                _add(self._settled, domain, step)
            if fellows is None or _add(fellows, domain, step) == max(step, 0):
                _add(self.load, domain, step)


def dense(counts: dict[int, int], length: int) -> Ints:
    """Counts by domain, as an array."""
    array = np.zeros(length, np.int64)
    if counts:
        array[np.fromiter(counts, np.intp)] = np.fromiter(counts.values(), np.int64)
    return array


def _add(counts: dict[int, int], key: int, step: int) -> int:
    count = counts[key] = counts.get(key, 0) + step
    if not count:
        del counts[key]
    return count
