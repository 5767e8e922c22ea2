"""`berth doctor`: each check passes on a sound cloud, and fails on one with that ailment."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

from berth.model.records import Outage
from tests.support.databases import sql
from tests.support.fleets import group, racks
from tests.support.server import InProcess, Server


def populate(admin):
    fleet = {"hosts": racks(2, 1, vcpu=8), "groups": [group("db", ("anti-affinity", "rack"))]}
    admin.post("/fleet", json=fleet).raise_for_status()
    request = {"name": "db", "count": 2, "resources": {"VCPU": 4}, "group": "db"}
    return admin.post("/servers", json=request).json()["servers"]


def ailments(berth):
    checks = berth.http().get("/doctor").raise_for_status().json()["checks"]
    assert all(bool(check["remedy"]) == bool(check["count"]) for check in checks)
    return {c["name"]: [tuple(f.values()) for f in c["findings"]] for c in checks if c["count"]}


def test_memory_is_compared_with_the_tables(tmp_path, database):
    with InProcess(tmp_path, db=database) as berth:
        one, two = (server["id"] for server in populate(berth.http()))
        assert ailments(berth) == {}
        sql(database, f"DELETE FROM servers WHERE id = '{one}'")
        sql(database, f"UPDATE servers SET body = REPLACE(body, 'db-2', 'x') WHERE id = '{two}'")
        sql(database, """INSERT INTO scopes VALUES ('new', '{"id": "new"}'), ('bad', '{')""")
        assert set(ailments(berth)["memory"]) == {
            (f"servers {one}", "is in memory only"),
            (f"servers {two}", "differs"),
            ("scopes new", "is in the database only"),
            ("scopes bad", "cannot be read, so Berth would not start"),
        }


def test_writes_under_way_are_no_difference(tmp_path, database, monkeypatch):
    with InProcess(tmp_path, db=database) as berth, InProcess(tmp_path, db=database) as other:
        populate(berth.http())
        replica = berth.service.store._replica
        refresh = replica.refresh

        def overtaken():
            other.http().post("/servers", json={"name": "vm", "resources": {"VCPU": 1}})
            other.http().delete("/servers/db-1")
            refresh()

        monkeypatch.setattr(replica, "refresh", overtaken)
        assert berth.service.store.differences() == []


def test_miscounts_overcommit_breaches_and_silence_are_found(tmp_path):
    with InProcess(tmp_path) as berth:
        admin, store = berth.http(), berth.service.store
        populate(admin)
        shrunk = {"name": "r0h0", "resources": {"VCPU": 3}, "labels": {"rack": "r1"}}
        admin.post("/fleet", json={"hosts": [shrunk]}).raise_for_status()
        silent = admin.get("/hosts/r1h0").json()["id"]
        store.write(lambda tx: tx.put(Outage(silent, 86_400)))
        with store.read() as fleet:
            fleet.columns.stocks["VCPU"].free[fleet.columns.rows[silent]] -= 1
        assert ailments(berth) == {
            "usage": [("r1h0", "5 VCPU counted, 4 allocated")],
            "overcommit": [("r0h0", "4 VCPU used of 3")],
            "groups": [("db of project admin", "breaks anti-affinity over rack")],
            "hosts": [("r1h0", "last heard at 1970-01-02 00:00:00 UTC")],
        }


def test_a_database_that_does_not_sync_is_found(tmp_path, new_database):
    database = new_database("postgresql")
    sql(database, f"ALTER DATABASE {database.rpartition('/')[2]} SET synchronous_commit = off")
    with InProcess(tmp_path, db=database) as berth:
        assert ailments(berth)["durability"][0][0] == "synchronous_commit = off"


CONSUMERS = {name: str(uuid4()) for name in ("a", "b", "hidden", "moving", "moved", "gone")}


class FakeNova(BaseHTTPRequestHandler):
    """Lists one thing a page."""

    def do_GET(self):
        url, ids = urlsplit(self.path), CONSUMERS
        path, query = url.path.removeprefix("/v2.1/"), parse_qs(url.query)
        status, body = 200 if path == f"servers/{ids['hidden']}" else 404, {}
        if self.headers["X-Auth-Token"] != "nova-admin":
            status = 403
        elif path in ("servers", "os-migrations"):
            items = [{"id": ids["a"]}, {"id": ids["b"]}]
            if path == "os-migrations":
                states = ("moved", "completed"), ("moving", "finished")
                items = [{"uuid": ids[name], "status": state} for name, state in states]
            key, later = path.removeprefix("os-"), "marker" in query
            status, body = 200, {key: [items[later]], f"{key}_links": [] if later else [{}]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def test_the_command_finds_what_nova_has_forgotten(tmp_path):
    with (
        Server(tmp_path) as berth,
        berth.http() as admin,
        HTTPServer(("127.0.0.1", 0), FakeNova) as nova,
        ThreadPoolExecutor() as pool,
    ):
        populate(admin)
        hosts = [host["id"] for host in admin.get("/hosts").json()["hosts"]]
        for number, id_ in enumerate(CONSUMERS.values()):
            claim = {"resource_provider": {"uuid": hosts[number % 2]}, "resources": {"VCPU": 1}}
            admin.put(f"{berth.url}/allocations/{id_}", json={"allocations": [claim]})
        sound = berth.run("doctor")
        assert (sound.returncode, sound.stdout.count("ok  ")) == (0, 6)
        pool.submit(nova.serve_forever)
        try:
            asked = [
                "doctor",
                "--nova",
                f"http://127.0.0.1:{nova.server_port}/v2.1",
                "--nova-token",
            ]
            found, refused = berth.run(*asked, "nova-admin"), berth.run(*asked, "member")
        finally:
            nova.shutdown()
    assert [name for name, id_ in CONSUMERS.items() if id_ in found.stdout] == ["moved", "gone"]
    assert (found.returncode, "allocation delete" in found.stdout) == (1, True)
    assert (refused.returncode, refused.stdout, "admin's" in refused.stderr) == (1, "", True)
