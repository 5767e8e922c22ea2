"""Consolidation with staging, on BalCon's clusters in which only one host has room at the start.

python -m benchmarks.consolidation [--most-servers 1500] [--time-limit 30]

Each plan is replayed here, with a moving server counted on both hosts.
"""

import argparse
import gzip
import json
import time
from pathlib import Path

from benchmarks.clusters import Cluster, routes
from berth.model.schema.plans import MAX_MOVES, Rebalance
from berth.planner.moves.goals import plan_moves

INSTANCES = Path(__file__).resolve().parents[2] / "shared/data/traces/balcon"


def read(path: Path) -> Cluster:
    found = json.loads(gzip.decompress(path.read_bytes()))
    hosts, guests = ([(e["cpu"], e["mem"]) for e in found[key]] for key in ("hosts", "vms"))
    return Cluster(hosts, guests, found["mapping"])


def fewest_hosts(cluster: Cluster) -> int:
    """The guests' total over one host's size, in the class that needs more. Hosts are alike."""
    totals = map(sum, zip(*cluster.guests, strict=True))
    return max(-(-total // size) for total, size in zip(totals, cluster.hosts[0], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--most-servers", type=int, default=1500)
    parser.add_argument("--time-limit", type=float, default=30)
    parser.add_argument(
        "names", nargs="*", help="such as 012; by default all that are small enough"
    )
    options = parser.parse_args()
    goal = Rebalance(aim="pack", max_moves=MAX_MOVES, staging=True, time_limit=options.time_limit)
    freed = allowed = 0
    for path in sorted(INSTANCES.glob("*.json.gz")):
        cluster, name = read(path), path.name.partition(".")[0]
        if name not in options.names and (
            options.names or len(cluster.guests) >= options.most_servers
        ):
            continue
        started = time.process_time()
        plan = plan_moves(cluster.fleet(), goal)
        seconds, bound = time.process_time() - started, fewest_hosts(cluster)
        before = len(set(cluster.start))
        after = len(set(cluster.replay(routes(plan.moves), list(cluster.start))))
        freed, allowed = freed + before - after, allowed + before - bound
        print(
            f"{name}: {len(cluster.guests):,} servers, from {before} hosts to {after} "
            f"(bound {bound}) in {len(plan.moves):,} moves, {seconds:.1f} s of processor time",
            flush=True,
        )
    print(f"Freed {freed} of the {allowed} hosts that the bound allows.")


if __name__ == "__main__":
    main()
