"""The load to expect of a fleet: forecasts where there are readings, and estimates elsewhere."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Floats, Ints, Mask
from berth.load.forecast import forecast, lately
from berth.load.history import CPU, DAY_HOURS, Amounts, History
from berth.load.layout import Layout
from berth.model.schema.load import FRESH_SECONDS
from berth.model.schema.plans import Leftover

_MOST_NAMED = 20


class Basis(IntEnum):
    """What the expected use of one resource of a server rests on, from the best down."""

    READINGS = 0
    POWER = 1  # It is stopped or paused.
    STALE = 2
    HOST = 3
    FLAVOR = 4
    BOOKING = 5


_DOUBTS = {
    Basis.STALE: f"no readings in the last {FRESH_SECONDS // 60} minutes, so older ones are used",
    Basis.HOST: "no readings, so its use is estimated from its host's total",
    Basis.FLAVOR: "no readings, so its use is estimated from other servers of its flavor",
    Basis.BOOKING: "no readings, so its use is estimated from its booking",
}


@dataclass(frozen=True)
class ExpectedLoad:
    """The use to expect of each server. It pickles small, for the process that searches for a plan.

    Arrays are by host or by server, in the order of those lists of ids, and then by resource.
    """

    resources: tuple[str, ...]
    hosts: list[str]
    totals: Floats
    latest: Floats  # The host's own last reading, if that is fresh.
    background: Floats  # What the host uses beside its servers.
    servers: list[str]
    host_of: Ints
    use: Amounts  # Its third axis is the hours, from the present one on.
    basis: NDArray[np.int8]
    typical: Floats  # By resource alone: the share of their bookings that measured servers use.
    unverified: tuple[Leftover, ...]

    @classmethod
    def given(
        cls, fleet: Fleet, classes: Collection[str], use: Mapping[str, Mapping[str, float]]
    ) -> Self:
        """For a caller with no history: `use` has one figure by server id and resource class."""
        layout = Layout.of(fleet, classes={name: (name,) for name in classes})
        rows = [[use.get(s.id, {}).get(name) for name in classes] for s in layout.servers]
        figures = np.array(rows, np.float32).reshape(layout.booked.shape)
        known = np.isfinite(figures) & (figures >= 0)
        basis = np.where(known, Basis.READINGS, Basis.BOOKING).astype(np.int8)
        expected = np.where(known, figures, np.float32(0))[..., None]
        typical, nothing = _estimate(layout, expected, basis), np.zeros_like(layout.totals)
        return cls._of(layout, expected, basis, typical, latest=nothing, background=nothing)

    @classmethod
    def forecast(cls, layout: Layout, histories: Iterable[History], now: float) -> Self:
        """`histories` are those of `layout.keys`."""
        count = len(layout.servers)
        use, recent, heard = _forecasts(layout.keys, len(layout.classes), histories)
        fresh = heard >= now - FRESH_SECONDS
        basis = np.select([fresh, heard > 0], [Basis.READINGS, Basis.STALE], Basis.BOOKING)
        use, basis = use[:count], basis[:count].astype(np.int8)
        np.minimum(use, layout.booked[..., None], out=use)  # It may have been made smaller.
        idle = _idle(layout)
        use[idle], basis[idle] = 0, Basis.POWER
        typical = _estimate(layout, use, basis)
        of_servers = np.where((basis == Basis.READINGS)[..., None], recent[:count], 0)
        of_servers += use[..., :1] * (basis == Basis.STALE)[..., None]
        of_hosts = recent[count:].astype(np.float64) * fresh[count:, :, None]
        # The lower of two measures: a spike raises the one, and a server that has left the other.
        unexplained = (of_hosts - sum_by_host(of_servers, layout.host_of, len(of_hosts))).min(
            axis=-1
        )
        background = _share_out(layout, use, basis, unexplained.clip(0), (heard * fresh)[count:])
        return cls._of(layout, use, basis, typical, latest=of_hosts[..., 0], background=background)

    @classmethod
    def _of(
        cls,
        layout: Layout,
        use: Amounts,
        basis: NDArray[np.int8],
        typical: Floats,
        **by_host: Floats,
    ) -> Self:
        return cls(
            resources=tuple(layout.classes),
            hosts=[host.id for host in layout.hosts],
            totals=layout.totals,
            servers=[server.id for server in layout.servers],
            host_of=layout.host_of,
            use=use,
            basis=basis,
            typical=typical,
            unverified=_doubts(layout, basis),
            **by_host,
        )

    def by_host(self) -> Floats:
        """The use of each host, by resource and hour."""
        return sum_by_host(self.use, self.host_of, len(self.hosts)) + self.background[..., None]

    def has_readings(self) -> Mask:
        """By resource: whether any server or host has a fresh one."""
        return np.asarray((self.basis == Basis.READINGS).any(axis=0) | self.latest.any(axis=0))


def sum_by_host(by_server: NDArray[Any], host_of: Ints, hosts: int) -> Floats:
    total = np.zeros((hosts + 1, *by_server.shape[1:]), by_server.dtype)  # The last is for no host.
    np.add.at(total, host_of, by_server)
    return total[:-1].astype(np.float64)


def _forecasts(
    keys: Ints, resources: int, histories: Iterable[History]
) -> tuple[Amounts, Amounts, Ints]:
    """By key: the forecast, the last reading beside the last hours' median, and its time."""
    use = np.zeros((len(keys), resources, DAY_HOURS), np.float32)
    recent = np.zeros((len(keys), resources, 2), np.float32)
    heard = np.zeros((len(keys), resources), np.int64)
    order = np.argsort(keys)
    for history in histories:
        rows = order[np.searchsorted(keys, history.keys, sorter=order)]
        use[rows], heard[rows] = forecast(history), history.heard
        hourly = np.where(
            history.seconds[..., -3:], history.use[..., -3:], history.latest[..., None]
        )
        recent[rows] = np.stack([history.latest, lately(hourly)], axis=-1)
    return use, recent, heard


