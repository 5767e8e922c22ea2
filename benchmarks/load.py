"""Forecasts, rebalances by measured load and the autopilot's policy, on traces of real load.

python -m benchmarks.load forecast TRACES_FOLDER
python -m benchmarks.load rebalance TRACES_FOLDER [--seeds 1 2 3 4]
python -m benchmarks.load week TRACES_FOLDER [--seeds 1]

`rebalance` gives Berth and Ganeti's hbal two days and moves for 8% of the servers, and judges them
on the third day. `week` runs the autopilot's policy and planner every half hour of seven days,
beside a rule that looks at every reading, and moves a server whenever a host is over a threshold.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.load_traces import (
    DAY,
    LAYOUTS,
    RATIO,
    START,
    STEP,
    Cluster,
    Monitoring,
    jobs,
    sizes,
)
from berth.autopilot.policy import Policy, StandingStill
from berth.load.forecast import forecast
from berth.load.history import History
from berth.load.layout import Layout
from berth.load.views import fleet_load
from berth.model.schema.autopilot import ActionMove, ActionView
from berth.model.schema.plans import Rebalance
from berth.planner.moves.measured import plan_by_load

MOVED_SHARE = 0.08
OVERLOADED = 0.9  # Of a host's threads.
ROUND = 6  # Readings between two rounds of the autopilot.
_HBAL_LOAD_WEIGHT = 200  # Below this, hbal goes by bookings more than by load.


def compare_forecasts(traces: Path) -> None:
    hourly = [run[0].reshape(-1, 12).mean(axis=1) for run in jobs(traces, 2)]
    print("Mean error in points of CPU, over the next 23 hours, after so many days of history")
    print(f"{'days':>4}{'forecast':>10}{'same as now':>13}{'same as yesterday':>19}")
    for days in 1, 2, 3, 6:
        known = 24 * days
        spans = [h[n : n + known + 23] for h in hourly for n in range(0, len(h) - known - 23, 5)]
        past, actual = np.split(np.array(spans, np.float32), [known], axis=1)
        use = past[:, None]
        history = History(np.arange(len(use)), 0, use, np.full_like(use, 3600), use[..., -1], None)
        guesses = forecast(history)[:, 0, 1:], past[:, -1:], past[:, -24:-1]
        ours, now, yesterday = (100 * np.abs(guess - actual).mean() for guess in guesses)
        print(f"{days:4}{ours:10.2f}{now:13.2f}{yesterday:19.2f}")


# One rebalance


def berth(cluster: Cluster, cap: int) -> None:
    fleet, goal = cluster.fleet(), Rebalance(by="measured", max_moves=cap)
    cluster.apply(plan_by_load(fleet, goal, Monitoring(cluster).expected(fleet, 2 * DAY)))


def by_daily_mean_with_hbal(cluster: Cluster, cap: int) -> None:
    """hbal takes no account of a host's size, so smaller hosts carry a fixed load in its place."""
    threads, means = cluster.hosts[:, 0], cluster.use[:, 0, : 2 * DAY].mean(axis=1)
    nodes, guests, loads = [], [], []

    def add(name: str, size: tuple[int, int], host: int, load: float) -> None:
        guests.append(f"{name}|{size[1]}|0|{size[0]}|running|Y|h{host}||rbd||0")
        loads.append(f"{name} {_HBAL_LOAD_WEIGHT * load / threads.mean():f} 0 0 0\n")

    for n, (count, memory) in enumerate(cluster.hosts):
        free = memory - cluster.servers[cluster.host_of == n, 1].sum()
        nodes.append(f"h{n}|{memory}|0|{free}|1|1|{count}|{'N' if n else 'M'}|g|1||N|0|0|1")
        add(f"fixed-{n}", (0, 0), n, (threads.max() - count) * means.sum() / threads.sum())
    for n, size in enumerate(cluster.servers):
        add(f"vm-{n}", size, cluster.host_of[n], means[n])
    policy = f"|128,1,0,0,0,0|128,1,0,0,0,0;1048576,64,1048576,16,8,12|rbd|{RATIO}|100000"
    sections = ["group|g|preferred||"], nodes, guests, [], [policy, f"group{policy}"]
    fixed = ",".join(f"fixed-{n}" for n in range(len(nodes)))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").write_text("\n".join("".join(f"{x}\n" for x in s) for s in sections))
        Path(folder, "loads").write_text("".join(loads))
        command = [
            "hbal",
            "-t",
            "data",
            "-U",
            "loads",
            "-l",
            str(cap),
            f"--exclude-instances={fixed}",
        ]
        said = subprocess.check_output(command, cwd=folder, text=True)
    for server, host in re.findall(r"\d+\. vm-(\d+) +h\d+ +=> h(\d+)", said):
        if cluster.has_room(int(server))[int(host)]:
            cluster.move(int(server), int(host))


