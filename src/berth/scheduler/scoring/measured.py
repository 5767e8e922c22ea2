"""`load`: the host that is expected to be least busy. Without readings it has no preference."""

from dataclasses import dataclass

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Rows
from berth.load.expected import ExpectedLoad
from berth.load.layout import MEASURED_CLASSES
from berth.scheduler.request import Evaluation, ProviderNeed

# Of a fresh booking. However idle the others are, a server is busy while it boots.
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class HostPeaks:
    """Each host's highest expected use in the next day, and what was booked at the time.

    Both are by resource and row. A booking made since counts with the `share` that is usual.
    """

    use: Floats
    booked: Floats
    share: Floats
    resources: list[int]  # Those that have readings.

    @classmethod
    def of(cls, expected: ExpectedLoad, rows: Rows, booked: Floats) -> "HostPeaks":
        """`rows` are those of the expected hosts."""
        use = np.zeros_like(booked)
        use[:, rows] = np.maximum(expected.by_host().max(axis=-1), expected.latest).T
        resources = np.flatnonzero(expected.has_readings()).tolist()
        return cls(use, booked, expected.typical.clip(_LEAST_SHARE), resources)


class KnownPeaks:
    """Where the service leaves a fleet's `HostPeaks`, since load is no part of the fleet."""

    def __init__(self, _: Fleet) -> None:
        self.peaks: HostPeaks | None = None


@dataclass(frozen=True)
class LeastLoaded:
    """A host's expected peak with the new server on it, in points. The fuller resource counts most.

    Unlike other scorers, it may differ between replicas for a minute after readings come.
    """

    name: str = "load"

    def host_costs(self, evaluation: Evaluation, hosts: Rows) -> Floats:
        fleet, squares = evaluation.fleet, np.zeros(len(hosts))
        peaks = fleet.derived(KnownPeaks).peaks
        if peaks is None or not peaks.resources:
            return squares
        wanted, booked = evaluation.request.demand.totals(), booked_on(fleet, hosts)
        classes = list(MEASURED_CLASSES.values())
        known = hosts < peaks.use.shape[1]  # The others have been added since.
        for n in peaks.resources:
            use, then = (
                each[n].take(hosts, mode="clip") * known for each in (peaks.use, peaks.booked)
            )
            fresh = booked[n] - then + sum(wanted.get(name, 0) for name in classes[n])
            total = sum(fleet.columns.stock(name).tree_total.take(hosts) for name in classes[n])
            squares += (np.maximum(use + peaks.share[n] * fresh, 0) / np.maximum(total, 1)) ** 2
        return 100 * np.sqrt(squares / len(peaks.resources))

    def provider_costs(self, evaluation: Evaluation, need: ProviderNeed, providers: Rows) -> Floats:
        return np.zeros(len(providers))


def booked_on(fleet: Fleet, rows: Rows) -> Floats:
    """By measured resource and row."""
    booked = np.zeros((len(MEASURED_CLASSES), len(rows)))
    for n, names in enumerate(MEASURED_CLASSES.values()):
        for stock in filter(None, map(fleet.columns.stocks.get, names)):
            booked[n] += stock.tree_capacity.take(rows) - stock.tree_free.take(rows)
    return booked