def _idle(layout: Layout) -> Mask:
    idle = np.zeros(layout.booked.shape, np.bool_)
    idle[[server.power == "stopped" for server in layout.servers]] = True
    idle[[server.power == "paused" for server in layout.servers], CPU] = True
    return idle


def _estimate(layout: Layout, use: Amounts, basis: NDArray[np.int8]) -> Floats:
    """Fill in the use of servers without readings. Return the typical share of a booking."""
    measured, missing = np.isin(basis, (Basis.READINGS, Basis.STALE)), basis == Basis.BOOKING
    booked = (layout.booked * measured).sum(axis=0)
    typical = np.where(booked, (use.mean(axis=-1) * measured).sum(axis=0) / booked.clip(1), 1)
    if not missing.any():
        return typical
    # Servers that came through Placement have no flavor, so their size stands for one.
    numbers: dict[object, int] = {}
    sizes = zip(layout.servers, layout.booked.tolist(), strict=True)
    flavors = np.array([numbers.setdefault((s.flavor, *size), len(numbers)) for s, size in sizes])
    for resource, share in enumerate(typical):
        known, rows = measured[:, resource], np.flatnonzero(missing[:, resource])
        total = np.zeros((len(numbers), use.shape[-1]), np.float32)
        np.add.at(total, flavors[known], use[known, resource])
        others = np.bincount(flavors[known], minlength=len(numbers))[flavors[rows], None]
        by_booking = share * layout.booked[rows, resource, None]
        use[rows, resource] = np.where(others, total[flavors[rows]] / others.clip(1), by_booking)
        basis[rows[others[:, 0] > 0], resource] = Basis.FLAVOR
    return typical


def _share_out(
    layout: Layout, use: Amounts, basis: NDArray[np.int8], unexplained: Floats, heard: Ints
) -> Floats:
    """Give what a host uses beyond its measured servers to the others. Return what is left over.

    A server that was booked after the host was last `heard` is not in its total yet.
    """
    if not heard.any():
        return unexplained
    booked_at = np.array([server.created_at for server in layout.servers])[:, None]
    takes = (basis >= Basis.FLAVOR) & (layout.host_of >= 0)[:, None]
    takes &= (heard[layout.host_of] > 0) & (booked_at < heard[layout.host_of] + 1)
    booked = sum_by_host(layout.booked * takes, layout.host_of, len(heard))
    share = np.minimum(unexplained / booked.clip(1), 1)
    use[takes], basis[takes] = (share[layout.host_of] * layout.booked)[takes, None], Basis.HOST
    left_over: Floats = unexplained - share * booked
    return left_over


def _doubts(layout: Layout, basis: NDArray[np.int8]) -> tuple[Leftover, ...]:
    """Name the first few servers of each doubtful basis, and count the others."""
    basis = np.where(layout.booked > 0, basis, Basis.POWER)
    # Many sources measure one resource alone, which is said once and not for every server.
    by_booking = basis == Basis.BOOKING
    unmeasured = by_booking.any(axis=0) & (by_booking | (basis == Basis.POWER)).all(axis=0)
    found = [
        Leftover(name, "No server has readings of it, so only its bookings are known.")
        for name in np.array(list(layout.classes))[unmeasured].tolist()
    ]
    worst = basis[:, ~unmeasured].max(axis=1, initial=0)
    for kind, doubt in _DOUBTS.items():
        rows = np.flatnonzero(worst == kind).tolist()
        named = (layout.servers[row] for row in rows[:_MOST_NAMED])
        found += [Leftover(server.name or server.id, f"It has {doubt}.") for server in named]
        if more := len(rows[_MOST_NAMED:]):
            found.append(Leftover(f"{more:,} more", f"Each has {doubt}."))
    return tuple(found)
