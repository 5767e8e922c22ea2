"""Logs, TLS and stopping, on real processes."""

import json
import signal
import sqlite3
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from berth import home
from tests.support.fleets import racks
from tests.support.outside import program
from tests.support.server import InProcess, Server


def test_logs_are_json_with_request_ids_and_no_secrets(tmp_path, monkeypatch):
    with Server(tmp_path, "--log-level", "debug", auth="token") as server:
        monkeypatch.setenv("BERTH_HOME", server.env["BERTH_HOME"])
        token = home.local_token(server.url)
        made = server.http(token).post("/tokens", json={"name": "t", "project": "p"})
        server.http("wrong-secret").get("/servers/a%0Ab?token=in-the-query")
        server.stop(signal.SIGTERM)
    text = server.log.read_text()
    lines = {line.get("request_id"): line for line in map(json.loads, text.splitlines())}
    logged = lines[made.headers["x-request-id"]]
    assert (logged["message"], logged["status"]) == ("POST /berth/v1/tokens", 201)
    assert logged["project"] == "admin"
    assert 401 in [line.get("status") for line in lines.values()]
    for secret in token, made.json()["secret"], "wrong-secret", "in-the-query":
        assert secret not in text


def test_tls(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=berth", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, *subject]
    subprocess.run([program("openssl", "openssl"), *make], check=True, capture_output=True)
    server = Server(tmp_path, "--tls-cert", cert, "--tls-key", key)
    server.url = server.url.replace("http:", "https:")
    server.env |= {"BERTH_URL": server.url, "SSL_CERT_FILE": str(cert)}
    with server:
        trusting = ssl.create_default_context(cafile=cert)
        assert httpx.get(f"{server.url}/readyz", verify=trusting, trust_env=False).is_success
        assert server.run("host", "list").returncode == 0
        swapped = server.run("serve", "--port", server.port, "--tls-cert", key, "--tls-key", cert)
        assert (swapped.returncode, "PEM certificate" in swapped.stderr) == (1, True)


def test_sigterm_lets_a_request_under_way_finish(tmp_path):
    with Server(tmp_path) as server, server.http() as admin, ThreadPoolExecutor() as pool:
        admin.post("/fleet", json={"hosts": racks(1, 1)})
        blocker = sqlite3.connect(server.db, isolation_level=None)
        blocker.execute("BEGIN IMMEDIATE")
        booking = pool.submit(admin.post, "/servers", json={"name": "vm", "resources": {"VCPU": 1}})
        time.sleep(1)
        server.process.terminate()
        time.sleep(0.5)
        blocker.close()
        assert booking.result().status_code == 201
        assert server.process.wait(60) == 0
    assert not (tmp_path / "berth.db-wal").exists()
    with Server(tmp_path) as again, again.http() as admin:
        assert admin.get("/servers/vm").status_code == 200


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_a_load_balancer_may_check_with_head(tmp_path, path):
    with InProcess(tmp_path) as berth:
        assert berth.http(prefix="").head(path).status_code == 200
