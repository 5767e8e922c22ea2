"""Start-up time, memory, latency and throughput of `berth serve` on a large cloud.

python -m benchmarks.scale [--hosts 10000] [--on sqlite|postgresql|mariadb] [--replicas 1]
python -m benchmarks.scale --hosts 100000 --soak 20

It starts its own database server. The peer is the same database making one durable commit of
one row at a time, which is as fast as a writer with a commit for each request could go.
"""

import argparse
import itertools
import json
import random
import shutil
import tempfile
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import psutil

from benchmarks import cloud
from benchmarks.clients import Client, drive, processes_of, processor_seconds
from berth.model.records import Provider
from berth.model.records import Server as ServerRecord
from berth.store import tables
from berth.store.database import Database
from tests.support.databases import DATABASES, database_server
from tests.support.server import Server

CLIENTS = 32
_START_SECONDS = 900
_SOAK_CLIENTS, _SOAK_PAUSE, _SOAK_HELD = 4, 0.8, 200


class Work:
    """One request of each kind."""

    def __init__(self, hosts: int) -> None:
        self._hosts = hosts
        self._rng = random.Random(2)
        self._members = itertools.count()
        self._held: deque[str] = deque()

    async def claim(self, client: Client) -> str | None:
        host = cloud.id_of(Provider, self._rng.randrange(self._hosts))
        body = {
            "allocations": {host: {"resources": cloud.SIZES[0]}},
            "project_id": f"{self._rng.randrange(cloud.PROJECTS):032x}",
            "user_id": "user",
            "consumer_generation": None,
            "consumer_type": "INSTANCE",
        }
        path = f"/allocations/{uuid4()}"
        return None if await client.call("PUT", path, body) is None else path

    async def book(self, client: Client) -> str | None:
        reply = await client.call("POST", "/berth/v1/servers", self._request())
        return reply and f"/berth/v1/servers/{json.loads(reply)['servers'][0]['id']}"

    async def explain(self, client: Client) -> None:
        await client.call("POST", "/berth/v1/explain", self._request())

    async def candidates(self, client: Client) -> None:
        query = f"resources=VCPU:4,MEMORY_MB:16384,DISK_GB:80&required={cloud.AVX2}&limit=100"
        await client.call("GET", f"/allocation_candidates?{query}")

    async def show(self, client: Client) -> None:
        number = self._rng.randrange(self._hosts * cloud.SERVERS_A_HOST)
        await client.call("GET", f"/berth/v1/servers/{cloud.id_of(ServerRecord, number)}")

    async def churn(self, client: Client) -> None:
        """Every kind of request. The number of servers stays level."""
        self._held.extend(filter(None, [await self.claim(client), await self.book(client)]))
        for read in self.explain, self.candidates, self.show:
            await read(client)
        while len(self._held) > _SOAK_HELD:
            await client.call("DELETE", self._held.popleft())

    def _request(self) -> dict[str, str]:
        group = next(self._members) // cloud.GROUP_SIZE % cloud.EMPTY_GROUPS
        size = self._rng.randrange(len(cloud.SIZES))
        return {"name": "new", "flavor": f"size-{size}", "group": f"empty-{group}"}


def worker_megabytes(server: Server) -> tuple[float, float]:
    """Resident memory of the server's largest process, now and at its peak."""
    worker = max(psutil.Process(server.process.pid).children(), key=lambda p: p.memory_info().rss)
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return worker.memory_info().rss / 1e6, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def bare_commits_a_second(path_or_url: str, seconds: float) -> float:
    with closing(Database(path_or_url)) as database:
        began, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < seconds:
            count += 1
            with database.transaction(write=True) as connection:
                row = ("peer", json.dumps({"id": "peer", "last": count}))
                database.dialect.put(connection, tables.records["sequences"], [row])
    return count / elapsed


def measure(servers: list[Server], work: Work, seconds: float) -> None:
    peer = bare_commits_a_second(servers[0].db, seconds / 4)
    print(f"bare commits a second: {peer:,.0f}")
    print("request      clients  a second  p50 ms  p99 ms  CPU ms  failures")
    ports = [server.port for server in servers]
    processes = processes_of(*servers)
    for step in work.claim, work.book, work.explain, work.candidates, work.show:
        drive(step, ports, len(ports), seconds / 20)  # Builds the caches that it needs.
        writes = step in (work.claim, work.book)
        for clients, length in [(1, seconds / 4), (CLIENTS, seconds)][: 1 + writes]:
            before = processor_seconds(processes)
            tally = drive(step, ports, clients, length)
            cost = 1000 * (processor_seconds(processes) - before) / len(tally.latencies)
            rate = len(tally.latencies) / tally.seconds
            print(
                f"{step.__name__:12}{clients:8}{rate:10,.0f}{tally.milliseconds(0.5):8.1f}"
                f"{tally.milliseconds(0.99):8.1f}{cost:8.2f}  {dict(tally.failures) or 0}"
                + (f"  {rate / peer:.2f} x bare commits" if writes else ""),
                flush=True,
            )


def soak(servers: list[Server], work: Work, minutes: int) -> None:
    ports = [server.port for server in servers]
    print(f"{'minute':>6}{'requests':>10}{'worker MB':>11}  failures")
    for minute in range(1, minutes + 1):
        tally = drive(work.churn, ports, _SOAK_CLIENTS, 60, _SOAK_PAUSE)
        megabytes = max(worker_megabytes(server)[0] for server in servers)
        print(
            f"{minute:6}{len(tally.latencies):10,}{megabytes:11,.1f}  {dict(tally.failures) or 0}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--on", choices=DATABASES, default="sqlite")
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=8, help="for each kind of write")
    parser.add_argument("--soak", type=int, metavar="MINUTES")
    parser.add_argument("--keep", type=Path, help="a SQLite file to build once and start from")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = str(folder / "berth.db")
        if options.on != "sqlite":
            db = stack.enter_context(database_server(options.on)).create()
        keep = options.keep if options.on == "sqlite" else None
        if not (keep and keep.exists()):
            with ProcessPoolExecutor(1) as pool:  # Gives its memory back.
                pool.submit(cloud.build, str(keep or db), options.hosts).result()
        if keep:
            shutil.copy(keep, db)
        print(f"{options.hosts:,} hosts, {options.hosts * cloud.SERVERS_A_HOST:,} servers")
        servers = []
        for _ in range(options.replicas):
            began = time.perf_counter()
            servers.append(Server(folder, db=db).start(_START_SECONDS))
            stack.callback(servers[-1].stop)
            took, (megabytes, _) = time.perf_counter() - began, worker_megabytes(servers[-1])
            used = processor_seconds(processes_of(servers[-1]))
            print(
                f"ready on {options.on} in {took:.1f} s ({used:.1f} s "
                f"of processor), with {megabytes:,.0f} MB",
                flush=True,
            )
        if options.soak:
            soak(servers, Work(options.hosts), options.soak)
        else:
            measure(servers, Work(options.hosts), options.seconds)
        print(f"peak of a worker: {max(worker_megabytes(server)[1] for server in servers):,.0f} MB")


if __name__ == "__main__":
    main()
