"""What measured load costs a large cloud that has a week of history.

python -m benchmarks.load_scale [--hosts 5000] [--on sqlite|postgresql|mariadb]

Each host has 20 servers. The peer for bookings during a round of readings is the same client on
the same server just before it. Processor seconds are the server's, with its searches.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np
import psutil

from benchmarks import cloud
from benchmarks.scale import worker_megabytes
from berth.load.history import DAY_HOURS, History, kept_days, keys_of
from berth.model.records import Server as ServerRecord
from berth.model.schema.load import HOUR
from berth.store import tables
from berth.store.database import Database
from berth.store.load import history_rows
from tests.support.databases import DATABASES, database_server
from tests.support.server import Server

SERVERS_A_HOST = 20
_SERIES_A_REQUEST = 5_000
_ROUNDS = 6  # Enough for one of them to fold.
_ROUNDS_BESIDE_BOOKINGS = 5


def write_history(address: str, ids: list[str]) -> None:
    """Each server has a level, which its size caps, and a daily peak at an hour of its own."""
    keys, rng, now = np.sort(keys_of(ids)), np.random.default_rng(1), time.time()
    level, peak = rng.uniform(0.5, 6, (len(keys), 1)), rng.uniform(0, DAY_HOURS, (len(keys), 1))
    usual = level * (1 + 0.5 * np.cos((np.arange(DAY_HOURS) - peak) * 2 * np.pi / DAY_HOURS))
    with closing(Database(address, patient=True)) as database:
        for day in kept_days(now)[1:]:
            history = History.empty(keys, range(day, day + 1))
            history.use[:, 0] = usual * rng.uniform(0.9, 1.1, usual.shape)
            history.use[:, 1] = 600 * level
            history.seconds[..., : int(now) // HOUR - day * DAY_HOURS] = HOUR
            history.heard[:] = min(now, (day + 1) * DAY_HOURS * HOUR)
            with database.transaction(write=True) as connection:
                database.dialect.put(connection, tables.load_history, history_rows(history, day))


@contextmanager
def timed(server: Server, label: str):
    def processor_seconds() -> float:
        main = psutil.Process(server.process.pid)
        return sum(sum(process.cpu_times()[:4]) for process in (main, *main.children()))

    began, spent = time.perf_counter(), processor_seconds()
    yield
    seconds, spent = time.perf_counter() - began, processor_seconds() - spent
    print(f"{label:44}{seconds:7.2f} s,{spent:7.2f} of processor", flush=True)


def bookings_a_second(server: Server, done) -> float:
    began, count = time.perf_counter(), 0
    with server.http() as http:
        while not (count and done()):
            http.post("/servers", json={"name": "new", "flavor": "size-0"}).raise_for_status()
            count += 1
    return count / (time.perf_counter() - began)


def measure(server: Server, ids: list[str]) -> None:
    series = [{"server": id_, "use": {"VCPU": [0.4], "MEMORY_MB": [1500]}} for id_ in ids]
    parts = range(0, len(series), _SERIES_A_REQUEST)
    bodies = [msgspec.json.encode({"series": series[n : n + _SERIES_A_REQUEST]}) for n in parts]

    def send_round() -> None:
        for body in bodies:
            http.post("/load", content=body).raise_for_status()

    with server.http() as http, ThreadPoolExecutor() as pool:
        bookings_a_second(server, lambda: True)
        before, _ = worker_megabytes(server)
        for number in range(1, _ROUNDS + 1):
            with timed(server, f"round {number} of readings"):
                send_round()
        ratios, took = [], []
        for _ in range(_ROUNDS_BESIDE_BOOKINGS):
            until = time.perf_counter() + 3
            alone = bookings_a_second(server, lambda until=until: time.perf_counter() > until)
            began = time.perf_counter()
            ratios.append(bookings_a_second(server, pool.submit(send_round).done) / alone)
            took.append(time.perf_counter() - began)
        print("bookings during a round, against just before:", *(f"{r:.2f}" for r in ratios))
        print("seconds that those rounds took:", *(f"{seconds:.1f}" for seconds in took))
        with timed(server, "a host's history and forecast"):
            http.get("/hosts/host-1/load").raise_for_status()
        with timed(server, "every host's forecast"):
            http.get("/load").raise_for_status()
        with timed(server, "a measured rebalance"):
            made = http.post("/plans", json={"kind": "rebalance", "by": "measured"}).json()
            while (view := http.get(f"/plans/{made['id']}").json())["state"] == "planning":
                time.sleep(0.2)
    plan = view["plan"]
    print(f"  {view['steps']} moves, {plan['ended']}: {plan['figures'][0]}")
    after, peak = worker_megabytes(server)
    print(f"worker: {before:.0f} MB before, {after:.0f} after, {peak:.0f} at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hosts", type=int, default=5_000)
    parser.add_argument("--on", choices=DATABASES, default="sqlite")
    arguments = parser.parse_args()
    cloud.SERVERS_A_HOST = SERVERS_A_HOST
    ids = [cloud.id_of(ServerRecord, n) for n in range(arguments.hosts * SERVERS_A_HOST)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = str(folder / "berth.db")
        if arguments.on != "sqlite":
            address = stack.enter_context(database_server(arguments.on)).create()
        cloud.build(address, arguments.hosts)
        write_history(address, ids)
        server = Server(folder, db=address).start(900)
        stack.callback(server.stop)
        measure(server, ids)


if __name__ == "__main__":
    main()
