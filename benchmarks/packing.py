"""How well `balanced` packs, beside the usual heuristics. Prints a Markdown table as it goes.

    python -m benchmarks.packing [--only huawei alibaba churn vector shuffles] [--jobs N]

Each figure comes from the code behind `berth simulate`, reading converted files, and stands only
if the independent checker finds no breach. SOURCE.md in each trace's folder gives its method.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from benchmarks import alibaba, baselines, checker, churn, huawei, vector_packing
from benchmarks.traces import write_files
from berth.files.fleet import read_fleet
from berth.files.requests import read_requests
from berth.scheduler.scoring import strategy_named
from berth.simulation.replay import load_fleet, read_steps, replay

TRACES = Path(__file__).resolve().parents[2] / "shared/data/traces"
STRATEGIES = (*baselines.NAMES, "balanced")
CHURN_LOAD = 1.0
# Measured elsewhere: the traces' notes (a group-aware sketch), and Weng et al. (FGD).
BEST_KNOWN = {"A": "10 / 1 / 0", "B": "2,874 / 3,491 / 2,745", "FGD": "95.4 / 94.5 / 86.9 / 96.5"}

Row = tuple[str, dict[str, str]]


def simulate(
    fleet: dict, requests: list[dict], strategy: str, *, until_refusal: bool = False
) -> list[dict]:
    """The lines that `--out` would hold. Raises if the checker objects to any of them."""
    with tempfile.TemporaryDirectory() as folder:
        fleet_path, requests_path = write_files(Path(folder), "run", fleet, requests)
        loaded = load_fleet(read_fleet(fleet_path))
        steps = read_steps(loaded, read_requests(requests_path, loaded.labels.keys()))
    if strategy in baselines.NAMES:
        gpus = alibaba.GPU if alibaba.GPU in loaded.columns.stocks else None
        ranking = baselines.Baseline(strategy, gpus)
    else:
        ranking = strategy_named(strategy)
    servers, done = [], 0
    while done < len(steps) and not (until_refusal and servers and not servers[-1]["host"]):
        servers += msgspec.to_builtins(replay(loaded, steps[done : done + 1], ranking)[0])
        done += 1
    if breaches := checker.check(fleet, requests[:done], servers).breaches:
        raise AssertionError(f"{strategy} broke {len(breaches)} rules: {breaches[:3]}")
    return servers


def huawei_refused(traces: Path, sequence: str, strategy: str) -> int:
    servers = simulate(*_huawei(traces, sequence, None), strategy)
    return sum(server["host"] is None for server in servers)


def huawei_placed(traces: Path, sequence: str, strategy: str) -> int:
    servers = simulate(*_huawei(traces, sequence, 50), strategy, until_refusal=True)
    return sum(server["host"] is not None for server in servers)


def gpus_allocated(traces: Path, pod_list: str, strategy: str, shuffle: int | None = None) -> float:
    trace = traces / "alibaba-openb"
    hosts = alibaba.hosts(trace)
    servers = simulate({"hosts": hosts}, alibaba.requests(trace, pod_list, shuffle), strategy)
    held = (amounts for server in servers for amounts in server["allocations"].values())
    return 100 * sum(amounts.get(alibaba.GPU, 0) for amounts in held) / alibaba.gpu_capacity(hosts)


def churn_refused(traces: Path, workload: str, strategy: str) -> float:
    """The percentage refused of what was asked for, in cores or, on Alibaba's fleet, in GPUs."""
    if workload == "generated":
        (fleet, requests), measure = churn.cloud(seed=1), "VCPU"
    elif workload == "huawei":
        (fleet, requests), measure = _huawei(traces, "C1", 20), "VCPU"
    else:
        trace, measure = traces / "alibaba-openb", alibaba.GPU
        fleet = {"hosts": alibaba.hosts(trace)[::6]}
        requests = alibaba.requests(trace, "default")[:6_000]
    servers = simulate(fleet, churn.with_departures(fleet, requests, CHURN_LOAD, 1), strategy)
    sizes = [churn.totals(request)[measure] for request in requests]
    refused = (size for size, server in zip(sizes, servers, strict=True) if not server["host"])
    return 100 * sum(refused) / sum(sizes)


def _huawei(traces: Path, sequence: str, racks: int | None) -> tuple[dict, list[dict]]:
    trace = traces / "huawei-topology"
    groups, requests = huawei.workload(trace, sequence)
    return {"hosts": huawei.hosts(trace, racks), "groups": groups}, requests


