"""Reading published traces, and writing them out as the files that `berth simulate` takes."""

import csv
import gzip
import json
from pathlib import Path


def rows(trace: Path, name: str) -> list[dict[str, str]]:
    with gzip.open(trace / f"{name}.csv.gz", "rt", newline="") as file:
        return list(csv.DictReader(file))


def write_files(out: Path, name: str, fleet: dict, requests: list[dict]) -> tuple[Path, Path]:
    """Write a fleet file and a requests file into `out`, and return their paths."""
    out.mkdir(parents=True, exist_ok=True)
    fleet_path, requests_path = out / f"{name}-fleet.json", out / f"{name}-requests.jsonl"
    fleet_path.write_text(json.dumps(fleet, indent=1))
    requests_path.write_text("".join(f"{json.dumps(request)}\n" for request in requests))
    return fleet_path, requests_path
