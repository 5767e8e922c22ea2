"""One fault at a time, each with the exact outcome that is promised."""

import contextvars
import resource
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from berth.model.errors import OutcomeUnknown, Unavailable
from berth.model.records import Scope, Secret
from berth.service.context.access import Caller
from berth.service.context.request import RequestContext, current
from berth.store import replica, writer
from berth.store.dialects import base
from tests.store.stores import WAIT, eventually, names, put
from tests.support.databases import SERVERS, connect, database_server, sql
from tests.support.relay import Relay
from tests.support.server import InProcess, Server

FLEET = {"hosts": [{"name": "n1", "resources": {"VCPU": 1000}}]}
REQUEST = {"name": "vm", "resources": {"VCPU": 1}}


@pytest.fixture(scope="module", params=SERVERS)
def server(request):
    with database_server(request.param) as server:
        yield server


@pytest.fixture
def relay(server):
    with Relay(server) as relay:
        yield relay


def count(tx):
    """A write that shows if it is applied twice."""
    return tx.next_number("count")


def test_dropped_connections_are_not_noticed(server, relay, store_at):
    store = store_at(relay.url(server.create()))
    for number in range(1, 4):
        assert store.write(count) == number
        for action in store.check_ready, lambda: store.entries("events", None, limit=1):
            action()
            relay.cut()
            action()
        store.heartbeats.record("host", 0, 1)
        relay.cut()


@pytest.mark.parametrize("delivered", [True, False])
def test_a_commit_in_doubt_is_looked_up_and_happens_once(server, relay, store_at, delivered):
    store = store_at(relay.url(server.create()))
    assert [store.write(count) for _ in range(10)][-1] == 10
    relay.cut_at_commit(delivered=delivered)
    assert store.write(count) == 11
    assert relay.sprung.is_set()
    assert store.write(count) == 12


@pytest.mark.parametrize("delivered", [True, False])
def test_the_caller_is_told_when_the_outcome_is_unknown(server, relay, tmp_path, delivered):
    with InProcess(tmp_path, db=relay.url(server.create())) as berth:
        admin, key = berth.http(), {"Idempotency-Key": "k"}
        admin.post("/fleet", json=FLEET).raise_for_status()
        relay.cut_at_commit(delivered=delivered, then_refuse=True)
        reply = admin.post("/servers", json=REQUEST, headers=key)
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, OutcomeUnknown.code)
        assert admin.post("/servers", json=REQUEST).json()["error"]["code"] == Unavailable.code
        relay.refusing = False
        eventually(berth.service.store.check_ready)
        assert len(admin.get("/servers").json()["servers"]) == delivered
        assert admin.post("/servers", json=REQUEST, headers=key).status_code == 201
        assert len(admin.get("/servers").json()["servers"]) == 1


def test_every_api_says_503_while_the_database_is_down_and_then_resumes(server, tmp_path):
    with InProcess(tmp_path, db=server.create()) as berth:
        admin, root = berth.http(), berth.http(prefix="")
        admin.post("/fleet", json=FLEET).raise_for_status()
        server.crash()
        try:
            paths = "/readyz", "/resource_providers", "/v2.1/flavors", "/v1/flavors"
            for reply in *map(root.get, paths), admin.post("/servers", json=REQUEST):
                assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
                assert "The database cannot be used" in reply.text
            assert root.get("/healthz").status_code == 200
        finally:
            server.start()
        eventually(berth.service.store.check_ready)
        assert admin.get("/servers").json()["servers"] == []
        assert admin.post("/servers", json=REQUEST).status_code == 201