def compare_rebalances(traces: Path, seeds: list[int]) -> dict[str, float]:
    """Return each balancer's mean excess: how far the hottest host is over the whole, in points."""
    balancers = {"no moves": lambda *_: None, "Berth": berth}
    if shutil.which("hbal"):
        balancers["hbal"] = by_daily_mean_with_hbal
    shapes, runs, results = sizes(traces), jobs(traces, 4), defaultdict(list)
    for seed, layout in itertools.product(seeds, LAYOUTS):
        start = Cluster.drawn(layout, seed, shapes, runs, days=3, fill=0.45)
        for name, balance in balancers.items():
            cluster, began = deepcopy(start), time.perf_counter()
            balance(cluster, round(MOVED_SHARE * len(cluster.servers)))
            seconds, moved = time.perf_counter() - began, cluster.host_of != start.host_of
            shares = cluster.cpu_shares(slice(2 * DAY, None))
            excess = shares.max(axis=0) - np.average(shares, axis=0, weights=cluster.hosts[:, 0])
            gigabytes = cluster.servers[moved, 1].sum() / 1024
            results[name].append((100 * excess.mean(), moved.sum(), gigabytes, seconds))
    return {
        name: row[0] for name, row in _table(results, "excess", "moves", "GB", "seconds").items()
    }


# A week


class Threshold:
    """When a host's last reading is over the level, move the server that best mends that."""

    def __init__(self, cluster: Cluster, level: float) -> None:
        self.cluster, self.level = cluster, level

    def round(self, reading: int) -> list[int]:
        cluster, moved = self.cluster, []
        threads, use = cluster.hosts[:, 0], cluster.use[:, 0, reading - 1]
        last = slice(reading - 1, reading)
        for host in np.flatnonzero(cluster.cpu_shares(last) > self.level):
            shares = cluster.cpu_shares(last)[:, 0]
            options = []
            for server in np.flatnonzero(cluster.host_of == host):
                after = np.where(cluster.has_room(server), shares + use[server] / threads, np.inf)
                worse = max(after.min(), shares[host] - use[server] / threads[host])
                options.append((worse, server, after.argmin()))
            worse, server, target = min(options)
            if worse < shares[host]:
                cluster.move(server, target)
                moved.append(server)
        return moved


class Piloted:
    """The autopilot's policy, forecast and planner, with no server between them."""

    def __init__(self, cluster: Cluster, policy: Policy) -> None:
        self.cluster, self.policy = cluster, policy
        self._fleet, self._monitoring = cluster.fleet(), Monitoring(cluster)
        self._log: list[ActionView] = []

    def round(self, reading: int) -> list[int]:
        if reading % ROUND:
            return []
        policy, now = self.policy, datetime.fromtimestamp(START + STEP * reading, UTC)
        expected = self._monitoring.expected(self._fleet, reading)
        try:
            if policy.why_rebalance(fleet_load(Layout.of(self._fleet), expected)) is None:
                return []
            resting = sorted(policy.resting(self._log, now))
            goal = policy.rebalance(policy.moves_left(self._log, now), resting)
        except StandingStill:
            return []
        plan = plan_by_load(self._fleet, goal, expected)
        if moves := [ActionMove(m.server, m.name, m.source, m.target) for m in plan.moves]:
            self.cluster.apply(plan)
            self._fleet = self.cluster.fleet()
            what = {"holder": "", "task": "rebalance", "stage": "done", "reason": ""}
            self._log.append(ActionView(**what, plan=str(reading), moves=moves, number=0, at=now))
        return [int(move.server) for move in moves]


