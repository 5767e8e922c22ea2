"""How `balanced` does on workloads that it was not tuned on: random variations of Huawei's trace.

    python -m benchmarks.variations [--seeds 1 2 3]

A variation takes a random set of racks, and splices its requests from the three sequences: whole
groups and single servers are drawn at random, and each keeps its time of arrival.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

from benchmarks import huawei, packing
from benchmarks.churn import capacities, totals


def variation(trace: Path, seed: int, racks: int, load: float) -> tuple[dict, list[dict]]:
    """The requests ask for `load` of the racks' memory, which is what runs out."""
    rng, hosts = random.Random(seed), huawei.hosts(trace)
    kept = rng.sample(sorted({host["labels"]["affinity_zone"] for host in hosts}), racks)
    hosts = [host for host in hosts if host["labels"]["affinity_zone"] in kept]
    rules, units = {}, defaultdict(list)
    for sequence in huawei.SEQUENCES:
        groups, requests = huawei.workload(trace, sequence)
        rules |= {f"{sequence}-{group['name']}": group["rules"] for group in groups}
        for time, request in enumerate(requests):
            if "group" in request:
                request["group"] = f"{sequence}-{request['group']}"
            request["name"] = f"{sequence}-{request['name']}"
            units[request.get("group", request["name"])].append((time, request))
    left, drawn = load * capacities({"hosts": hosts})["MEMORY_MB"], []
    for unit in rng.sample(list(units.values()), len(units)):
        if (memory := sum(totals(request)["MEMORY_MB"] for _, request in unit)) <= left:
            left -= memory
            drawn += unit
    requests = [request for _, request in sorted(drawn, key=lambda each: each[0])]
    used = {request.get("group") for request in requests}
    groups = [{"name": name, "rules": each} for name, each in rules.items() if name in used]
    return {"hosts": hosts, "groups": groups}, requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--traces", type=Path, default=packing.TRACES)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 11))
    parser.add_argument("--strategies", nargs="+", default=["best-fit", "balanced"])
    parser.add_argument("--racks", type=int, default=100)
    parser.add_argument("--load", type=float, default=0.7)
    arguments = parser.parse_args()
    print("Seed", "Requests", *arguments.strategies, sep="\t")
    for seed in arguments.seeds:
        trace = arguments.traces / "huawei-topology"
        fleet, requests = variation(trace, seed, arguments.racks, arguments.load)
        runs = (packing.simulate(fleet, requests, each) for each in arguments.strategies)
        refused = (sum(not server["host"] for server in run) for run in runs)
        print(seed, len(requests), *refused, sep="\t", flush=True)


if __name__ == "__main__":
    main()
