"""`berth import placement` and `berth export placement`."""

import itertools
import json
import random
import threading
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import msgspec
import pytest
from msgspec.structs import replace

from berth.model.placement_dump import ConsumerEntry, PlacementDump, differences
from tests.placement import upstream
from tests.placement.fleets import new_id, random_fleet
from tests.placement.upstream import contents, fill
from tests.support.ports import free_port
from tests.support.server import InProcess, Server


@pytest.fixture
def berth(tmp_path):
    with Server(tmp_path) as server:
        yield server


def same(one, other, *, generations=False):
    return differences(one, other, generations=generations) == []


def move(berth, direction, url, *flags, status=0):
    result = berth.run(direction, "placement", url, *flags)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@contextmanager
def meddled_with(folder, dump, meddle):
    """A second Berth in Placement's role. `meddle(environ, answer)` gives each status and body."""

    class Threaded(ThreadingMixIn, WSGIServer):
        daemon_threads = True

    class Quiet(WSGIRequestHandler):
        def log_message(self, *_):
            pass

    def application(environ, start_response):
        def answer():
            statuses = []
            body = b"".join(source.app(environ, lambda status, *_: statuses.append(status)))
            return statuses[0], body

        status, body = meddle(environ, answer)
        start_response(status, [("Content-Length", str(len(body)))])
        return [body]

    (folder / "source").mkdir()
    with (
        InProcess(folder / "source") as source,
        make_server("127.0.0.1", 0, application, Threaded, Quiet) as server,
    ):
        take_over(source, dump).raise_for_status()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", source
        finally:
            server.shutdown()


def take_over(berth, dump, **params):
    with berth.http() as http:
        return http.post("/placement/import", content=msgspec.json.encode(dump), params=params)


def test_a_cloud_moves_in_and_back_out(berth, real):
    url, original = str(real.base_url), random_fleet(random.Random(1), 6)
    fill(url, original)
    assert same(original, contents(url))
    assert "No differences" in move(berth, "import", url).stdout
    assert same(contents(url), contents(berth.url), generations=True)

    # Life goes on in Berth: names are swapped, trees rearranged, and things come and go.
    rng = random.Random(2)
    later, (gone, *_) = random_fleet(rng, 2), original.layers()[-1]
    providers = {key: entry for key, entry in original.providers.items() if key != gone}
    first, second, *_ = original.layers()[0]
    child = next(key for key in original.layers()[1] if key != gone)
    providers[first] = replace(providers[first], name=original.providers[second].name)
    providers[second] = replace(providers[second], name=original.providers[first].name)
    providers[child] = replace(providers[child], parent=None)
    providers |= {key: replace(new, name=key) for key, new in later.providers.items()}
    kept = [(key, c) for key, c in original.consumers.items() if gone not in c.allocations]
    consumers = dict(kept[2:]) | {kept[1][0]: replace(kept[1][1], project="another")}
    changed = replace(later, providers=providers, consumers=consumers | later.consumers)
    fill(berth.url, changed)

    assert "--replace" in move(berth, "export", url, status=1).stderr
    assert same(original, contents(url))
    move(berth, "export", url, "--replace")
    assert same(changed, contents(url))

    fill(url, original)
    assert "--replace" in move(berth, "import", url, status=1).stderr
    move(berth, "import", url, "--replace")
    assert same(original, contents(berth.url))


@pytest.mark.release
@pytest.mark.timeout(7200)
def test_a_thousand_nested_hosts_read_back_the_same(berth, tmp_path):
    original = random_fleet(random.Random(3), 1000, children=2, pools=10)
    with upstream.placement(tmp_path / "old") as old, upstream.placement(tmp_path / "new") as new:
        fill(old, original)
        move(berth, "import", old)
        assert same(original, contents(berth.url))
        assert "No differences" in move(berth, "export", new).stdout


@pytest.mark.parametrize("direction", ["import", "export"])
def test_lost_replies_are_retried(berth, tmp_path, direction):
    dump, calls = random_fleet(random.Random(4), 3), itertools.count()

    def lose_some(environ, answer):
        reply = answer()
        return ("502 Bad Gateway", b"") if next(calls) % 7 == 3 else reply

    if direction == "export":
        take_over(berth, dump).raise_for_status()
    at_first = dump if direction == "import" else PlacementDump()
    with meddled_with(tmp_path, at_first, lose_some) as (url, _):
        move(berth, direction, url)
    assert same(dump, contents(berth.url))


