"""Telling which hosts are in the same state, so that each state is judged only once."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Rows, widened
from berth.scheduler.scoring.balanced.slots import Singles


class Appraisal(NamedTuple):
    """What a server would cost on some hosts. Host `i` would lose the slots `lost[:, stand_in[i]]`.

    `size` is the server's, in typical servers.
    """

    costs: Floats
    lost: Singles
    stand_in: Rows
    size: float


class States:
    """Hosts with equal traits and free amounts share a number. Numbers differ between processes."""

    def __init__(self, fleet: Fleet) -> None:
        self._columns = fleet.columns
        self._numbers: dict[int, int] = {}
        self.of_row: Rows = np.zeros(0, np.intp)
        self._children: dict[str, tuple[int, int]] = {}  # Each one's root and fingerprint.
        self._below: Counter[int] = Counter()  # By root, the sum of its children's fingerprints.
        self._stale: set[int] = set()

    def forget(self, provider_id: str) -> None:
        """Take a provider out of its tree's state. One that has left marks no row as changed."""
        if known := self._children.pop(provider_id, None):
            self._below[known[0]] -= known[1]
            self._stale.add(known[0])

    def update(self, changed: Iterable[int]) -> list[int]:
        """Go over the rows that have changed, and no others. Return the hosts concerned."""
        columns, numbers = self._columns, self._numbers
        size = len(columns)
        if len(self.of_row) < size:
            self.of_row = widened(self.of_row, size * 3 // 2)
        stale = self._stale
        for row in changed:
            stale.add(root := columns.root.item(row))
            if row != root:
                self.forget(id_ := columns.provider(row).id)
                self._children[id_] = root, (fingerprint := self._fingerprint(row))
                self._below[root] += fingerprint
        hosts, self._stale = [], set()
        for row in stale:
            if row < size and columns.is_host.item(row):
                state = self._fingerprint(row) + self._below.get(row, 0)
                self.of_row[row] = numbers.setdefault(state, len(numbers))
                hosts.append(row)
        if len(numbers) > 2 * size + 1024:
            live, self.of_row = np.unique(self.of_row, return_inverse=True)
            states = list(numbers)
            self._numbers = {states[old]: new for new, old in enumerate(live.tolist())}
        return hosts

    def among(self, hosts: Rows) -> tuple[Rows, Rows]:
        """The state of each of these hosts, and the index of the first host in each state."""
        states, count = self.of_row.take(hosts), len(hosts)
        first = np.full(len(self._numbers), count)
        np.minimum.at(first, states, np.arange(count))
        is_first = np.zeros(count + 1, np.bool_)
        is_first[first] = True
        return states, is_first[:count].nonzero()[0]

    def __len__(self) -> int:
        """Every state's number is below this."""
        return len(self._numbers)

    def _fingerprint(self, row: int) -> int:
        provider, stocks = self._columns.provider(row), self._columns.stocks
        facts: list[object] = [provider.parent is None, provider.traits]
        for name, inventory in sorted(provider.inventories.items()):
            stock = stocks[name]
            free = 2 * stock.free.item(row)  # Doubled, since -1 and -2 hash alike.
            facts += name, free, inventory.max_unit, stock.capacity.item(row) > 0
        # A tuple's hash is nearly linear, so sums of those would make unlike trees collide.
        return hash(hash(tuple(facts)).to_bytes(8, signed=True))
