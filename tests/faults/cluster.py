"""Three replicas on one database, the faults that they must survive, and a round of the test."""

import contextlib
import json
import os
import random
import resource
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from berth.store.dialects.base import LEASE_SECONDS
from tests.faults.clients import SIZES, Client, cpus_in, seats
from tests.faults.history import (
    DONE,
    NUMA_HOSTS,
    POLICY_OF,
    RACK_OF,
    VCPU_A_HOST,
    YARD,
    History,
    Read,
    Seat,
)
from tests.support.databases import database_server, sql
from tests.support.relay import Relay
from tests.support.server import Server

REPLICAS, CLIENTS = 3, 32
WAIT = 120
_RESPAWN_SECONDS = 6

_NODES = [
    {"node": node, "dedicated": [[cpu] for cpu in range(node, VCPU_A_HOST, 2)], "memory_mb": 2048}
    for node in range(2)
]
FLEET = {
    "hosts": [
        {"name": name, "resources": {"VCPU": VCPU_A_HOST}, "labels": {"affinity_zone": rack}}
        for name, rack in RACK_OF.items()
    ]
    + [
        {"name": name, "resources": {"PCPU": VCPU_A_HOST, "MEMORY_MB": 4096}, "numa": _NODES}
        for name in NUMA_HOSTS
    ]
    + [{"name": YARD, "resources": {"VCPU": VCPU_A_HOST}, "traits": ["COMPUTE_STATUS_DISABLED"]}],
    "flavors": [{"name": f"f{size}", "resources": {"VCPU": size}} for size in SIZES],
    "groups": [
        {"name": name, "rules": [{"policy": policy, "scope": "affinity_zone"}]}
        for name, policy in POLICY_OF.items()
    ],
}


