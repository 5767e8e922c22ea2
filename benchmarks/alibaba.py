"""Convert Alibaba's "openb" GPU cluster trace to a fleet file and request files.

    python -m benchmarks.alibaba TRACE_FOLDER OUT_FOLDER [--shuffle SEED]

The data comes with Weng et al., "Beware of Fragmentation: Scheduling GPU-Sharing Workloads with
Fragmentation Gradient Descent", USENIX ATC 2023 (Apache-2.0), saved as gzipped CSV. A node's GPUs
are child providers and its GPU model is a trait. A pod takes CPU and memory from the node, and one
part from each GPU that it uses. Pods arrive, wrapping round, until they have asked for 130% of the
GPUs. Nothing leaves.
"""

import argparse
import gzip
import random
from itertools import cycle
from pathlib import Path

from benchmarks.traces import rows, write_files

LISTS = ("default", "gpuspec33", "gpushare100", "multigpu30")
GPU = "CUSTOM_GPU_MILLI"
LOAD = 1.3


def hosts(trace: Path) -> list[dict]:
    return [
        {
            "name": row["sn"],
            "resources": _whole(row),
            "traits": [_trait(row["model"])],
            "children": [
                {"name": f"{row['sn']}-gpu{gpu}", "resources": {GPU: 1000}}
                for gpu in range(int(row["gpu"]))
            ],
        }
        for row in rows(trace, "openb_node_list_gpu_node")
    ]


def requests(trace: Path, pod_list: str, shuffle: int | None = None) -> list[dict]:
    """In the order of the list's `order_*` file, or else shuffled with a seed."""
    pods = rows(trace, f"openb_pod_list_{pod_list}")
    order_file = trace / f"order_{pod_list}.txt.gz"
    if shuffle is None and order_file.exists():
        pods = [pods[int(line)] for line in gzip.decompress(order_file.read_bytes()).split()]
    else:
        random.Random(shuffle or 0).shuffle(pods)
    if not any(int(pod["num_gpu"]) * int(pod["gpu_milli"]) for pod in pods):
        raise ValueError(f"No pod of the list {pod_list} asks for a GPU")
    wanted, found = LOAD * gpu_capacity(hosts(trace)), []
    for pod in cycle(pods):
        if wanted <= 0:
            break
        found.append(_request(f"pod-{len(found)}", pod))
        wanted -= int(pod["num_gpu"]) * int(pod["gpu_milli"])
    return found


def gpu_capacity(nodes: list[dict]) -> int:
    return sum(gpu["resources"][GPU] for node in nodes for gpu in node["children"])


def _request(name: str, pod: dict[str, str]) -> dict:
    request: dict = {"name": name, "resources": _whole(pod)}
    if int(pod["num_gpu"]) and int(pod["gpu_milli"]):
        request["parts"] = [{"resources": {GPU: int(pod["gpu_milli"])}}] * int(pod["num_gpu"])
    if pod.get("gpu_spec"):
        models = sorted(set(map(_trait, pod["gpu_spec"].split("|"))))
        request["traits"] = [f"in:{','.join(models)}"]
    return request


def _whole(row: dict[str, str]) -> dict[str, int]:
    amounts = {"CUSTOM_CPU_MILLI": int(row["cpu_milli"]), "MEMORY_MB": int(row["memory_mib"])}
    return {name: amount for name, amount in amounts.items() if amount}


def _trait(model: str) -> str:
    return f"CUSTOM_GPU_{model.upper()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace", type=Path, help="the folder that holds openb_pod_list_*.csv.gz")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="ignore the order_* files")
    arguments = parser.parse_args()
    lists = sorted(arguments.trace.glob("openb_pod_list_*.csv.gz"))
    if not lists:
        parser.error(f"{arguments.trace} holds no openb_pod_list_*.csv.gz")
    fleet = {"hosts": hosts(arguments.trace)}
    for path in lists:
        name = path.name.removeprefix("openb_pod_list_").removesuffix(".csv.gz")
        pods = requests(arguments.trace, name, arguments.shuffle)
        print(*write_files(arguments.out, name, fleet, pods))


if __name__ == "__main__":
    main()