def test_a_write_during_the_import_is_reported(berth, tmp_path):
    rng = random.Random(5)
    dump, newcomer = random_fleet(rng, 3), new_id(rng)
    allocations = next(iter(dump.consumers.values())).allocations
    busier = replace(
        dump, consumers=dump.consumers | {newcomer: ConsumerEntry("p", "u", allocations)}
    )

    def write_once_read(environ, answer):
        if environ["PATH_INFO"] == "/traits":
            take_over(source, busier, replace=True)
        return answer()

    with meddled_with(tmp_path, dump, write_once_read) as (url, source):
        result = move(berth, "import", url, "--json", status=1)
        assert json.loads(result.stdout)["differences"] == [
            {"subject": f"consumer {newcomer}", "source": "present", "copy": "missing"}
        ]
        assert "Nova" in result.stderr
        move(berth, "import", url, "--replace")


def test_a_failed_import_leaves_berth_empty(berth, tmp_path):
    def refuse_consumers(environ, answer):
        return (
            ("403 Forbidden", b"") if environ["PATH_INFO"].startswith("/allocations") else answer()
        )

    with meddled_with(tmp_path, random_fleet(random.Random(6), 3), refuse_consumers) as (url, _):
        assert "admin or service role" in move(berth, "import", url, status=1).stderr
    assert (
        "did not answer"
        in move(berth, "import", f"http://127.0.0.1:{free_port()}", status=1).stderr
    )
    assert "not the root" in move(berth, "import", f"{berth.url}/healthz", status=1).stderr
    assert contents(berth.url) == PlacementDump()


def test_berths_own_token_is_not_sent_to_placement(tmp_path):
    tokens = set()

    def note_token(environ, answer):
        tokens.add(environ.get("HTTP_X_AUTH_TOKEN"))
        return answer()

    with (
        Server(tmp_path, auth="token") as berth,
        meddled_with(tmp_path, PlacementDump(), note_token) as (url, _),
    ):
        assert "admin's credentials" in move(berth, "import", url, status=1).stderr
        assert tokens == {None}
        move(berth, "import", url, "--placement-token", "admin")


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("parent", "nobody", "parent nobody"),
        ("traits", frozenset(["FROM_THE_FUTURE"]), "os-traits"),
        ("inventories", {}, "to allocate"),
        ("name", "provider-0", "already named"),
    ],
)
def test_a_dump_that_does_not_hold_together_is_refused_whole(tmp_path, field, value, complaint):
    dump = random_fleet(random.Random(7), 3)
    (key,) = list(dump.consumers.values())[-1].allocations
    dump.providers[key] = replace(dump.providers[key], **{field: value})
    with InProcess(tmp_path) as berth, berth.http(prefix="") as api:
        assert complaint in take_over(berth, dump).json()["error"]["message"]
        assert api.get("/resource_providers").json() == {"resource_providers": []}


def test_replacing_never_drops_a_server_that_berth_booked(tmp_path):
    with InProcess(tmp_path) as berth, berth.http() as api:
        api.post("/fleet", json={"hosts": [{"name": "n", "resources": {"VCPU": 1}}]})
        api.post("/servers", json={"name": "precious", "resources": {"VCPU": 1}})
        assert (
            "precious" in take_over(berth, PlacementDump(), replace=True).json()["error"]["message"]
        )
        assert api.get("/servers/precious").is_success


def test_explain_on_the_command_line(berth):
    take_over(berth, random_fleet(random.Random(8), 5))
    result = berth.run("explain", "resources=VCPU:1&required=HW_CPU_X86_SHA")
    assert result.returncode == 3
    assert result.stdout.startswith("No candidates: required=HW_CPU_X86_SHA rules out")
    assert berth.run("explain", "resources=VCPU:1").returncode == 0
    assert berth.run("explain", "resources=VCPU:1", "--count", "2").returncode == 2