def run_week(cluster: Cluster, balancer, days: int = 7) -> tuple[float, int, int, int]:
    """After a day of history: overloaded host-hours, moves, those in a rest, the last day's."""
    overloaded, moves, restless, last_moved = 0, [], 0, {}
    for reading in range(DAY, (days + 1) * DAY):
        for server in balancer.round(reading) if balancer else ():
            since = (reading - last_moved.get(server, -np.inf)) * STEP
            restless += since < Policy().rest.total_seconds()
            last_moved[server] = reading
            moves.append(reading)
        overloaded += (cluster.cpu_shares(slice(reading, reading + 1)) > OVERLOADED).sum()
    return overloaded * STEP / 3600, len(moves), restless, sum(n >= days * DAY for n in moves)


def steady(cluster: Cluster) -> Cluster:
    """The same cluster, with its first day over and over."""
    cluster = deepcopy(cluster)
    cluster.use = np.tile(cluster.use[:, :, :DAY], cluster.use.shape[2] // DAY)
    return cluster


def compare_weeks(traces: Path, seeds: list[int], fill: float) -> dict[str, np.ndarray]:
    balancers = {
        "no balancing": lambda cluster: None,
        "threshold at 90%": lambda cluster: Threshold(cluster, 0.9),
        "threshold at 85%": lambda cluster: Threshold(cluster, 0.85),
        "autopilot, at 85%": lambda cluster: Piloted(cluster, Policy()),
        "autopilot, at 88%": lambda cluster: Piloted(cluster, Policy(above=88)),
        "autopilot, steady load": lambda cluster: Piloted(cluster, Policy()),
    }
    shapes, runs, results = sizes(traces), jobs(traces, 9), defaultdict(list)
    for seed, layout in itertools.product(seeds, LAYOUTS):
        start = Cluster.drawn(layout, seed, shapes, runs, days=8, fill=fill)
        for name, make in balancers.items():
            cluster = steady(start) if "steady" in name else deepcopy(start)
            results[name].append(run_week(cluster, make(cluster)))
    return _table(results, "host-hours > 90%", "moves", "within a rest", "on the last day")


def _table(results: dict[str, list], *headings: str) -> dict[str, np.ndarray]:
    """Print and return the means over the clusters."""
    means = {name: np.mean(rows, axis=0) for name, rows in results.items()}
    print(f"{'':24}" + "".join(f"{heading:>18}" for heading in headings))
    for name, row in means.items():
        print(f"{name:24}" + "".join(f"{figure:18.2f}" for figure in row))
    return means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["forecast", "rebalance", "week"])
    parser.add_argument("traces", type=Path, help="holds google-2011-load and azure-2017")
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument(
        "--fill", type=float, default=0.8, help="how fully a week's hosts are booked"
    )
    arguments = parser.parse_args()
    if arguments.what == "forecast":
        compare_forecasts(arguments.traces)
    elif arguments.what == "week":
        compare_weeks(arguments.traces, arguments.seeds or [1], arguments.fill)
    elif "hbal" in (
        excess := compare_rebalances(arguments.traces, arguments.seeds or [1, 2, 3, 4])
    ):
        print(f"Berth's excess is {excess['Berth'] / excess['hbal']:.2f} of hbal's.")
    else:
        print("For the peer, install Debian's ganeti-htools.")


if __name__ == "__main__":
    main()
