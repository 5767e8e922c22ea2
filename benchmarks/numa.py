"""Pinned guests beside Nova's fitting: the time of a decision, and the cores refused under churn.

python -m benchmarks.numa speed [--hosts 10000]
python -m benchmarks.numa churn [--hosts 50] [--arrivals 3000] [--seeds 3] [--load 0.85]

Hosts have two nodes. Times are processor time, and Nova 34 runs in an environment of its own.
"""

import argparse
import heapq
import json
import random
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from berth.fleet.fleet import Fleet
from berth.fleet.numa.layouts import node_spec
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand
from berth.model.numa import NumaNode
from berth.model.numa_specs import read_topology
from berth.model.records import Inventory, NumaLayout, Pinning, Provider, Record, Server
from berth.scheduler.book import book
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.schedule import Pick, choose, feasible_hosts
from berth.scheduler.scoring import strategy_named
from tests.compute.peers import NOVA
from tests.support.outside import environment

GIB = 1 << 20
CPU_RATIO = 4.0
ROUNDS = 101
# vCPUs, GB a vCPU, nodes, and the share of arrivals.
SHAPES = [
    *((2, 4, 1, 20), (4, 4, 1, 20), (4, 8, 1, 6), (6, 2, 1, 6), (8, 4, 1, 18), (8, 2, 1, 6)),
    *((16, 4, 1, 10), (24, 4, 1, 5), (40, 4, 1, 3), (32, 4, 2, 4), (64, 4, 2, 2)),
]
SPECS = {"hw:cpu_policy": "dedicated", "hw:mem_page_size": "1GB"}
FLAVORS = [
    {"vcpus": vcpus, "memory_mb": vcpus * gb * 1024, "specs": SPECS | {"hw:numa_nodes": str(nodes)}}
    for vcpus, gb, nodes, _ in SHAPES
]
WEIGHTS = [share for *_, share in SHAPES]


def ask_nova(do: str, **job: Any) -> Any:
    command = [environment(*NOVA) / "python", "-IWignore", Path(__file__).with_name("nova_numa.py")]
    text = json.dumps({"do": do, **job})
    return json.loads(
        subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout
    )


def for_nova(fleet: Fleet) -> list[dict[str, Any]]:
    """The fleet's hosts and what is taken of them, as nova_numa.py reads them."""
    hosts = {}
    for host in fleet.hosts():
        nodes = [
            msgspec.structs.asdict(node_spec(node))
            | {"huge_pages": node.huge_pages}
            | {"taken": {"threads": [], "vcpus": 0, "memory_mb": Counter()}}
            for node in fleet.all(NumaLayout)[host.id].nodes
        ]
        cpu, ram = (host.inventories[name].allocation_ratio for name in ("VCPU", "MEMORY_MB"))
        hosts[host.id] = {"nodes": nodes, "cpu_ratio": cpu, "ram_ratio": ram}
    for pinning in fleet.all(Pinning).values():
        for cell in pinning.cells:
            taken = next(n for n in hosts[pinning.host]["nodes"] if n["node"] == cell.node)["taken"]
            taken["threads"] += cell.threads
            taken["vcpus"] += len(cell.shared)
            taken["memory_mb"][cell.page_size_kb] += cell.memory_mb
    return list(hosts.values())


def request_of(flavor: dict[str, Any]) -> ResolvedRequest:
    topology = read_topology(flavor["specs"], flavor["vcpus"], flavor["memory_mb"])
    assert topology is not None
    resources = {"MEMORY_MB": flavor["memory_mb"], **topology.cpu_resources()}
    return ResolvedRequest(Demand(resources, numa=topology), name="vm")


def empty_hosts(count: int) -> Iterator[Record]:
    """Two generations, of 22 and 30 dedicated cores a node, with 4.5 GB in huge pages a thread."""
    for number in range(1, count + 1):
        cores = 22 if number % 2 else 30
        nodes = tuple(
            NumaNode(
                node,
                (cores * 9 + 16) * 1024,
                tuple((32 * node + core, 64 + 32 * node + core) for core in range(2, 2 + cores)),
                tuple(32 * node + thread for thread in (0, 1, 64, 65)),
                {GIB: cores * 9},
            )
            for node in range(2)
        )
        inventories = {
            "PCPU": Inventory(4 * cores),
            "VCPU": Inventory(8, allocation_ratio=CPU_RATIO),
            "MEMORY_MB": Inventory(sum(node.memory_mb for node in nodes)),
        }
        yield Provider(f"h{number}", number, f"h{number}", inventories=inventories)
        yield NumaLayout(f"h{number}", nodes)


