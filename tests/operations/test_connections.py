"""Slow senders, idle connections and odd bodies, on a real server."""

import json
import resource
import socket
from contextlib import ExitStack

import pytest

from berth import home
from tests.support.fleets import racks
from tests.support.server import Server

REQUEST = {"name": "vm", "resources": {"VCPU": 1}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("connections")) as server, server.http() as admin:
        admin.post("/fleet", json={"hosts": racks(2, 2)}).raise_for_status()
        yield server


def opened(stack, server, sent):
    link = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
    link.sendall(sent)
    return link


def posting(path, *headers):
    lines = [f"POST {path} HTTP/1.1", "Host: x", "Content-Type: application/json", *headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


@pytest.mark.parametrize(
    "framing", ["Content-Length: 100", "Content-Length: 100000", "Transfer-Encoding: chunked"]
)
def test_stalled_uploads_hold_nobody_up(server, framing):
    with ExitStack() as stack, server.http() as admin:
        for _ in range(300):
            opened(stack, server, posting("/identity/v3/auth/tokens", framing) + b"9")
        assert admin.get(f"{server.url}/healthz", timeout=20).status_code == 200
        assert admin.post("/explain", json=REQUEST, timeout=20).status_code == 200


@pytest.mark.parametrize("count", [1_500, pytest.param(20_000, marks=pytest.mark.release)])
def test_each_of_many_open_connections_is_answered(server, count):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as stack:
        for _ in range(min(count, hard - 1_000)):  # Both ends need some files for other uses.
            link = opened(stack, server, b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
            assert link.recv(1000).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("length", [100, 100_000])
def test_a_body_that_is_cut_off_changes_nothing(server, length):
    head = posting("/berth/v1/servers", "X-Auth-Token: admin:cut", f"Content-Length: {length}")
    with ExitStack() as stack, server.http() as admin:
        link = opened(stack, server, head + json.dumps(REQUEST).encode())
        link.shutdown(socket.SHUT_WR)
        assert not link.recv(1000).startswith(b"HTTP/1.1 2")
        assert admin.get("/servers?project=cut").json()["servers"] == []


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("padding", [0, 100_000, 3 << 20])
def test_a_body_of_any_size_and_framing_arrives_whole(server, padding, chunked):
    def post(path, body):
        data = b" " * padding + json.dumps(body).encode()
        with server.http() as admin:
            return admin.post(path, content=iter([data[:5], data[5:]]) if chunked else data)

    assert post("/fleet", {"hosts": racks(2, 2)}).json()["hosts"]["unchanged"] == 4
    if padding < 1 << 20:
        assert post("/servers", REQUEST).status_code == 201


def test_a_body_past_its_limit_is_refused_unread(server):
    head = posting("/berth/v1/servers", "X-Auth-Token: admin", f"Content-Length: {2 << 20}")
    with ExitStack() as stack:
        assert opened(stack, server, head).recv(1000).startswith(b"HTTP/1.1 413")


def test_bytes_that_are_not_ascii_get_an_ordinary_answer(server):
    with ExitStack() as stack, server.http() as admin:
        admin.post("/servers", json=REQUEST | {"name": "ü/🙂 %41"}).raise_for_status()
        assert admin.get("/servers/%C3%BC%2F%F0%9F%99%82%20%2541").json()["name"] == "ü/🙂 %41"
        assert admin.get("/servers/%FF").status_code == 404
        odd = b"GET /berth/v1/me HTTP/1.1\r\nHost: x\r\nX-Auth-Token: admin\r\nX-Odd: \xff\r\n\r\n"
        assert opened(stack, server, odd).recv(1000).startswith(b"HTTP/1.1 200")


def test_a_token_revoked_on_one_replica_books_nothing_on_another(tmp_path, monkeypatch):
    with Server(tmp_path, auth="token") as first, Server(tmp_path, auth="token") as second:
        monkeypatch.setenv("BERTH_HOME", first.env["BERTH_HOME"])
        admin = first.http(home.local_token(first.url))
        admin.post("/fleet", json={"hosts": racks(1, 1)})
        member = second.http(
            admin.post("/tokens", json={"name": "t", "project": "p"}).json()["secret"]
        )
        assert member.post("/servers", json=REQUEST).status_code == 201
        assert member.post("/servers", json=REQUEST).status_code == 201
        admin.delete("/tokens/t").raise_for_status()
        assert member.post("/servers", json=REQUEST).status_code == 401
