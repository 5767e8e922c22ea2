"""`berth simulate --batch` on vector bin packing instances whose optimum is known.

    python -m benchmarks.vector_packing [--time-limit 10] [--only class1_120] [--folder FOLDER]

The instances are by Clement Mommessin and co-authors; see SOURCE.md in their folder.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.checker import check_files

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/traces/vector-packing"


@dataclass(frozen=True)
class Run:
    family: str
    instance: str
    optimum: int
    published: int
    hosts: int
    seconds: float


def convert(instance: Path, folder: Path) -> tuple[Path, Path]:
    """Write a host for every item, and the items shuffled: some files list a solution."""
    numbers = iter(map(int, instance.read_text().split()))
    classes = [f"CUSTOM_D{index}" for index in range(next(numbers))]
    capacity = {name: next(numbers) for name in classes}
    items = []
    for _ in range(next(numbers)):
        sizes = {name: size for name in classes if (size := next(numbers)) > 0}
        items += [sizes] * next(numbers)
    random.Random(0).shuffle(items)
    fleet, requests = folder / "fleet.json", folder / "requests.jsonl"
    hosts = [{"name": f"bin-{index}", "resources": capacity} for index in range(len(items))]
    fleet.write_text(json.dumps({"hosts": hosts}))
    lines = ({"name": f"item-{index}", "resources": sizes} for index, sizes in enumerate(items))
    requests.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return fleet, requests


def hosts_used(instance: Path, *flags: str) -> int:
    """Simulate with these flags. Raises unless the checker finds every item validly placed."""
    with tempfile.TemporaryDirectory() as folder:
        fleet, requests = convert(instance, Path(folder))
        out = Path(folder) / "out.jsonl"
        command = [sys.executable, "-m", "berth", "simulate", fleet, requests, "--out", out, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        report = check_files(fleet, requests, out)
        if report.breaches or report.refused:
            raise AssertionError(f"{instance.name}: {report}")
        return len({json.loads(line)["host"] for line in out.read_text().splitlines()})


def runs(time_limit: float = 10, only: str = "", folder: Path = FOLDER) -> Iterator[Run]:
    for row in csv.DictReader((folder / "results.csv").read_text().splitlines()):
        if only in row["instance"]:
            path, started = folder / row["family"] / f"{row['instance']}.vbp", time.monotonic()
            hosts = hosts_used(path, "--batch", "--time-limit", str(time_limit))
            known = int(row["optimum"]), int(row["best_published_heuristic"])
            yield Run(row["family"], row["instance"], *known, hosts, time.monotonic() - started)


def excess(done: list[Run]) -> dict[str, float]:
    """By family, the hosts used beyond the optimum, in percent."""
    families = {run.family: [other for other in done if other.family == run.family] for run in done}
    return {
        family: 100 * sum(run.hosts for run in found) / sum(run.optimum for run in found) - 100
        for family, found in families.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--only", default="", help="instances whose name holds this text")
    parser.add_argument("--folder", type=Path, default=FOLDER)
    done = []
    print(f"{'instance':20} optimum published berth seconds")
    for run in runs(**vars(parser.parse_args())):
        done.append(run)
        counts = f"{run.optimum:7} {run.published:9} {run.hosts:5}"
        print(f"{run.instance:20} {counts} {run.seconds:7.1f}", flush=True)
    for family, percent in excess(done).items():
        found = [run for run in done if run.family == family]
        optimal = sum(run.hosts == run.optimum for run in found)
        hosts = sum(run.hosts for run in found)
        print(f"{family}: {hosts:,} hosts, {percent:+.1f}%; {optimal} of {len(found)} optimal")


if __name__ == "__main__":
    main()
