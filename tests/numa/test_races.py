"""Racing bookings, with and without faults, never give a thread or a page twice."""

import contextlib
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.faults.cluster import Cluster
from tests.faults.history import DONE, Write
from tests.numa.layouts import guest, numa_host
from tests.support.databases import DATABASES
from tests.support.server import Server

CLIENTS = 24
PAGES = 6  # Of 1 GB, on each node.
HOSTS = [numa_host(f"n{number}", shared=0, huge_pages={"1GB": PAGES}) for number in range(3)]


def check(servers):
    """Judge one listing, and return the pinned servers in it."""
    pinned = [server for server in servers if server["name"].startswith("pinned")]
    threads, pages = Counter(), Counter()
    for server in pinned:
        host, cells = server["host"], server["numa"]
        assert sum(len(cell["cpus"]) for cell in cells) == server["allocations"][host]["PCPU"]
        for cell in cells:
            threads.update((host, thread) for thread in cell["cpus"])
            pages[host, cell["node"]] += cell["memory_mb"] * 1024 // cell["page_size_kb"]
    assert max(threads.values(), default=1) == 1
    assert max(pages.values(), default=0) <= PAGES
    return pinned


@pytest.mark.parametrize("kind", DATABASES)
def test_two_replicas_give_out_each_thread_and_page_once(kind, tmp_path, new_database):
    db, start = new_database(kind), threading.Barrier(CLIENTS)
    with Server(tmp_path, db=db) as one, Server(tmp_path, db=db) as two, one.http() as admin:
        admin.post("/fleet", json={"hosts": HOSTS}).raise_for_status()

        def race(request):
            def book(number):
                with (one, two)[number % 2].http() as client:
                    start.wait()
                    return client.post("/servers", json={"name": "pinned", **request}).status_code

            with ThreadPoolExecutor(CLIENTS) as pool:
                return Counter(pool.map(book, range(CLIENTS)))

        # Threads run out first, leaving 2 of them and 4 pages on each node. Then pages do.
        assert race(guest(3, mem_page_size="1GB")) == {201: 12, 409: 12}
        assert race(guest(1, 3072, mem_page_size="1GB")) == {201: 6, 409: 18}
        assert len(check(admin.get("/servers").json()["servers"])) == 18


def churn(replica, seed, stop, history):
    """Book, move and delete pinned servers, and judge each listing that comes back."""
    rng = random.Random(seed)
    with replica.http() as client:
        client.timeout = 5
        while not stop.wait(0.1):
            with contextlib.suppress(httpx.HTTPError):
                pinned = check(client.get("/servers").raise_for_status().json()["servers"])
                change(rng, client, pinned).raise_for_status()
                history.writes.append(Write("pinned", "", None, 0, 0, DONE))


def change(rng, client, pinned):
    if pinned and rng.random() < 0.45:
        path = f"/servers/{rng.choice(pinned)['id']}"
        return client.delete(path) if rng.random() < 0.7 else client.post(f"{path}/move", json={})
    nodes = rng.randint(1, 2)
    size = nodes * rng.randint(1, 3), nodes * rng.choice([1024, 2048])
    request = guest(*size, mem_page_size="1GB", numa_nodes=nodes)
    return client.post("/servers", json={"name": "pinned", **request})


@pytest.mark.release
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("kind", DATABASES)
def test_faults_never_give_a_thread_or_page_twice(kind, tmp_path):
    stop = threading.Event()
    with Cluster(kind, tmp_path, seed=1) as cluster:
        cluster.start()
        with cluster.replicas[0].http() as admin:
            admin.post("/fleet", json={"hosts": HOSTS}).raise_for_status()
        with ThreadPoolExecutor(6) as pool:
            replicas = enumerate(cluster.replicas * 2)
            clients = [pool.submit(churn, each, n, stop, cluster.history) for n, each in replicas]
            try:
                cluster.inject(14)  # Between faults it waits for writes to be acknowledged.
            finally:
                stop.set()
        for client in clients:
            client.result()
        for replica in cluster.replicas:
            with replica.http() as admin:
                assert check(admin.get("/servers").json()["servers"])
        print(cluster.injected, len(cluster.history.writes), "writes")
