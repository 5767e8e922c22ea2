"""Telling which hosts are in the same state, so that each state is judged only once."""

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Rows, widened


class States:
    """Hosts with equal traits and free amounts share a number. Numbers differ between processes."""

    def __init__(self, fleet: Fleet) -> None:
        self._columns = fleet.columns
        self._numbers: dict[int, int] = {}
        self._of_row: Rows = np.zeros(0, np.intp)
        self._bereft: set[str] = set()

    def forget(self, provider_id: str) -> None:
        """Note a provider that may have lost a child, which leaves no mark on its own row."""
        self._bereft.add(provider_id)

    def update(self, hosts: Rows) -> None:
        columns, numbers = self._columns, self._numbers
        if len(self._of_row) < len(columns):
            self._of_row = widened(self._of_row, len(columns) * 3 // 2)
        bereft = [columns.root_of(id_) for id_ in self._bereft if id_ in columns.rows]
        self._bereft.clear()
        for host in {*hosts.tolist(), *bereft}:
            state = hash(tuple(sorted(map(self._fingerprint, columns.subtree(host)))))
            self._of_row[host] = numbers.setdefault(state, len(numbers))
        if len(numbers) > 2 * len(columns) + 1024:
            live, self._of_row = np.unique(self._of_row, return_inverse=True)
            states = list(numbers)
            self._numbers = {states[old]: new for new, old in enumerate(live.tolist())}

    def firsts(self, hosts: Rows) -> Rows:
        states = self._of_row.take(hosts)
        first = np.full(len(self._numbers), len(hosts))
        np.minimum.at(first, states, np.arange(len(hosts)))
        return first.take(states)

    def _fingerprint(self, row: int) -> int:
        provider, stocks = self._columns.provider(row), self._columns.stocks
        # As text, since the integers -1 and -2 hash alike.
        free = [
            (name, str(stocks[name].free.item(row)), inventory.max_unit, inventory.capacity > 0)
            for name, inventory in provider.inventories.items()
        ]
        return hash((provider.parent is None, provider.traits, frozenset(free)))
