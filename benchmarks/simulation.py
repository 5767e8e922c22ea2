"""Decisions a second of `berth simulate`, beside another version of Berth.

python -m benchmarks.simulation TRACES_FOLDER [--beside OTHER/.venv/bin/berth] [ROW ...]

  azure    a sixteenth of Azure's 2017 arrivals and deletions
  classes  small servers on 3,000 hosts, each of which has a resource class of its own

The rate is the one that the command reports, so it leaves out reading the files.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks import azure
from benchmarks.traces import write_files
from tests.support.outside import BIN

ROWS = ("azure", "classes")


def own_classes(hosts: int = 3_000, requests: int = 1_000) -> tuple[dict, list[dict]]:
    usual = {"VCPU": 64, "MEMORY_MB": 262_144}
    fleet = [{"name": f"h{n}", "resources": usual | {f"CUSTOM_H{n}": 1}} for n in range(hosts)]
    size = {"VCPU": 2, "MEMORY_MB": 4096}
    return {"hosts": fleet}, [{"name": f"vm{n}", "resources": size} for n in range(requests)]


def simulate(program: Path, files: tuple[Path, Path]) -> dict:
    # Refusals are results here, whatever exit code they give.
    done = subprocess.run([program, "simulate", "--json", *files], capture_output=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr.decode())
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("traces", type=Path, help="the folder that holds azure-2017")
    parser.add_argument("rows", nargs="*", metavar="ROW", default=ROWS)
    parser.add_argument("--beside", type=Path, metavar="BERTH", help="another `berth` command")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    programs = {"Berth": BIN / "berth"} | (
        {"other Berth": options.beside} if options.beside else {}
    )
    print("row      system          placed  refused  a second     ratio")
    for row in options.rows:
        work = azure.workload(options.traces / "azure-2017", 0) if row == "azure" else own_classes()
        with tempfile.TemporaryDirectory() as folder:
            files = write_files(Path(folder), row, *work)
            summaries = {name: simulate(program, files) for name, program in programs.items()}
        own = summaries["Berth"]["decisions_per_second"]
        for name, summary in summaries.items():
            rate = summary["decisions_per_second"]
            counts = f"{summary['placed']:9,}{summary['refused']:9,}{rate:10,.0f}"
            print(
                f"{row:9}{name:13}{counts}{f'{own / rate:9.1f}x' * (name != 'Berth')}", flush=True
            )


if __name__ == "__main__":
    main()
