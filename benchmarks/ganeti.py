"""Rebalance and rolling plans beside Ganeti's hbal and hroller, on the same generated clusters.

python -m benchmarks.ganeti [--hosts 8 16 32 50] [--seeds 10] [--only rebalance]

The peers come with Debian's ganeti-htools. Every plan, theirs too, is replayed and scored here.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.clusters import Cluster, routes
from berth.model.schema.plans import MAX_MOVES, MovingGoal, Plan, Rebalance, Rolling
from berth.planner.moves.goals import plan_moves

RATIO = 4  # VCPUs for each thread.
HOSTS = [(32, 256), (48, 384), (64, 768)]  # Threads and GB.
FLAVORS = [(2, 4), (2, 8), (4, 8), (4, 16), (4, 32), (8, 16), (8, 32), (8, 64), (16, 32), (16, 64)]
POLICY = f"|128,1,0,0,0,0|128,1,0,0,0,0;1048576,64,1048576,16,8,12|rbd|{RATIO}|100000"


def generate(count: int, seed: int) -> Cluster:
    """Odd seeds mix three sizes of host. Some hosts draw far more guests than others."""
    rng = random.Random(f"{count} {seed}")
    sorts = [rng.choice(HOSTS) if seed % 2 else HOSTS[0] for _ in range(count)]
    cluster = Cluster([(threads * RATIO, gb * 1024) for threads, gb in sorts], [], [], RATIO)
    weights = [rng.uniform(0.1, 1) * memory for _, memory in cluster.hosts]
    wanted = rng.uniform(0.5, 0.8) * sum(memory for _, memory in cluster.hosts)
    while wanted > 0:
        vcpus, gb = rng.choice(FLAVORS)
        [host] = rng.choices(range(count), weights)
        if cluster.fits(cluster.start, host, (vcpus, gb * 1024)):
            cluster.guests.append((vcpus, gb * 1024))
            cluster.start.append(host)
            wanted -= gb * 1024
    return cluster


def ganeti(cluster: Cluster, *command: str) -> tuple[list[str], float]:
    """The lines that a Ganeti tool prints, and its processor time. Disks are shared, as in Ceph."""
    nodes = [
        f"h{n}|{mb}|0|{mb - cluster.used(cluster.start, n)[1]}|1|1|{vcpus // RATIO}"
        f"|{'N' if n else 'M'}|g|1||N|0|0|1"
        for n, (vcpus, mb) in enumerate(cluster.hosts)
    ]
    instances = [
        f"vm{n}|{mb}|0|{vcpus}|running|Y|h{cluster.start[n]}||rbd||0"
        for n, (vcpus, mb) in enumerate(cluster.guests)
    ]
    lines = ["all|g|preferred||", "", *nodes, "", *instances, "", "", POLICY, f"all{POLICY}"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cluster")
        path.write_text("\n".join(lines) + "\n")
        before = sum(os.times()[2:4])
        output = subprocess.check_output([*command, "-t", path], text=True)
    return output.splitlines(), sum(os.times()[2:4]) - before


def berth(cluster: Cluster, goal: MovingGoal) -> tuple[Plan, float]:
    """A plan, and the processor time from loading the fleet on."""
    started = time.process_time()
    return plan_moves(cluster.fleet(), goal), time.process_time() - started


def rebalance(cluster: Cluster) -> dict[str, tuple[float, float]]:
    """Berth may make as many moves as hbal did. Each figure is Berth's, then hbal's."""
    # Or hbal would also even out the number of guests, which is not scored.
    lines, seconds = ganeti(cluster, "hbal", "--ignore-dynu")
    words = [line.split() for line in lines if " => " in line]  # 1. vm3 h0 => h5 ...
    theirs = [(int(row[1][2:]), int(row[4][1:])) for row in words]
    plan, ours = berth(cluster, Rebalance(max_moves=len(theirs)))
    peaks, deviations = zip(cluster.score(routes(plan.moves)), cluster.score(theirs), strict=True)
    moves = len(plan.moves), len(theirs)
    return {"highest load": peaks, "deviations": deviations, "moves": moves, "s": (ours, seconds)}


def rolling(cluster: Cluster) -> dict[str, tuple[float, float]]:
    lines, seconds = ganeti(cluster, "hroller", "--no-headers")
    plan, ours = berth(cluster, Rolling(max_moves=MAX_MOVES))
    where, waves = list(cluster.start), {}
    for step in plan.steps:
        cluster.replay(routes(step.moves), where)
        if step.emptied:
            waves.setdefault(step.wave, []).append(step.emptied)
            if int(step.emptied[1:]) in where:
                raise SystemExit(f"{step.emptied} is not empty for its maintenance.")
    count = len(cluster.hosts)
    missed = count - sum(map(len, waves.values())), count - len(",".join(lines).split(","))
    return {"waves": (len(waves), len(lines)), "hosts missed": missed, "s": (ours, seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, nargs="+", default=[8, 16, 32, 50])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", choices=["rebalance", "rolling"])
    options = parser.parse_args()
    print("Means over the seeds, as Berth's / the peer's (seeds on which Berth's is worse)")
    for job in rebalance, rolling:
        for count in options.hosts if options.only in (None, job.__name__) else ():
            results = [job(generate(count, seed)) for seed in range(options.seeds)]
            cells = []
            for name in results[0]:
                pairs = [result[name] for result in results]
                ours, theirs = map(statistics.fmean, zip(*pairs, strict=True))
                worse = sum(a > b + 1e-9 for a, b in pairs)
                cells.append(f"{name} {ours:.2f} / {theirs:.2f} ({worse})")
            print(f"{job.__name__}, {count} hosts: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
