"""64 clients at once, through two server processes on one database."""

import contextlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.databases import DATABASES
from tests.support.fleets import group, host, racks
from tests.support.server import Server

CLIENTS = 64
ROUNDS = range(5)


@pytest.fixture(scope="module", params=DATABASES)
def clients(request, tmp_path_factory, new_database):
    folder, db = tmp_path_factory.mktemp("races"), new_database(request.param)
    with (
        Server(folder, db=db) as one,
        Server(folder, db=db) as two,
        contextlib.ExitStack() as stack,
    ):
        clients = [stack.enter_context((one, two)[n % 2].http()) for n in range(CLIENTS)]
        clients[0].post("/fleet", json={"hosts": racks(8, 4, vcpu=1000)}).raise_for_status()
        yield clients


def race(clients, request, **options):
    """Return the hosts booked, and a count of the causes of refusal."""
    start = threading.Barrier(CLIENTS)

    def ask(client):
        start.wait()
        return client.post("/servers", json={"name": "vm"} | request, **options).json()

    with ThreadPoolExecutor(CLIENTS) as pool:
        replies = list(pool.map(ask, clients))
    booked = {s["id"]: s["host"] for reply in replies for s in reply.get("servers", [])}
    return list(booked.values()), Counter(r["error"]["cause"] for r in replies if "error" in r)


@pytest.mark.parametrize("round_", ROUNDS)
def test_anti_affinity_books_each_rack_once(clients, round_):
    wanted = group(f"apart-{round_}", ("anti-affinity", "rack"))
    group_id = clients[0].post("/groups", json=wanted).json()["id"]
    hosts, refused = race(clients, {"resources": {"VCPU": 1}, "group": group_id})
    assert sorted(name[:2] for name in hosts) == [f"r{n}" for n in range(8)]
    assert refused == {"group": CLIENTS - 8}


@pytest.mark.parametrize("round_", ROUNDS)
def test_affinity_fills_one_rack_and_no_other(clients, round_):
    slot = f"CUSTOM_SLOT_{round_}"
    hosts = [{"name": each["name"], "resources": {slot: 2}} for each in racks(8, 4)]
    groups = [group(slot, ("affinity", "rack"))]
    clients[0].post("/fleet", json={"hosts": hosts, "groups": groups}).raise_for_status()
    hosts, refused = race(clients, {"resources": {slot: 1}, "group": slot})
    assert (len(hosts), len({name[:2] for name in hosts})) == (8, 1)
    assert refused == {"group": CLIENTS - 8}


@pytest.mark.parametrize("round_", ROUNDS)
def test_the_last_slot_goes_to_one(clients, round_):
    name = f"last{round_}"
    clients[0].post("/fleet", json={"hosts": [host(name, resources={"PGPU": 1})]})
    assert race(clients, {"resources": {"PGPU": 1}}) == ([name], {"capacity": CLIENTS - 1})


def test_racing_retries_book_once(clients):
    hosts, refused = race(clients, {"resources": {"VCPU": 1}}, headers={"Idempotency-Key": "k"})
    assert (len(hosts), refused) == (1, {})