def varied_fleet(count: int) -> Fleet:
    """Each host is offered up to ten random guests, and then loses some."""
    rng, fleet = random.Random(1), Fleet(empty_hosts(count))
    demands, tx = [request_of(flavor).demand for flavor in FLAVORS], Transaction(fleet)
    for host in fleet.hosts():
        leaving = []
        for demand in rng.choices(demands, WEIGHTS, k=rng.randint(0, 10)):
            number, held = tx.next_number(Server), {host.id: demand.resources}
            tx.put(server := Server(f"s{number}", number, "p", "u", held, demand=demand))
            if not fleet.all(Pinning)[server.id].cells or rng.random() < 0.2:
                leaving.append(server)
        for server in leaving:
            tx.delete(server)
    return fleet


def median_seconds(fleet: Fleet, request: ResolvedRequest, strategy: str) -> float:
    """Each decision follows a booking, so that nothing is answered from a cache."""
    tx, times = Transaction(fleet), []
    for _ in range(ROUNDS):
        began = time.process_time()
        pick = choose(fleet, request, strategy_named(strategy))
        times.append(time.process_time() - began)
        assert isinstance(pick, Pick)
        book(tx, request, 0, pick)
    tx.rollback()
    return statistics.median(times)


def speed(hosts: int) -> None:
    fleet, flavors = varied_fleet(hosts), [FLAVORS[4], FLAVORS[-2]]
    flat = ResolvedRequest(Demand({"MEMORY_MB": 8192, "VCPU": 2}), name="vm")
    by_nova = ask_nova("timing", hosts=for_nova(fleet), flavors=flavors)
    print(f"{hosts:,} hosts, {len(fleet.servers):,} pinned servers")
    for strategy in "balanced", "spread":
        flat_seconds = median_seconds(fleet, flat, strategy)
        print(f"{strategy}: a flat decision takes {flat_seconds * 1e3:.2f} ms")
        for flavor, (nova_seconds, fitting) in zip(flavors, by_nova, strict=True):
            request = request_of(flavor)
            assert fitting == len(list(feasible_hosts(fleet, request, strategy_named("spread"))))
            seconds = median_seconds(fleet, request, strategy)
            print(
                f"  {flavor['vcpus']} vCPUs on {flavor['specs']['hw:numa_nodes']} node(s): "
                f"{seconds * 1e3:.2f} ms, {seconds / flat_seconds:.1f} times that; Nova's fitting "
                f"takes {nova_seconds:.1f} s, {nova_seconds / seconds:,.0f} times as long"
            )


def events(seed: int, threads: int, arrivals: int, load: float) -> list[tuple[int, int | None]]:
    """Arrivals (a number and a flavor) and departures, which offer `load` of all threads."""
    rng, mean = random.Random(seed), statistics.fmean((f["vcpus"] for f in FLAVORS), WEIGHTS)
    found: list[tuple[int, int | None]] = []
    ends: list[tuple[float, int]] = []
    for number in range(arrivals):
        while ends and ends[0][0] < number:
            found.append((heapq.heappop(ends)[1], None))
        found.append((number, rng.choices(range(len(FLAVORS)), WEIGHTS)[0]))
        heapq.heappush(ends, (number + rng.expovariate(mean / (load * threads)), number))
    return found


def refused_by_berth(fleet: Fleet, played: list[tuple[int, int | None]]) -> int:
    requests, placed, refused = list(map(request_of, FLAVORS)), {}, 0
    for number, flavor in played:
        with Transaction(fleet) as tx:
            if flavor is None:
                if number in placed:
                    tx.delete(placed.pop(number))
            elif isinstance(p := choose(fleet, requests[flavor], strategy_named("balanced")), Pick):
                placed[number] = book(tx, requests[flavor], 0, p)
            else:
                refused += FLAVORS[flavor]["vcpus"]
    return refused


def churn(hosts: int, arrivals: int, seeds: int, load: float) -> None:
    for seed in range(seeds):
        fleet = Fleet(empty_hosts(hosts))
        threads = sum(host.inventories["PCPU"].total for host in fleet.hosts())
        played = events(seed, threads, arrivals, load)
        nova = ask_nova("churn", hosts=for_nova(fleet), flavors=FLAVORS, events=played)
        berth = refused_by_berth(fleet, played)
        asked = sum(FLAVORS[flavor]["vcpus"] for _, flavor in played if flavor is not None)
        print(
            f"seed {seed}: of {asked:,} vCPUs Nova refuses {nova:,} and Berth {berth:,}, "
            f"{1 - berth / max(nova, 1):.0%} fewer"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "churn"])
    parser.add_argument("--hosts", type=int)
    parser.add_argument("--arrivals", type=int, default=3_000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--load", type=float, default=0.85)
    given = parser.parse_args()
    if given.what == "speed":
        speed(given.hosts or 10_000)
    else:
        churn(given.hosts or 50, given.arrivals, given.seeds, given.load)


if __name__ == "__main__":
    main()