class Cluster(contextlib.ExitStack):
    def __init__(self, kind, folder, seed, env=None):
        super().__init__()
        self._kind, self._folder, self._seed, self._env = kind, folder, seed, env or {}
        self._rng = random.Random(seed)
        self._killed_at = {}
        self.history, self.injected = History(), Counter()

    def start(self):
        """The replicas start together, on an empty database."""
        self.db = url = str(self._folder / "berth.db")
        self.faults = [self.kill_replica, self.freeze_replica, self.fill_disk]
        if self._kind != "sqlite":
            self._server = self.enter_context(database_server(self._kind))
            self._relay = self.enter_context(Relay(self._server))
            self.db = self._server.create()
            url = self._relay.url(self.db)
            self.faults[2:] = [self.crash_database, self.cut_connections, self.lose_commit]
            self.faults += [self.lose_reply_to_commit, self.lose_database_at_commit]
        self.replicas = [Server(self._folder, db=url) for _ in range(REPLICAS)]
        for replica in self.replicas:
            replica.env |= self._env
            self.callback(lambda replica=replica: replica.process and replica.stop())
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.start, self.replicas))
        with self.replicas[0].http() as admin:
            admin.post("/fleet", json=FLEET).raise_for_status()
            lists = (admin.get(f"/{kind}").json()[kind] for kind in FLEET)
            self._ids = {item["name"]: item["id"] for items in lists for item in items}

    @contextlib.contextmanager
    def clients_at_work(self, pause=0.4):
        ports, stop = [replica.port for replica in self.replicas], threading.Event()

        def work(number):
            client = Client(number, self._seed, ports, self._ids, self.history)
            while not stop.wait(pause):
                client.step()

        with ThreadPoolExecutor(CLIENTS) as pool:
            running = [pool.submit(work, number) for number in range(CLIENTS)]
            try:
                yield
            finally:
                stop.set()
        for client in running:
            client.result()

    def inject(self, count):
        """Each kind of fault in turn, in a new order each time round. Service must resume."""
        while self.injected.total() < count:
            for fault in self._rng.sample(self.faults, len(self.faults)):
                self.await_progress(self._rng.randint(3, 10))
                fault()
                self.injected[fault.__name__] += 1
        self.await_progress(10)

    def await_progress(self, count):
        """Wait for so many more acknowledged writes."""
        writes, deadline = self.history.writes, time.monotonic() + WAIT
        first = len(writes)
        while sum(write.outcome == DONE for write in writes[first:]) < count:
            assert time.monotonic() < deadline, "Service did not resume."
            time.sleep(0.02)

    def await_routes(self, count):
        """Wait until so many routes have had a write acknowledged."""
        deadline = time.monotonic() + 5 * WAIT
        while len({write.route for write in self.history.writes if write.outcome == DONE}) < count:
            assert time.monotonic() < deadline, "Some route never works."
            time.sleep(0.5)

    def read_final_state(self):
        """From each replica's memory, and then from the tables with the replicas killed."""
        for replica in self.replicas:
            self._await_ready(replica)
            with replica.http() as admin:
                began = time.monotonic()
                self._saw(seats(admin.get("/servers").json()["servers"]), began)
        for replica in self.replicas:
            replica.stop()
        began, names = time.monotonic(), {id_: name for name, id_ in self._ids.items()}
        groups = {m["id"]: names[m["group"]] for m in self._table("memberships")}
        threads = {
            pinning["id"]: tuple(sorted(cpu for c in pinning["cells"] for _, cpu in c["pins"]))
            for pinning in self._table("pinnings")
        }
        stored = [
            (
                s.get("name", s["id"]),
                Seat(names[host], cpus_in(amounts), groups.get(s["id"]), threads.get(s["id"], ())),
            )
            for s in self._table("servers")
            for host, amounts in s["allocations"].items()
        ]
        self._saw(stored, began)

    # The faults

    def kill_replica(self):
        """Mostly its worker alone, which is back many times sooner."""
        replica = self.replicas[self.injected["kill_replica"] % REPLICAS]
        # A server gives up if its workers keep dying.
        is_recent = time.monotonic() - self._killed_at.get(replica, -WAIT) < _RESPAWN_SECONDS
        if self._rng.random() < 0.1 or is_recent:
            replica.stop(signal.SIGKILL)
            _insist(replica.start)
            return
        for worker in psutil.Process(replica.process.pid).children():
            worker.kill()
        self._await_ready(replica)
        self._killed_at[replica] = time.monotonic()

    def freeze_replica(self):
        replica = self._rng.choice(self.replicas)
        os.killpg(replica.process.pid, signal.SIGSTOP)
        try:
            time.sleep(self._rng.choice([0.3, 1, 1, LEASE_SECONDS + 1]))
            if self._kind != "sqlite":
                self.await_progress(5)  # Even if it holds the lock.
        finally:
            os.killpg(replica.process.pid, signal.SIGCONT)

    def fill_disk(self):
        """No file of a replica may grow past a point somewhere in the write-ahead log."""
        room = self._rng.randrange(Path(f"{self.db}-wal").stat().st_size // 2 + 1)
        workers = [w for r in self.replicas for w in psutil.Process(r.process.pid).children()]
        _, usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for limit, seconds in (room, self._rng.uniform(0.5, 2)), (usual, 0):
            for worker in workers:
                worker.rlimit(resource.RLIMIT_FSIZE, (limit, usual))
            time.sleep(seconds)

    def crash_database(self):
        self._server.crash()
        _insist(self._server.start)

    def cut_connections(self):
        self._relay.cut()

    def lose_commit(self):
        self._at_commit(delivered=False)

    def lose_reply_to_commit(self):
        self._at_commit(delivered=True)

    def lose_database_at_commit(self):
        self._at_commit(delivered=self._rng.random() < 0.5, then_refuse=True)
        time.sleep(0.5)
        self._relay.refusing = False

    def _await_ready(self, replica):
        deadline = time.monotonic() + WAIT
        with replica.http(prefix="") as client:
            while time.monotonic() < deadline:
                with contextlib.suppress(httpx.TransportError):
                    if client.get("/readyz").is_success:
                        return
                time.sleep(0.1)
        raise AssertionError(f"A replica did not become ready:\n{replica.log.read_text()}")

    def _at_commit(self, **how):
        self._relay.cut_at_commit(**how)
        assert self._relay.sprung.wait(WAIT)

    def _saw(self, servers, began):
        self.history.reads.append(Read(servers, began, time.monotonic(), final=True))

    def _table(self, name):
        return [json.loads(body) for (body,) in sql(self.db, f"SELECT body FROM {name}")]


def _insist(start):
    """A port may be taken for a moment, by its last owner or by some outgoing connection."""
    for _ in range(10):
        try:
            return start()
        except AssertionError as error:
            if "already in use" not in str(error)[-2_000:]:
                raise
    return start()
