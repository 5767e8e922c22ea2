"""Convert the Huawei Cloud topology trace to a fleet file and request files.

    python -m benchmarks.huawei TRACE_FOLDER OUT_FOLDER [--racks N]

The data is mdl1104's "Dataset for topology-aware VM placement" (CC0), saved as gzipped CSV.
Each host has two NUMA nodes and one rack. The trace's three strategies become hard rules:
`affinity` is one rack, `anti-affinity` is different hosts, and `fault_domain` keeps members of
different partitions out of each other's racks.
"""

import argparse
from pathlib import Path

from benchmarks.traces import rows, write_files

SEQUENCES = ("C1", "C2", "C3")
RULES = {
    "affinity": {"policy": "affinity", "scope": "affinity_zone"},
    "anti-affinity": {"policy": "anti-affinity", "scope": "host"},
    "fault_domain": {"policy": "anti-affinity", "scope": "affinity_zone"},
}


def hosts(trace: Path, racks: int | None = None) -> list[dict]:
    """Every host, or those of the first `racks` racks."""
    rack_of = {row["host_id"]: int(row["rack_id"]) for row in rows(trace, "topology_provider")}
    found = []
    for number, row in enumerate(rows(trace, "PM_res")):
        name = f"host-{number}"
        if racks is not None and rack_of[name] >= racks:
            continue
        nodes = [
            {
                "name": f"{name}-numa{node - 1}",
                "resources": _size(row[f"CPU{node}"], row[f"RAM{node}"]),
            }
            for node in (1, 2)
        ]
        labels = {"affinity_zone": f"rack-{rack_of[name]}"}
        found.append({"name": name, "labels": labels, "children": nodes})
    return found


def workload(trace: Path, sequence: str, *, grouped: bool = True) -> tuple[list[dict], list[dict]]:
    """The groups and the requests of one sequence."""
    groups, requests = {}, []
    for number, row in enumerate(rows(trace, f"VM_data_{sequence}")):
        nodes = int(row["numa"])
        part = {"resources": _size(row["flavor_vcpus"], row["flavor_ram"], nodes)}
        request = {"name": f"vm-{number}", "parts": [part] * nodes}
        if grouped and row["strategy"]:
            name = request["group"] = f"{row['strategy']}-{row['group']}"
            groups[name] = {"name": name, "rules": [RULES[row["strategy"]]]}
            if row["strategy"] == "fault_domain":
                request["partition"] = row["domain"]
        requests.append(request)
    return list(groups.values()), requests


def convert(
    trace: Path, sequence: str, out: Path, *, racks: int | None = None, grouped: bool = True
) -> tuple[Path, Path]:
    """Write one sequence's fleet file and requests file into `out`, and return their paths."""
    groups, requests = workload(trace, sequence, grouped=grouped)
    return write_files(out, sequence, {"hosts": hosts(trace, racks), "groups": groups}, requests)


def _size(cores: str, gigabytes: str, shares: int = 1) -> dict[str, int]:
    amounts = {"VCPU": int(cores), "MEMORY_MB": int(gigabytes) * 1024}
    if any(amount % shares for amount in amounts.values()):
        raise ValueError(f"{amounts} does not divide among {shares} NUMA nodes")
    return {name: amount // shares for name, amount in amounts.items() if amount}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trace", type=Path, help="the folder that holds PM_res.csv.gz")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--racks", type=int, help="keep only the first so many racks")
    arguments = parser.parse_args()
    sequences = sorted(arguments.trace.glob("VM_data_*.csv.gz"))
    if not sequences:
        parser.error(f"{arguments.trace} holds no VM_data_*.csv.gz")
    for path in sequences:
        sequence = path.name.removeprefix("VM_data_").removesuffix(".csv.gz")
        print(*convert(arguments.trace, sequence, arguments.out, racks=arguments.racks))


if __name__ == "__main__":
    main()