class Table:
    """Each public method yields the rows of one section."""

    def __init__(self, arguments: argparse.Namespace, pool: ProcessPoolExecutor) -> None:
        self._arguments, self._pool = arguments, pool
        self._traces = arguments.traces

    def huawei(self) -> Iterator[Row]:
        cases = self._arguments.sequences
        cells = self._cells(huawei_refused, cases, ",") | self._known("A", cases, huawei.SEQUENCES)
        yield f"Huawei, VMs refused, {' / '.join(cases)}", cells
        cells = self._cells(huawei_placed, cases, ",") | self._known("B", cases, huawei.SEQUENCES)
        yield "Huawei, half the racks, VMs placed before the first refusal", cells

    def alibaba(self) -> Iterator[Row]:
        cases = self._arguments.lists
        cells = self._cells(gpus_allocated, cases, ".2f")
        yield f"Alibaba, % of GPU allocated, {' / '.join(cases)}", cells

    def shuffles(self) -> Iterator[Row]:
        cases, seeds = self._arguments.lists, range(1, self._arguments.shuffles + 1)
        runs = [partial(gpus_allocated, self._traces, case, "balanced") for case in cases]
        futures = [[self._pool.submit(run, seed) for seed in seeds] for run in runs]
        means = (statistics.mean(future.result() for future in each) for each in futures)
        cells = {"balanced": _joined(means, ".2f")} | self._known("FGD", cases, alibaba.LISTS)
        yield f"Alibaba, mean of {len(seeds)} shuffles", cells

    def churn(self) -> Iterator[Row]:
        cells = self._cells(churn_refused, ("generated", "huawei", "alibaba"), ".2f")
        yield "Churn, % of demand refused, generated / Huawei / Alibaba", cells

    def vector(self) -> Iterator[Row]:
        seconds = self._arguments.time_limit
        runs = list(vector_packing.runs(seconds, folder=self._traces / "vector-packing"))
        ours = vector_packing.excess(runs)
        published = vector_packing.excess([replace(run, hosts=run.published) for run in runs])
        title = f"Vector packing, `--batch` for {seconds:g} s, % over the optimum"
        cells = {"balanced": ours.values(), "best known": published.values()}
        yield f"{title}, {' / '.join(ours)}", {k: _joined(v, "+.1f") for k, v in cells.items()}

    def _cells(self, measure: Callable, cases: tuple[str, ...], form: str) -> dict[str, str]:
        futures = {
            strategy: [self._pool.submit(measure, self._traces, case, strategy) for case in cases]
            for strategy in self._arguments.strategies
        }
        return {key: _joined((f.result() for f in each), form) for key, each in futures.items()}

    def _known(self, key: str, cases: tuple[str, ...], usual: tuple[str, ...]) -> dict[str, str]:
        return {"best known": BEST_KNOWN[key]} if tuple(cases) == usual else {}


def _joined(values, form: str) -> str:
    return " / ".join(format(value, form) for value in values)


def main() -> None:
    sections = ("huawei", "alibaba", "churn", "shuffles", "vector")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument(
        "--strategies", nargs="+", choices=(*STRATEGIES, "pack"), default=STRATEGIES
    )
    parser.add_argument("--traces", type=Path, default=TRACES, help="the folder of all traces")
    parser.add_argument("--sequences", nargs="+", default=huawei.SEQUENCES, help="Huawei's")
    parser.add_argument("--lists", nargs="+", default=alibaba.LISTS, help="Alibaba's")
    parser.add_argument("--shuffles", type=int, default=10)
    parser.add_argument("--time-limit", type=float, default=10, help="for each vector instance")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    arguments = parser.parse_args()
    if not arguments.traces.is_dir():
        parser.error(f"There is no folder {arguments.traces}. Name the traces with --traces.")
    headings = (*arguments.strategies, "best known")
    print(f"| Benchmark | {' | '.join(headings)} |\n{'|---' * (1 + len(headings))}|", flush=True)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        table = Table(arguments, pool)
        for section in arguments.only:
            for title, cells in getattr(table, section)():
                print(f"| {title} | {' | '.join(cells.get(h, '') for h in headings)} |", flush=True)


if __name__ == "__main__":
    main()
