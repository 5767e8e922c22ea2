import pickle
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import berth
from berth import home
from berth.client.address import find_server
from tests.support.commands import use_environment
from tests.support.server import Server

WEB = {"name": "web", "resources": {"VCPU": 1}}


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch, tmp_path):
    use_environment(monkeypatch, {"BERTH_HOME": tmp_path})


def test_lists_are_paged_and_errors_keep_their_kind(tmp_path):
    with Server(tmp_path) as server, berth.Client(server.url, "admin") as client:
        (tmp_path / "fleet.csv").write_text("name,VCPU\nn1,1001")
        client.apply(tmp_path / "fleet.csv")
        booked = client.place(WEB | {"count": 1000}) + client.place(berth.Request(**WEB))
        assert list(client.servers()) == booked
        assert [event.number for event in client.events(after=0)] == list(range(1, 1002))
        with pytest.raises(berth.NoValidHost) as refused:
            client.place(WEB)
        assert client.decision(refused.value.decision).refusal == refused.value.refusal
        copy = pickle.loads(pickle.dumps(refused.value))  # As from a pool of processes.
        assert (str(copy), copy.refusal) == (str(refused.value), refused.value.refusal)
        with pytest.raises(berth.Invalid, match="as text, not as ServerView"):
            client.delete(booked[0])
        with pytest.raises(berth.Invalid) as wrong:
            client.place(WEB | {"traits": ["AVX"]})
        assert wrong.value.field == ("traits", 0)
        with pytest.raises(berth.NotFound):
            client.host("n2")
        with pytest.raises(berth.Conflict):
            client.delete_host("n1")
        with berth.Client(server.url, "ann:shop") as member, pytest.raises(berth.Forbidden):
            member.export()


def test_a_filter_on_hosts_holds_on_every_page(tmp_path):
    names = [f"n{number}" for number in range(1004)]
    hosts = [{"name": name, "labels": {"a": name, "b": name}} for name in names]
    with Server(tmp_path) as server, berth.Client(server.url, "admin") as client:
        client.apply({"hosts": hosts})
        found = client.hosts(labels={"a": "!n1001", "b": "!n1002"})
        assert [host.name for host in found] == [*names[:1001], "n1003"]


@contextmanager
def fake_server(*replies):
    """Gives each (status, body) in turn; None drops the connection. Yields a client and headers."""
    seen, replies = [], iter(replies)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            seen.append(self.headers)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := next(replies):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1])

        do_GET = do_POST = answer  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with berth.Client(f"http://127.0.0.1:{server.server_port}", "t") as client:
                yield client, seen
        finally:
            server.shutdown()


def test_a_dropped_booking_is_retried_under_the_same_key():
    with fake_server(None, (201, b'{"servers": [], "decision": "1"}')) as (client, seen):
        assert client.place(WEB) == []
    assert seen[0]["Idempotency-Key"] == seen[1]["Idempotency-Key"] is not None


def test_a_dropped_move_is_not_retried():
    with fake_server(None) as (client, seen), pytest.raises(berth.Unavailable, match="may or may"):
        client.move("web")
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        ((502, b"<html>"), berth.Unavailable, "answered 502 Bad Gateway"),
        ((404, b'{"error": "no"}'), berth.BerthError, "Is that a Berth server"),
        ((200, b"<html>"), berth.BerthError, "not Berth's"),
        ((409, b'{"error": {"code": "new", "message": "Later."}}'), berth.Conflict, "Later."),
    ],
)
def test_replies_from_proxies_and_newer_servers(reply, kind, message):
    with fake_server(reply) as (client, _), pytest.raises(berth.BerthError, match=message) as error:
        client.host("n1")
    assert type(error.value) is kind


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with berth.Client(url) as client, pytest.raises(berth.Unavailable, match=f"at {url}"):
            client.export()


def test_a_local_admin_token_that_was_revoked_names_the_way_back_in():
    with fake_server((401, b"")) as (other, _):
        home.save_token("db", "revoked")
        home.announce(int(other.url.rpartition(":")[2]), "db")
        with berth.Client(other.url) as client, pytest.raises(berth.Unauthenticated) as error:
            client.export()
    assert "--new-admin-token" in str(error.value)


def test_a_found_token_goes_only_to_its_own_server(tmp_path, monkeypatch):
    home.save_token("db", "local")
    home.announce(1234, "db")
    (tmp_path / "berth.toml").write_text('url = "https://a.test/"\ntoken = "saved"')
    assert find_server(None, None)[:2] == ("https://a.test", "saved")
    assert find_server("https://b.test:1234", None).token is None
    assert find_server("http://localhost:1234/berth/v1/", None).token == "local"
    monkeypatch.setenv("BERTH_URL", "https://c.test")
    monkeypatch.setenv("BERTH_TOKEN", "variable")
    assert find_server(None, None)[:2] == ("https://c.test", "variable")
    assert find_server(None, "given").token == "given"


@pytest.mark.parametrize(
    "url", ["", "a.test:80", "ftp://a.test", "http://", "http://a.test:x", "http://u:p@a.test"]
)
def test_a_wrong_url_is_refused(url):
    with pytest.raises(berth.Invalid, match="URL"):
        find_server(url, "t")
