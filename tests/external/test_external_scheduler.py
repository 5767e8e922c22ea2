"""Users' own schedulers, each over real HTTP."""

import json
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from berth.model.errors import Invalid
from berth.service.servers.external import MOST_CALLS
from tests.support.outside import BIN, ROOT, program
from tests.support.server import InProcess, Server, free_port
from tests.support.stub_service import stub_service

# Berth's own choice, under pack, is n1. The hosts' ids are 1 to 4.
FLEET = {
    "hosts": [
        {"name": f"n{n}", "resources": {"VCPU": 4 * n, "MEMORY_MB": 65536, "DISK_GB": 500}}
        for n in range(1, 5)
    ],
    "flavors": [{"name": "small", "resources": {"VCPU": 2, "MEMORY_MB": 1024, "DISK_GB": 10}}],
    "groups": [
        {"name": "apart", "rules": [{"policy": "anti-affinity"}]},
        {"name": "close", "rules": [{"policy": "affinity"}]},
    ],
}
SMALL = {"name": "a", "flavor": "small"}


def answering(choose, seen=None):
    def respond(exchange, body):
        vms = json.loads(body)["VMS"]
        if seen is not None:
            seen.append((exchange, vms))
        return json.dumps({"VMS": [{"ID": vm["ID"], "HOST_ID": choose(vm)} for vm in vms]}).encode()

    return respond


def in_turn(*hosts):
    left = list(hosts)
    return answering(lambda vm: left.pop(0))


@pytest.fixture
def berth(tmp_path):
    """Start Berth on a scheduler, given as a function or a URL. Return an admin's client."""
    with ExitStack() as stack:

        def start(respond, **settings):
            url = stack.enter_context(stub_service(respond)) if callable(respond) else respond
            named = {f"external_scheduler_{key}": value for key, value in settings.items()}
            options = {"external_scheduler_timeout": 60, **named}
            app = InProcess(tmp_path, strategy="pack", external_scheduler=url, **options)
            http = stack.enter_context(app).http()
            http.post("/fleet", json=FLEET).raise_for_status()
            return http

        yield start


def book(http, **request):
    """Return the hosts, what became of the answer, and its faults."""
    body = http.post("/servers", json=SMALL | request).json()
    hosts = [server["host"] for server in body.get("servers", ())]
    return hosts, *latest(http)


def latest(http):
    record = http.get("/decisions").json()["decisions"][0]["external"]
    return record["outcome"], {lapse["fault"]: lapse["servers"] for lapse in record["lapses"]}


def test_the_example_decides_where_servers_are_booked(tmp_path):
    port = free_port()
    example = subprocess.Popen([sys.executable, ROOT / "examples/external_scheduler.py", str(port)])
    flags = ("--strategy", "pack", "--external-scheduler-timeout", 60)
    try:
        with Server(tmp_path, "--external-scheduler", f"http://127.0.0.1:{port}", *flags) as server:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            with server.http() as http:
                http.post("/fleet", json=FLEET)
                # Servers 1 to 5, each offered hosts [4, 3, 2, 1].
                assert book(http, count=5) == (["n3", "n2", "n1", "n4", "n3"], "followed", {})
            assert "External scheduler  Followed." in server.run("decision", "show", 1).stdout
    finally:
        example.kill()
        example.wait()


def test_the_request_is_in_opennebulas_format_and_units(berth):
    seen = []
    attributes = "project, flavor:SIZE, group, metadata.tier:TIER, metadata.absent"
    http = berth(answering(lambda vm: 3, seen), attributes=attributes, token="s3cret")
    book(http, resources={"VCPU": 6}, metadata={"tier": "gold", "private": "x"})
    http.post("/servers/a/move").raise_for_status()
    (exchange, [pending]), (_, [moving]) = seen
    assert pending == {
        "ID": 1,
        "STATE": "PENDING",
        "CAPACITY": {"CPU": 6.0, "MEMORY": 1048576, "DISK_SIZE": 10240},
        "HOST_IDS": [4, 3, 2],
        "VM_ATTRIBUTES": {"PROJECT": "admin", "SIZE": "small", "TIER": "gold"},
    }
    assert http.get("/hosts/n3").json()["number"] == 3
    assert moving == pending | {"STATE": "ACTIVE", "HOST_ID": 3, "HOST_IDS": [4, 2]}
    assert exchange.headers["Authorization"] == "Bearer s3cret"
    assert latest(http) == ("fell_back", {"not_offered": 1})


def test_metadata_is_sent_only_if_asked_for_and_cannot_pose_as_a_field(berth):
    seen = []
    for attributes in "", "project,group,metadata":
        http = berth(answering(lambda vm: 4, seen), attributes=attributes)
        book(http, metadata={"PROJECT": "other", "GROUP": "theirs", "k": "v"})
    assert [vm["VM_ATTRIBUTES"] for _, [vm] in seen] == [{}, {"PROJECT": "admin", "k": "v"}]