def test_a_hung_database_does_not_hang_requests(server, store_at, monkeypatch):
    database = server.create()
    store_at(database).write(put("kept"))
    monkeypatch.setattr(base, "SILENCE_SECONDS", 3)
    store = store_at(database)
    assert names(store) == ["kept"]
    with ThreadPoolExecutor(40) as pool, server.frozen():
        calls = [pool.submit(names, store) for _ in range(20)]
        calls += [pool.submit(store.write, put(f"lost{n}")) for n in range(20)]
        # Were they to fail one after another, this would take two minutes.
        assert all(isinstance(call.exception(WAIT / 2), Unavailable) for call in calls)
    assert eventually(lambda: names(store)) == ["kept"]


def test_the_loser_of_a_deadlock_tries_again(server, store_at):
    database = server.create()
    store = store_at(database)
    store.write(put("row"))
    locked, runs = threading.Event(), []

    def work(tx):
        runs.append(tx.put(Secret("row", "new")))
        locked.set()

    with ThreadPoolExecutor() as pool, connect(database) as rival:
        rival.exec_driver_sql("BEGIN")
        # MariaDB ends the transaction that has done less, and PostgreSQL the one that waited first.
        for number in range(20):
            rival.exec_driver_sql(f"INSERT INTO heartbeats VALUES ('{number}', 0, 0)")
        if server.scheme == "postgresql":
            rival.exec_driver_sql("SET deadlock_timeout = '60s'")
        rival.exec_driver_sql("SELECT * FROM secrets FOR UPDATE")
        write = pool.submit(store.write, work)
        assert locked.wait(WAIT)
        rival.exec_driver_sql("SELECT * FROM head FOR UPDATE")
        rival.exec_driver_sql("ROLLBACK")
        write.result(WAIT)
    assert len(runs) == 2


FREEZER = """
import os, signal, sys
from berth.store.dialects import base
base.LEASE_SECONDS = 2
from berth.store.store import Store
frozen = []
def work(tx):
    if not frozen:
        frozen.append(os.kill(os.getpid(), signal.SIGSTOP))
    return tx.next_number("count")
try:
    print(Store(sys.argv[1]).write(work))
except Exception as error:
    print(error.code)
"""


@contextmanager
def frozen_in_a_write(database):
    command = [sys.executable, "-c", FREEZER, database]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            while process.status() != psutil.STATUS_STOPPED:
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def test_a_frozen_replica_loses_the_lock_and_does_no_harm_when_it_thaws(server, store_at):
    store = store_at(database := server.create())
    with frozen_in_a_write(database) as process:
        assert store.write(count) == 1
        process.resume()
        told = process.stdout.read().strip()
    assert told in ("2", "unavailable")
    assert store.write(count) == (3 if told == "2" else 2)


def test_a_busy_writer_keeps_the_lock(server, store_at, monkeypatch):
    monkeypatch.setattr(base, "LEASE_SECONDS", 2)
    store = store_at(server.create())
    assert store.write(lambda tx: time.sleep(3) or count(tx)) == 1


def test_on_sqlite_a_frozen_writer_is_reported_without_its_id_and_reads_go_on(
    tmp_path, store_at, monkeypatch
):
    monkeypatch.setattr(base, "LOCK_WAIT_SECONDS", 1)
    store = store_at(database := str(tmp_path / "b.db"))
    with frozen_in_a_write(database) as process:
        for action in lambda: store.write(count), store.check_ready:
            with pytest.raises(Unavailable, match="another process holds its write lock") as told:
                action()
            assert str(process.pid) not in str(told.value)
        assert names(store) == []
    eventually(store.check_ready)
    assert store.write(count) == 1


def test_a_full_disk_refuses_writes_until_there_is_room(tmp_path):
    with Server(tmp_path) as berth, berth.http() as admin:
        admin.post("/fleet", json=FLEET).raise_for_status()
        workers = psutil.Process(berth.process.pid).children()
        _, usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, (1, usual))
        reply = admin.post("/servers", json=REQUEST)
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, Unavailable.code)
        assert "disk may be full" in admin.get(f"{berth.url}/readyz").json()["reason"]
        assert admin.get("/servers").json()["servers"] == []
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, (usual, usual))
        deadline = time.monotonic() + WAIT
        while not admin.get(f"{berth.url}/readyz").is_success:  # With no write to prompt it.
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert admin.post("/servers", json=REQUEST).status_code == 201


