"""The arithmetic of balancing by measured load: how hot a fleet is, and what a move gains.

Load is a share of a host's total. A column is one resource in one hour of the forecast. A column's
heat is a soft maximum of the hosts' loads: close to the highest, but lowered by relieving any host
near it. The fleet's heat is a weighted sum over the columns.
"""

import numpy as np

from berth.fleet.index.arrays import Floats, Ints, Mask
from berth.load.expected import ExpectedLoad

# A host this far below the hottest counts about a third as much. It is also roughly the error of
# a host's forecast, within which nobody knows which host will be the hottest.
_SOFTNESS = 0.02
# An hour or resource at half the load of the busiest counts an eighth.
_EMPHASIS = 3
_EXPONENTS = (-600, 60)


class Heat:
    """Hosts and servers are indexes into `expected`. Only some `hosts` and `resources` count."""

    def __init__(self, expected: ExpectedLoad, hosts: Mask, resources: Mask) -> None:
        self._shape = count, hours = expected.use.shape[1:]
        self._use = expected.use.reshape(-1, count * hours)
        counted = (expected.totals > 0) & hosts[:, None] & resources
        self._share = np.repeat(counted / expected.totals.clip(1), hours, axis=1)  # Of one unit.
        self._load = expected.by_host().reshape(self._share.shape) * self._share
        self._top = self._load.max(axis=0, initial=0)
        emphasis = np.minimum(self._top, 1) ** _EMPHASIS
        self._weight = emphasis / max(emphasis.reshape(self._shape).sum(axis=1).max(), 1e-12)
        self._terms = self._term(self._load)

    def loads(self) -> Floats:
        """By host, resource and hour."""
        loads: Floats = self._load.reshape(-1, *self._shape)
        return loads

    def total(self) -> float:
        return float(_SOFTNESS * np.log(self._terms.sum(axis=0)) @ self._weight)

    def of_hosts(self) -> Floats:
        """Each host's part in the fleet's heat."""
        parts: Floats = self._terms @ self._slope()
        return parts

    def move(self, server: int, source: int, target: int) -> None:
        for host, sign in (source, -1), (target, +1):
            self._load[host] += sign * self._use[server] * self._share[host]
            self._terms[host] = self._term(self._load[host])

    def rough_costs(self, servers: Ints) -> Floats:
        """By server and host: the heat that the server would add there, to the first order."""
        costs: Floats = (self._use[servers] * self._slope()) @ (self._terms * self._share).T
        return costs

    def gains(self, servers: Ints, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
        """For each move: the fall in the fleet's heat, and in the busier of its two hosts.

        A move gains nothing if it overloads its target worse than its source was, in any column.
        """
        use, source, target = self._use[servers], self._load[sources], self._load[targets]
        left, joined = source - use * self._share[sources], target + use * self._share[targets]
        change = self._term(left) + self._term(joined) - self._terms[sources] - self._terms[targets]
        growth = np.maximum(change / self._terms.sum(axis=0), 1e-15 - 1)
        relief = np.maximum(source, target) - np.maximum(left, joined)
        overloads = (joined > np.maximum(np.maximum(source, target), 1)).any(axis=1)
        return -_SOFTNESS * np.log1p(growth) @ self._weight * ~overloads, relief @ self._weight

    def widest_gaps(self, sources: Ints, targets: Ints) -> Floats:
        """How far each source is above its target, in the hour and resource where that is most."""
        gaps: Floats = (self._load[sources] - self._load[targets]).max(axis=1)
        return gaps

    def stands_out(self, level: float, gap: float) -> Mask:
        """The hosts that are ever above this level, and more than `gap` above the coolest."""
        coolest = self._load.min(axis=0, initial=np.inf, where=self._share > 0)
        return np.asarray((self._load > np.maximum(coolest + gap, level)).any(axis=1))

    def _slope(self) -> Floats:
        slope: Floats = self._weight / self._terms.sum(axis=0)
        return slope

    def _term(self, load: Floats) -> Floats:
        terms: Floats = np.exp(np.clip((load - self._top) / _SOFTNESS, *_EXPONENTS))
        return terms
