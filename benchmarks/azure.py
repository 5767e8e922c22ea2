"""Convert a sample of Azure's VM arrivals and lifetimes to a fleet file and a requests file.

    python -m benchmarks.azure TRACE_FOLDER OUT_FOLDER [--sample N]

The data is Microsoft's AzurePublicDatasetV1 (Cortez and others, "Resource Central", SOSP 2017,
CC BY 4.0), as prepared by huaweicloud/trace_generation_rnn. It has no hosts: they are made up.
"""

import argparse
import math
import random
from collections import Counter
from pathlib import Path

from benchmarks.traces import rows, write_files

SAMPLES = 16
HOSTS = ({"VCPU": 48, "MEMORY_MB": 96 * 1024}, {"VCPU": 24, "MEMORY_MB": 192 * 1024})
SHARE_OF_PEAK = 0.9
_STEP, _SHORTEST = 300, 150


def workload(trace: Path, sample: int) -> tuple[dict, list[dict]]:
    """One tenant batch in sixteen, on just enough hosts for 90% of the peak demand."""
    rng, events = random.Random(sample), []
    for number, row in enumerate(rows(trace, "arrivals")):
        if int(row["batch"]) % SAMPLES == sample:
            size = {"VCPU": int(row["cores"]), "MEMORY_MB": int(row["memory_mb"])}
            start, name = int(row["arrival_s"]), f"vm-{number}"
            events.append((start, 1, number, size, {"name": name, "resources": size}))
            if row["censored"] != "1":
                life = rng.randrange(int(row["life_min_s"]), int(row["life_max_s"]) + 1, _STEP)
                events.append((start + max(life, _SHORTEST), -1, number, size, {"delete": name}))
    events.sort(key=lambda event: event[:3])
    live, peak = Counter(), Counter()
    for _, sign, _, size, _ in events:
        live.update({name: sign * amount for name, amount in size.items()})
        peak |= live
    mean = {name: sum(host[name] for host in HOSTS) / len(HOSTS) for name in peak}
    count = max(math.ceil(SHARE_OF_PEAK * peak[name] / mean[name]) for name in peak)
    hosts = [{"name": f"host-{n}", "resources": HOSTS[n % len(HOSTS)]} for n in range(count)]
    return {"hosts": hosts}, [event[-1] for event in events]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace", type=Path, help="the folder that holds arrivals.csv.gz")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--sample", type=int, default=0, choices=range(SAMPLES))
    arguments = parser.parse_args()
    print(*write_files(arguments.out, "azure", *workload(arguments.trace, arguments.sample)))


if __name__ == "__main__":
    main()
