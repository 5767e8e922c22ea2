"""Generate workloads in which servers leave as well as arrive.

    python -m benchmarks.churn OUT_FOLDER [--seed N] [--load 0.95]

This writes a made-up private cloud: three generations of hosts in three zones, overcommitted CPUs,
a few GPUs, a trait that old hosts lack, and groups that grow. `with_departures` also adds
departures to the requests of a trace.
"""

import argparse
import heapq
import random
from collections import Counter
from pathlib import Path

from benchmarks.traces import write_files

AVX512 = "HW_CPU_X86_AVX512F"
# Cores, GB of memory and traits, with the share of hosts.
GENERATIONS = {(24, 192, ()): 3, (48, 256, ()): 3, (32, 512, (AVX512,)): 2, (64, 384, (AVX512,)): 2}
CORES = {1: 10, 2: 25, 4: 28, 8: 20, 16: 11, 32: 5, 48: 1}
GB_PER_CORE = {1: 2, 2: 4, 4: 3, 8: 1}
RULES = (
    {"policy": "anti-affinity", "scope": "availability_zone", "max": 2},
    {"policy": "anti-affinity", "scope": "host"},
    {"policy": "affinity", "scope": "affinity_zone"},
)
_SPREAD_OF_LIFETIMES = 1.2


def cloud(seed: int, hosts: int = 180, requests: int = 8_000) -> tuple[dict, list[dict]]:
    rng = random.Random(seed)
    fleet = {"hosts": [_host(rng, number) for number in range(hosts)], "groups": []}
    arrivals: list[tuple[float, dict]] = []
    while len(arrivals) < requests:
        request, now, members = _request(rng), rng.random(), 1
        if rng.random() < 0.08:
            request["group"], members = f"group-{len(fleet['groups'])}", rng.randint(2, 6)
            fleet["groups"].append({"name": request["group"], "rules": [rng.choice(RULES)]})
        for _ in range(members):
            arrivals.append((now, request))
            now += rng.expovariate(50) * (rng.random() < 0.4)
    arrivals.sort(key=lambda arrival: arrival[0])
    return fleet, [{"name": f"vm-{n}", **request} for n, (_, request) in enumerate(arrivals)]


def with_departures(fleet: dict, requests: list[dict], load: float, seed: int) -> list[dict]:
    """Add `delete` lines, so that in the long run `load` of the scarcest class is asked for.

    Lifetimes are log-normal: most servers are short-lived, and a few stay throughout.
    """
    rng, capacity, asked = random.Random(seed), capacities(fleet), Counter()
    for request in requests:
        asked.update(totals(request))
    mean_life = load * len(requests) * min(capacity[name] / asked[name] for name in asked)
    sigma, lines, leaving = _SPREAD_OF_LIFETIMES, [], []
    for now, request in enumerate(requests):
        while leaving and leaving[0][0] <= now:
            lines.append({"delete": heapq.heappop(leaving)[1]})
        lines.append(request)
        life = mean_life * rng.lognormvariate(-sigma * sigma / 2, sigma)
        heapq.heappush(leaving, (now + life, request["name"]))
    return lines


def capacities(fleet: dict) -> Counter:
    found = Counter()
    for host in fleet["hosts"]:
        for provider in (host, *host.get("children", ())):
            for name, given in provider.get("resources", {}).items():
                inventory = given if isinstance(given, dict) else {"total": given}
                found[name] += inventory["total"] * inventory.get("allocation_ratio", 1)
    return found


def totals(request: dict) -> Counter:
    pieces = (request, *request.get("parts", ()))
    return sum((Counter(piece.get("resources", {})) for piece in pieces), Counter())


def _host(rng: random.Random, number: int) -> dict:
    cores, gigabytes, traits = _draw(rng, GENERATIONS)
    rack = number // 12
    return {
        "name": f"host-{number}",
        "resources": {
            "VCPU": {"total": cores, "allocation_ratio": 3.0},
            "MEMORY_MB": gigabytes * 1024,
            **({"PGPU": 4} if rng.random() < 0.08 else {}),
        },
        "traits": list(traits),
        "labels": {"affinity_zone": f"rack-{rack}", "availability_zone": f"zone-{rack // 5 % 3}"},
    }


def _request(rng: random.Random) -> dict:
    cores, luck = _draw(rng, CORES), rng.random()
    resources = {"VCPU": cores, "MEMORY_MB": 1024 * cores * _draw(rng, GB_PER_CORE)}
    if luck < 0.015:
        return {"resources": {"VCPU": 16, "MEMORY_MB": 49_152, "PGPU": 1}}
    return {"resources": resources, "traits": [AVX512] * (luck > 0.8)}


def _draw(rng: random.Random, weights: dict):
    return rng.choices(list(weights), list(weights.values()))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--load", type=float, default=0.95, help="as a share of capacity")
    arguments = parser.parse_args()
    fleet, requests = cloud(arguments.seed)
    lines = with_departures(fleet, requests, arguments.load, arguments.seed)
    print(*write_files(arguments.out, "churn", fleet, lines))


if __name__ == "__main__":
    main()
