"""Time and memory of recording running servers from a table, as their number grows.

python -m benchmarks.recording [SERVERS ...]

Each size runs in a process of its own, through the server's application and SQLite. The peer is
the smallest size: cost that grows linearly gives ratios of 1 a server.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from berth.cli.offline import offline_client

SERVERS_A_HOST = 25
GROUP_SIZE = 5


def write_files(folder: Path, servers: int) -> list[Path]:
    hosts, groups = servers // SERVERS_A_HOST, servers // GROUP_SIZE // 10
    lines = {
        "hosts.csv": ["name,VCPU,MEMORY_MB,affinity_zone"]
        + [f"h{n},256,1048576,rack{n // 20}" for n in range(hosts)],
        "groups.yaml": ["groups:"]
        + [f"- {{name: g{n}, rules: [{{policy: anti-affinity}}]}}" for n in range(groups)],
        "servers.csv": ["name,host,VCPU,MEMORY_MB,project,group"],
    }
    for n in range(servers):
        group = f"g{n // GROUP_SIZE}" if n < groups * GROUP_SIZE else ""
        size = 1 << n % 4
        lines["servers.csv"].append(f"vm{n},h{n % hosts},{size},{size * 4096},p{n % 100},{group}")
    for name, rows in lines.items():
        (folder / name).write_text("\n".join(rows))
    return [folder / name for name in lines]


def measure(servers: int) -> tuple[float, float, float]:
    """Processor seconds of a first and a second apply, and the first one's peak growth in MiB."""
    with TemporaryDirectory() as folder, offline_client() as client:
        paths = write_files(Path(folder), servers)
        before, started = peak_mib(), time.process_time()
        created = [client.apply(path) for path in paths][-1].servers.created
        grown, between = peak_mib() - before, time.process_time()
        unchanged = [client.apply(path) for path in paths][-1].servers.unchanged
        assert created == unchanged == servers
        return between - started, time.process_time() - between, grown


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [25_000, 50_000, 100_000]
    print("servers  first s  again s      MiB  a server, to the first size")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        costs = list(pool.map(measure, sizes))
    for size, cost in zip(sizes, costs, strict=True):
        ratios = (
            own / size / (first / sizes[0]) for own, first in zip(cost, costs[0], strict=True)
        )
        print(f"{size:7,}", *(f"{own:8.1f}" for own in cost), "", *(f"{r:.2f}" for r in ratios))


if __name__ == "__main__":
    main()
