"""Bookings and claims over HTTP, beside another version of Berth and beside kube-scheduler.

python -m benchmarks.bookings [--beside OTHER/.venv/bin/berth] [--kube DIR] [ROW ...]

  plain    servers of mixed sizes on like, empty hosts
  grouped  the same in groups of five, one to a rack, each needing a trait
  varied   those groups on hosts of five sizes that are about half full
  claims   Placement's PUT /allocations, which Kubernetes has no match for

A ratio above 1 is in this Berth's favour. Processor time means much the same on a busy machine.
Each system gets a fresh, durable store, and what it stored is checked. Berth is timed from first
request to last reply, while 32 clients send one server at a time. DIR holds etcd, kube-apiserver
and kube-scheduler: micromamba create -p FOLDER -c conda-forge etcd kubernetes-server
"""

import argparse
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from uuid import uuid4

import httpx

from benchmarks import kubernetes
from benchmarks.booking_work import RACK, ROWS, TRAIT, Booking, Host, Size, Timing, check, work
from benchmarks.clients import Call, processes_of, processor_seconds, send_all
from tests.support.outside import BIN
from tests.support.server import Server

CLIENTS = 32
_OWNER = {"project_id": "p", "user_id": "u", "consumer_generation": None, "consumer_type": "VM"}


def resources(size: Size) -> dict[str, int]:
    cores, memory, disk = size
    return {"VCPU": cores, "MEMORY_MB": memory * 1024, "DISK_GB": disk}


def fleet_file(fleet: list[Host], bookings: list[Booking]) -> dict[str, object]:
    rules = [{"policy": "anti-affinity", "scope": RACK}]
    return {
        "hosts": [
            {
                "name": host.name,
                "resources": resources(host.size),
                "traits": [TRAIT] * host.has_trait,
                "labels": {RACK: host.rack},
            }
            for host in fleet
        ],
        "groups": [
            {"name": g, "rules": rules} for g in sorted({b.group for b in bookings} - {None})
        ],
    }


def _claim(provider: str, size: Size) -> dict[str, object]:
    return {"allocations": {provider: {"resources": resources(size)}}} | _OWNER


def _request(booking: Booking) -> Call:
    rules = {"group": booking.group, "traits": [TRAIT]} if booking.group else {}
    body = {"name": booking.name, "resources": resources(booking.size)} | rules
    return "POST", "/berth/v1/servers", body


def _listed(admin: httpx.Client, plural: str) -> Iterator[dict[str, str]]:
    page = {"next": f"/{plural}"}
    while page["next"]:
        page = admin.get(page["next"]).raise_for_status().json()
        yield from page[plural]


def _send(server: Server, calls: Iterable[Call]) -> float:
    tally = send_all(calls, server.port, CLIENTS)
    if tally.failures:
        raise AssertionError(f"Some requests failed: {dict(tally.failures)}")
    return tally.seconds


def time_berth(program: Path, row: str, fleet: list[Host], bookings: list[Booking]) -> Timing:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, program=program) as server,
        server.http() as admin,
    ):
        admin.post("/fleet", json=fleet_file(fleet, bookings)).raise_for_status()
        ids = {host["name"]: host["id"] for host in _listed(admin, "hosts")}
        held = ({str(uuid4()): _claim(ids[h.name], size) for size in h.held} for h in fleet)
        _send(server, (("POST", "/allocations", claims) for claims in held if claims))
        calls = list(map(_request, bookings))
        if row == "claims":
            claims = (
                _claim(ids[fleet[n % len(fleet)].name], b.size) for n, b in enumerate(bookings)
            )
            calls = [("PUT", f"/allocations/{uuid4()}", claim) for claim in claims]
        processes = processes_of(server)
        used = processor_seconds(processes)
        took = _send(server, calls)
        used = processor_seconds(processes) - used
        stored = list(_listed(admin, "servers"))
    if len(stored) != len(calls) + sum(len(host.held) for host in fleet):
        raise AssertionError(f"{len(stored)} servers were stored.")
    if row != "claims":
        check(fleet, bookings, {server["name"]: server["host"] for server in stored})
    return Timing(len(calls) / took, 1000 * used / len(calls))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", default=[*ROWS, "claims"])
    parser.add_argument("--beside", type=Path, metavar="BERTH", help="another `berth` command")
    parser.add_argument("--kube", type=Path, metavar="DIR")
    parser.add_argument("--hosts", type=int, default=5_000)
    parser.add_argument("--bookings", type=int, default=3_000)
    options = parser.parse_args()
    if unknown := set(options.rows) - {*ROWS, "claims"}:
        parser.error(f"there is no row {min(unknown)}")
    print("row      system          a second  CPU ms     rate ratio       CPU ratio")
    for row in options.rows:
        fleet, bookings = work("plain" if row == "claims" else row, options.hosts, options.bookings)
        own = time_berth(BIN / "berth", row, fleet, bookings)
        timings = {"Berth": own}
        if options.beside:
            timings["other Berth"] = time_berth(options.beside, row, fleet, bookings)
        if options.kube and row != "claims":
            timings["kube-scheduler"] = kubernetes.time_bookings(options.kube, fleet, bookings)
        for system, timing in timings.items():
            rate, cost = timing.per_second, timing.processor_ms
            ratios = f"{own.per_second / rate:13.2f}x{cost / own.processor_ms:15.2f}x"
            print(
                f"{row:9}{system:15}{rate:9,.0f}{cost:8.2f}{ratios * (timing is not own)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
