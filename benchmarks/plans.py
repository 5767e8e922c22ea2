"""Plans and capacity answers from a running `berth serve`, and how it answers meanwhile.

python -m benchmarks.plans [--hosts 5000] [--servers 30000]
"""

import argparse
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil

from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.transaction import Transaction
from berth.model.errors import Conflict
from berth.model.records import Flavor, Group, Membership, Server
from berth.model.schema.specs import FleetSpec
from berth.model.validation import convert
from berth.store.store import Store
from tests.support import server as support

RACK = 20
HOSTS = [(64, 256), (96, 384), (128, 512)]  # VCPUs and GB; each rack has one sort.
FLAVORS = [(2, 4), (4, 16), (8, 16), (8, 64), (16, 64), (32, 128)]
CPUS = [["HW_CPU_X86_AVX2"], ["HW_CPU_X86_AVX2", "HW_CPU_X86_AVX512F"]]
RULES = [
    [{"policy": "anti-affinity"}],
    [{"policy": "anti-affinity", "scope": "affinity_zone"}],
    [{"policy": "affinity", "scope": "affinity_zone"}],
]


def build(hosts: int, servers: int) -> Fleet:
    """Servers lie at random. A fifth are in groups of four, and one in 100 is pinned."""
    rng, fleet = random.Random(0), Fleet()

    def amounts(size: tuple[int, int]) -> dict[str, int]:
        return {"VCPU": size[0], "MEMORY_MB": size[1] * 1024}

    spec = {
        "hosts": [
            {
                "name": f"n{n}",
                "resources": amounts(HOSTS[n // RACK % 3]),
                "traits": CPUS[n // RACK % 2],
                "labels": {"affinity_zone": f"rack-{n // RACK}"},
            }
            for n in range(hosts)
        ],
        "flavors": [{"name": f"c{c}m{m}", "resources": amounts((c, m))} for c, m in FLAVORS],
        "groups": [{"name": f"g{n}", "rules": RULES[n % 3]} for n in range(servers // 20)],
    }
    with Transaction(fleet) as tx:
        apply_fleet(tx, convert(spec, FleetSpec), "admin", "admin")
    providers, flavors = list(fleet.providers), list(fleet.all(Flavor).values())
    groups = list(fleet.all(Group).values())
    for n in range(servers):
        group, demand = groups[n // 4] if n // 4 < len(groups) else None, rng.choice(flavors).demand
        together = group and group.rules[0].policy == "affinity"
        fields = {
            "name": f"vm{n}",
            "demand": demand,
            "metadata": None if n % 100 else {"pinned": "true"},
        }
        for _ in range(1000):
            row = (
                n // 4 % (hosts // RACK) * RACK + rng.randrange(RACK)
                if together
                else rng.randrange(hosts)
            )
            try:
                with Transaction(fleet) as tx:
                    if group:
                        tx.put(Membership(f"vm{n}", group.id))
                    held = {providers[row]: demand.resources}
                    tx.put(
                        Server(f"vm{n}", tx.next_number(Server), "admin", "admin", held, **fields)
                    )
                break
            except Conflict:
                continue
    return fleet


def store(fleet: Fleet, path: Path) -> None:
    def put_all(tx: Transaction) -> None:
        for record in fleet.records():
            tx.put(record)

    database = Store(str(path))
    database.write(put_all)
    database.close()


def search_seconds(server: support.Server) -> float:
    """CPU time of the searches that have ended. Unlike the clock, it holds on a busy machine."""
    top = psutil.Process(server.process.pid)
    times = [process.cpu_times() for process in (top, *top.children())]
    return sum(spent.children_user + spent.children_system for spent in times)


def meanwhile(server: support.Server, work: Callable[[], str]) -> str:
    """Time some work, and the placement decisions that the server makes while it runs."""
    results: list[tuple[str, float]] = []
    cpu, started, waits = search_seconds(server), time.monotonic(), []
    thread = threading.Thread(target=lambda: results.append((work(), time.monotonic() - started)))
    thread.start()
    with server.http() as http:
        while thread.is_alive():
            asked = time.monotonic()
            http.post("/explain", json={"name": "probe", "flavor": "c4m16"}).raise_for_status()
            waits.append(1000 * (time.monotonic() - asked))
            time.sleep(0.05)
    [(text, seconds)] = results
    typical, worst = statistics.median(waits), max(waits)
    took = f"{seconds:5.1f} s, search CPU {search_seconds(server) - cpu:.1f} s"
    return f"{took}; decisions {typical:.1f} ms, worst {worst:.0f}; {text}"


def plan(http: httpx.Client, **goal: object) -> str:
    path = f"/plans/{http.post('/plans', json=goal).raise_for_status().json()['id']}"
    while (view := http.get(path).json())["state"] == "planning":
        time.sleep(0.05)
    made = view["plan"]
    figures = "; ".join(
        f"{f['name']} {f['before']:g} to {f['after']:g} (bound {f['bound']})"
        for f in made["figures"]
    )
    return f"{sum(len(step['moves']) for step in made['steps'])} moves, {made['ended']}; {figures}"


def failures(http: httpx.Client) -> str:
    domains = http.post("/capacity/failures").raise_for_status().json()["domains"]
    return f"{sum(domain['verdict'] == 'fits' for domain in domains)} of {len(domains)} can be lost"


def repair(http: httpx.Client, hosts: int) -> str:
    moved = [{"name": f"n{n}", "labels": {"affinity_zone": "rack-1"}} for n in range(0, hosts, 50)]
    http.post("/fleet", json={"hosts": moved}).raise_for_status()
    return plan(http, kind="repair")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, default=5_000)
    parser.add_argument("--servers", type=int, default=30_000)
    parser.add_argument("--only", default="", help="jobs whose name holds this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store(build(options.hosts, options.servers), Path(folder) / "berth.db")
        with support.Server(folder) as server, server.http() as http:
            batch = [{"name": f"c{c}m{m}", "flavor": f"c{c}m{m}", "count": 200} for c, m in FLAVORS]
            jobs = {
                "nothing": lambda: str(time.sleep(2) or "at rest"),
                "capacity": lambda: str(
                    len(http.get("/capacity?by=affinity_zone").json()["capacity"])
                ),
                "drain a rack": lambda: plan(
                    http, kind="drain", names=["rack-7"], scope="affinity_zone"
                ),
                "even out": lambda: plan(http, kind="rebalance", max_moves=1000),
                "free hosts": lambda: plan(http, kind="rebalance", aim="pack", max_moves=1000),
                "batch": lambda: plan(http, kind="batch", requests=batch),
                "lose a rack": lambda: failures(http),
                "repair": lambda: repair(http, options.hosts),
            }
            for name, job in jobs.items():
                if options.only in name:
                    print(f"{name:13}{meanwhile(server, job)}", flush=True)


if __name__ == "__main__":
    main()