def test_a_sqlite_file_that_was_swapped_is_not_written_to(tmp_path, store_at):
    store = store_at(database := str(tmp_path / "b.db"))
    store.write(put("kept"))
    Path(shutil.copy(database, tmp_path / "copy")).replace(database)
    for action in lambda: store.write(put("lost")), lambda: names(store):
        with pytest.raises(Unavailable, match="replaced while in use"):
            action()


def test_a_restore_is_noticed_at_an_equal_revision(database, store_at):
    """The tables are put back by hand, as a database's own tools would."""
    one, two = store_at(database), store_at(database)
    one.write(put("before"))
    ((revision, stamp),) = sql(database, "SELECT revision, stamp FROM head")
    one.write(put("undone"))
    one._writer.close()  # So that it does not look again until asked.
    sql(database, "DELETE FROM secrets WHERE id = 'undone'")
    sql(database, f"DELETE FROM change_log WHERE revision > {revision}")
    sql(database, f"UPDATE head SET revision = {revision}, stamp = {stamp}")
    two.write(put("after"))
    assert one._replica.position.revision == two._replica.position.revision
    assert names(one) == ["after", "before"]


@pytest.mark.parametrize("limit", ["MAX_WAITING", "MAX_WAITING_IN_A_STALL"])
def test_a_full_queue_sheds_writes_and_keeps_those_it_took(tmp_path, store_at, monkeypatch, limit):
    monkeypatch.setattr(writer, limit, 5)
    monkeypatch.setattr(writer, "STALL_SECONDS", -1 if "STALL" in limit else WAIT)
    store, release = store_at(str(tmp_path / "b.db")), threading.Event()
    try:
        taken = [store._writer.submit(lambda tx: release.wait(WAIT) and count(tx)) for _ in "12345"]
        with pytest.raises(Unavailable, match="Too many writes"):
            store.write(count)
    finally:
        release.set()
    assert [job.wait() for job in taken] == [1, 2, 3, 4, 5]
    assert store.write(count) == 6


def test_a_write_that_waited_too_long_is_not_run(tmp_path, store_at, monkeypatch):
    store = store_at(str(tmp_path / "b.db"))
    monkeypatch.setattr(writer, "MAX_WAIT_SECONDS", -1)
    with pytest.raises(Unavailable, match="changed nothing"):
        store.write(put("late"))
    assert names(store) == []


def test_a_slow_start_does_not_count_against_the_first_write(tmp_path, store_at, monkeypatch):
    monkeypatch.setattr(replica, "read_records", lambda _: time.sleep(WAIT / 20) or ())
    monkeypatch.setattr(writer, "MAX_WAIT_SECONDS", WAIT / 20)
    assert store_at(str(tmp_path / "b.db")).write(count) == 1


def test_a_failure_after_a_requests_own_write_does_not_pass_for_a_refusal(tmp_path, monkeypatch):
    with InProcess(tmp_path) as berth:
        admin, memory = berth.http(), berth.service.store._replica
        admin.post("/fleet", json=FLEET).raise_for_status()
        before, store = memory.position, berth.service.store
        caller = Caller("admin", "admin", frozenset(["admin"]))

        def refresh():
            if memory.position != before:
                raise Unavailable("The database has gone.")

        def write_then_read():
            current.set(RequestContext("id", "PUT", "/", caller=caller))
            store.write(lambda tx: tx.put(Scope("row")))
            with store.read():
                pass

        with monkeypatch.context() as patch:
            patch.setattr(memory, "refresh", refresh)
            with pytest.raises(OutcomeUnknown, match="Look before you repeat it"):
                contextvars.copy_context().run(write_then_read)
        with store.read() as fleet:
            assert fleet.is_scope("row")