def test_a_move_follows_the_answer_or_is_refused(berth):
    http = berth(in_turn(2, 4, 99), on_failure="refuse")
    book(http)
    assert http.post("/servers/a/move").json()["host"] == "n4"
    assert http.post("/servers/a/move").status_code == 409
    assert http.get("/servers/a").json()["host"] == "n4"


def status_500(exchange, body):
    exchange.send_error(500)


def redirect(exchange, body):
    exchange.send_response(307)
    exchange.send_header("Location", "/elsewhere")
    exchange.end_headers()


def endless(piece, pause):
    def respond(exchange, body):
        exchange.send_response(200)
        exchange.end_headers()
        while True:
            exchange.wfile.write(piece)
            time.sleep(pause)

    return respond


FAILURES = {
    "not offered": (answering(lambda vm: 99), "not_offered"),
    "no entry": (lambda *_: b'{"VMS": [{"ID": 77, "HOST_ID": 2}]}', "missing"),
    "null host": (answering(lambda vm: None), "missing"),
    "bad JSON": (lambda *_: b'{"VMS": [', "bad_reply"),
    "deep JSON": (lambda *_: b"[" * 100_000, "bad_reply"),
    "wrong type": (answering(lambda vm: "n2"), "bad_reply"),
    "oversized": (endless(b" " * 65536, 0), "oversized"),
    "status": (status_500, "bad_status"),
    "redirect": (redirect, "bad_status"),
    "hang-up": (lambda *_: None, "unreachable"),
    "silence": (lambda exchange, _: exchange.rfile.read(1), "timeout"),
    "drip": (endless(b" ", 0.02), "timeout"),
}


