"""Clusters whose servers follow real traces of load, for `benchmarks.load`.

Sizes are those of Azure's VMs that lived for over a day. Each server's use follows one job of
Google's clusterdata-2011 (CC BY 4.0), from a random time of day.
"""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.traces import rows
from berth.fleet.fleet import Fleet
from berth.load.expected import ExpectedLoad
from berth.load.history import READING, History, kept_days, keys_of
from berth.load.layout import Layout
from berth.model.demand import Demand
from berth.model.records import Inventory, Provider, Server
from berth.model.schema.load import HOUR, MEASURED
from berth.model.schema.plans import Plan

STEP, DAY = 300, 288
RATIO = 4
START = 1_700_006_400  # A midnight.

# The threads of each host, and how many hosts are new and empty.
LAYOUTS = {"like": ([32] * 14, 0), "mixed": ([24, 32, 48, 64] * 4, 0), "grown": ([40] * 12, 2)}


def jobs(traces: Path, days: int) -> list[np.ndarray]:
    """Every run of at least so many days in a row, as shares of CPU and memory by reading."""
    by_day = defaultdict(dict)
    for row in rows(traces / "google-2011-load", "usage"):
        shares = [min(float(row[f"t{n}"]) / 100, 1) for n in range(DAY)]
        by_day[int(row["job"]), int(row["day"])][row["metric"]] = shares
    runs = []
    for job, day in sorted(by_day):
        if (job, day - 1) not in by_day:
            runs.append([])
        runs[-1].append([by_day[job, day]["cpu"], by_day[job, day]["memory"]])
    return [np.concatenate(run, axis=1) for run in runs if len(run) >= days]


def sizes(traces: Path) -> list[tuple[int, int]]:
    lasting = (r for r in rows(traces / "azure-2017", "arrivals") if int(r["life_min_s"]) > 86_400)
    return [(int(row["cores"]), int(row["memory_mb"])) for row in lasting]


@dataclass
class Cluster:
    """Hosts and servers are rows of (threads, MB). `use` is by server, resource and reading."""

    hosts: np.ndarray
    servers: np.ndarray
    host_of: np.ndarray
    use: np.ndarray

    @classmethod
    def drawn(cls, layout: str, seed: int, shapes: list, runs: list, days: int, fill: float):
        """Hosts are booked unevenly, to `fill` of their overcommitted threads on average."""
        rng, (threads, empty) = random.Random(f"{seed} {layout}"), LAYOUTS[layout]
        hosts = np.array([(count, count * 12 * 1024) for count in threads])
        servers, host_of, use = [], [], []
        for host, size in enumerate(hosts[: len(hosts) - empty]):
            share = fill * len(hosts) / (len(hosts) - empty) * rng.uniform(0.6, 1.4)
            left = size * (RATIO, 1) * min(share, 1)
            while (left := left - (shape := rng.choice(shapes))).min() >= 0:
                run = rng.choice(runs)
                first = rng.randrange(run.shape[1] - days * DAY + 1)
                servers.append(shape)
                host_of.append(host)
                use.append(run[:, first : first + days * DAY] * np.array(shape)[:, None])
        return cls(hosts, np.array(servers), np.array(host_of), np.array(use))

    def cpu_shares(self, readings: slice) -> np.ndarray:
        """By host and reading."""
        on_host = self.host_of == np.arange(len(self.hosts))[:, None]
        return on_host @ self.use[:, 0, readings] / self.hosts[:, :1]

    def has_room(self, server: int) -> np.ndarray:
        booked = (self.host_of == np.arange(len(self.hosts))[:, None]) @ self.servers
        return (booked + self.servers[server] <= self.hosts * (RATIO, 1)).all(axis=1)

    def move(self, server: int, host: int) -> None:
        assert self.has_room(server)[host], f"server {server} overbooks host {host}"
        self.host_of[server] = host

    def apply(self, plan: Plan) -> None:
        for move in plan.moves:
            self.move(int(move.server), int(move.target[1:]))

    def fleet(self) -> Fleet:
        records = []
        for n, (threads, memory) in enumerate(self.hosts.tolist()):
            stock = {
                "VCPU": Inventory(threads, allocation_ratio=RATIO),
                "MEMORY_MB": Inventory(memory),
            }
            records.append(Provider(f"h{n}", n + 1, f"h{n}", inventories=stock))
        for n, (size, host) in enumerate(zip(self.servers.tolist(), self.host_of, strict=True)):
            amounts = dict(zip(MEASURED, size, strict=True))
            server = Server(str(n), n + 1, "p", "u", {f"h{host}": amounts})
            records.append(replace(server, name=f"vm-{n}", demand=Demand(amounts)))
        return Fleet(records)


class Monitoring:
    """The history that a server would hold of a cluster, with the traces' clock."""

    def __init__(self, cluster: Cluster) -> None:
        self._use = cluster.use
        self._keys = keys_of(map(str, range(len(cluster.use))))
        days = range(kept_days(START).start, START // 86_400 + cluster.use.shape[2] // DAY + 1)
        self._history = History.empty(np.sort(self._keys), days)
        self._sent = 0

    def expected(self, fleet: Fleet, reading: int) -> ExpectedLoad:
        """From the readings before this one."""
        new = self._use[:, :, self._sent : reading]
        readings = np.zeros(new.shape, READING)
        readings["key"], readings["resource"] = self._keys[:, None, None], [[0], [1]]
        readings["end"] = START + STEP * np.arange(self._sent + 1, reading + 1)
        readings["seconds"], readings["use"] = STEP, new
        self._history.add(readings.ravel())
        self._sent, now = reading, START + STEP * reading
        whole = self._history.up_to(now // HOUR)
        dropped = kept_days(now).start * 24 - whole.first_hour
        use, seconds = whole.use[..., dropped:], whole.seconds[..., dropped:]
        kept = History(
            whole.keys, whole.first_hour + dropped, use, seconds, whole.latest, whole.heard
        )
        return ExpectedLoad.forecast(Layout.of(fleet), [kept], now)