@pytest.mark.parametrize("on_failure", ["fall-back", "refuse"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_falls_back_or_refuses(berth, failure, on_failure):
    respond, fault = FAILURES[failure]
    http = berth(respond, on_failure=on_failure, timeout=0.2 if fault == "timeout" else 60)
    reply = http.post("/servers", json=SMALL)
    booked = [server["host"] for server in http.get("/servers").json()["servers"]]
    if on_failure == "refuse":
        assert (reply.status_code, reply.json()["error"]["cause"]) == (409, "external")
        assert (booked, latest(http)) == ([], ("refused", {fault: 1}))
    else:
        assert (booked, latest(http)) == (["n1"], ("fell_back", {fault: 1}))


@pytest.mark.parametrize("host", ["3", 3.0, True, [3]])
def test_a_host_that_is_no_integer_spoils_only_its_own_entry(berth, host):
    http = berth(in_turn(4, host, 2))
    assert book(http, count=3) == (["n4", "n2", "n2"], "fell_back", {"bad_reply": 1})


def test_unusable_entries_are_passed_over(berth):
    entries = [None, {"HOST_ID": 2}, {"ID": 1, "HOST_ID": 3}, {"ID": True, "HOST_ID": 2}, {"ID": 1}]
    http = berth(lambda *_: json.dumps({"VMS": entries}).encode())
    assert book(http) == (["n3"], "followed", {})


def test_a_dead_service_falls_back(berth):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        http = berth(f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert book(http) == (["n1"], "fell_back", {"unreachable": 1})


def test_an_answer_that_breaks_capacity_within_the_batch(berth):
    assert book(berth(in_turn(1, 1, 1, 4)), count=4) == (
        ["n1", "n1", "n4", "n4"],
        "fell_back",
        {"over_capacity": 1},
    )


def test_an_answer_that_breaks_a_group_rule_within_the_batch(berth):
    http = berth(in_turn(3, 3, 1))
    assert book(http, count=3, group="apart") == (
        ["n3", "n2", "n1"],
        "fell_back",
        {"rule_broken": 1},
    )


def test_a_batch_is_refused_whole(berth):
    http = berth(in_turn(3, 3), on_failure="refuse")
    assert book(http, count=2, group="apart") == ([], "refused", {"rule_broken": 1})
    assert http.get("/servers").json()["servers"] == []


def test_an_answer_that_strands_the_rest_is_set_aside(berth):
    assert book(berth(in_turn(1, 1, 1)), count=3, group="close") == (
        ["n2"] * 3,
        "fell_back",
        {"over_capacity": 1, "dead_end": 2},
    )


@pytest.mark.parametrize("on_failure", ["fall-back", "refuse"])
def test_the_answer_is_followed_for_as_many_of_a_range_as_fit(berth, on_failure):
    http = berth(in_turn(4, 3, 2, 1, 4, 3), on_failure=on_failure)
    hints = {"OS-SCH-HNT:scheduler_hints": {"group": "apart"}}
    server = {"name": "a", "flavorRef": "small", "min_count": 2, "max_count": 6}
    reply = http.post("http://berth.test/v2.1/servers", json={"server": server, **hints})
    assert reply.status_code == 202, reply.text
    hosts = [server["host"] for server in http.get("/servers").json()["servers"]]
    assert (hosts, *latest(http)) == (["n4", "n3", "n2", "n1"], "followed", {})


def test_no_room_is_refused_for_that_and_a_retry_is_not_asked_about(berth):
    seen = []
    http = berth(answering(lambda vm: 4, seen), on_failure="refuse")
    for request in {"resources": {"VCPU": 99}}, {"count": 21}:
        assert http.post("/servers", json=SMALL | request).json()["error"]["cause"] == "capacity"
    for _ in range(2):
        http.post("/servers", json=SMALL, headers={"Idempotency-Key": "k"}).raise_for_status()
    assert [len(vms) for _, vms in seen] == [21, 1]


def test_a_host_disabled_while_the_scheduler_thinks_is_not_used(berth):
    def respond(exchange, body):
        http.post("/hosts/n3/disable").raise_for_status()
        return in_turn(3)(exchange, body)

    http = berth(respond)
    assert book(http) == (["n1"], "fell_back", {"host_changed": 1})


def test_a_stalled_service_blocks_no_other_request(tmp_path):
    arrived, released, ids = threading.Semaphore(0), threading.Event(), []

    def choose(vm):
        ids.append(vm["ID"])
        arrived.release()
        released.wait(200)
        return 4

    def post():
        with server.http() as own:
            return own.post("/servers", json={"name": "a", "resources": {"MEMORY_MB": 1}})

    with stub_service(answering(choose)) as url:
        flags = ("--external-scheduler", url, "--external-scheduler-timeout", 200)
        with Server(tmp_path, *flags) as server, server.http() as http:
            http.post("/fleet", json=FLEET)
            with ThreadPoolExecutor(MOST_CALLS) as pool:
                stalled = [pool.submit(post) for _ in range(MOST_CALLS)]
                try:
                    assert all(arrived.acquire(timeout=100) for _ in stalled)
                    assert book(http)[1:] == ("fell_back", {"busy": 1})
                    metrics = http.get(f"{server.url}/metrics").text
                    assert 'berth_external_scheduler_faults_total{fault="busy"} 1.0' in metrics
                    assert not any(request.done() for request in stalled)
                finally:
                    released.set()
            assert {request.result().json()["servers"][0]["host"] for request in stalled} == {"n4"}
    assert len(set(ids)) == MOST_CALLS


def test_after_a_time_out_only_one_call_is_made_at_a_time(berth):
    inner = []

    def respond(exchange, body):
        if json.loads(body)["VMS"][0]["ID"] == 1:
            return exchange.rfile.read(1)
        if not inner:
            inner.append(book(http))
        return in_turn(4)(exchange, body)

    http = berth(respond, timeout=3)
    assert book(http)[2] == {"timeout": 1}
    book(http)
    assert inner == [(["n1"], "fell_back", {"busy": 1})]


def test_a_proxy_carries_the_call(berth):
    seen = []
    with stub_service(in_turn(2)) as target, stub_service(answering(lambda vm: 3, seen)) as proxy:
        assert book(berth(target, proxy=proxy))[0] == ["n3"]
    assert seen[0][0].path == target


def test_https_needs_a_trusted_certificate(berth, tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    make = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    files = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl", "openssl"), *make.split(), *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with stub_service(answering(lambda vm: 3), tls) as url:
        assert book(berth(url))[1:] == ("fell_back", {"unreachable": 1})
        assert book(berth(url, ca_file=str(certificate))) == (["n3"], "followed", {})


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"attributes": "projekt"}, "Did you mean project"),
        ({"proxy": "proxy.test:3128"}, "--external-scheduler-proxy"),
        ({"ca_file": "absent.pem"}, "Cannot read certificates from absent.pem"),
        ({"token": "a\nb"}, "printable ASCII"),
    ],
)
def test_a_bad_setting_is_refused(berth, setting, cause):
    with pytest.raises(Invalid, match=cause):
        berth(in_turn(), **setting)


def test_serve_stops_on_a_bad_address(tmp_path):
    server = Server(tmp_path, "--external-scheduler", "scheduler.test")
    run = subprocess.run(
        [BIN / "berth", "serve", *server.flags], env=server.env, capture_output=True, timeout=120
    )
    assert run.returncode == 1
    assert b"--external-scheduler must look like http://" in run.stderr
