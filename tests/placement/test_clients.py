"""The stock `openstack` command, and a real Keystone."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.placement.upstream import gunicorn
from tests.support.outside import environment
from tests.support.ports import free_port
from tests.support.server import Server

PASSWORD = "not-a-secret"


def openstack(folder, **settings):
    program = environment("python-openstackclient", "osc-placement") / "openstack"
    env = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
    env |= {"HOME": str(folder), "no_proxy": "127.0.0.1"}
    env |= {f"OS_{key.upper()}": value for key, value in settings.items()}

    def run(command, *, shows=True):
        arguments = [program, *command.split(), *(["-f", "json"] if shows else [])]
        result = subprocess.run(arguments, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout) if shows else None

    return run


def test_the_stock_client_manages_providers_and_lists_candidates(tmp_path):
    with Server(tmp_path) as server:
        run = openstack(tmp_path, auth_type="admin_token", token="admin", endpoint=server.url)
        uuid = run("resource provider create node-1")["uuid"]
        run(f"resource provider inventory set {uuid} --resource VCPU=8 --resource MEMORY_MB=1024")
        run(f"resource provider trait set {uuid} --trait HW_CPU_X86_AVX2")
        consumer = "11111111-2222-3333-4444-555555555555"
        owner = "--project-id p --user-id u"
        run(f"resource provider allocation set {consumer} --allocation rp={uuid},VCPU=3 {owner}")
        (candidate,) = run("allocation candidate list --resource VCPU=5 --required HW_CPU_X86_AVX2")
        assert candidate["resource provider"] == uuid
        assert "VCPU=3/8" in candidate["inventory used/capacity"]
        assert run("resource provider list --resource VCPU=6") == []


@contextmanager
def keystone(folder, listener, lifetime=3600):
    """The same folder gives the same users and keys, so a token outlives a restart."""
    programs = environment("keystone", "gunicorn==27.0.1")
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v3"
    config = folder / "keystone.conf"
    config.write_text(
        f"[database]\nconnection = sqlite:///{folder}/keystone.db\n"
        f"[token]\nexpiration = {lifetime}\n"
        "[identity]\npassword_hash_rounds = 4\n"
        + "".join(
            f"[{name}]\nkey_repository = {folder}/keys\n"
            for name in ("fernet_tokens", "fernet_receipts", "credential")
        )
    )
    if not (folder / "keystone.db").exists():
        owner = ["--keystone-user", str(os.getuid()), "--keystone-group", str(os.getgid())]
        bootstrap = ["bootstrap", "--bootstrap-password", PASSWORD]
        urls = ["--bootstrap-public-url", url, "--bootstrap-internal-url", url]
        tenant = ["--bootstrap-username", "tenant", "--bootstrap-project-name", "tenant"]
        for step in (
            ["db_sync"],
            ["fernet_setup", *owner],
            bootstrap + urls,
            [*bootstrap, *tenant, "--bootstrap-role-name", "member"],
        ):
            manage = [programs / "keystone-manage", "--config-file", config, *step]
            result = subprocess.run(manage, capture_output=True, text=True)
            assert result.returncode == 0, result.stderr
    settings = {"OS_KEYSTONE_CONFIG_FILES": str(config)}
    with gunicorn(programs, "keystone.wsgi.api:application", folder, settings, listener):
        yield url


def log_in(url, name, scope=None):
    domain = {"domain": {"id": "default"}}
    user = {"name": name, "password": PASSWORD, **domain}
    identity = {"methods": ["password"], "password": {"user": user}}
    body = {"auth": {"identity": identity, "scope": scope or {"project": {"name": name, **domain}}}}
    reply = httpx.post(f"{url}/auth/tokens", json=body, timeout=120).raise_for_status()
    return reply.headers["X-Subject-Token"], reply.json()["token"].get("project", {}).get("id")


@pytest.mark.release
@pytest.mark.timeout(900)
def test_a_real_keystone_judges_tokens(tmp_path):
    with keystone(tmp_path, socket.create_server(("127.0.0.1", 0)), lifetime=2) as url:
        expired, _ = log_in(url, "admin")
    time.sleep(3)
    credentials = {
        "auth_url": url,
        "username": "admin",
        "password": PASSWORD,
        "project_name": "admin",
        "user_domain_id": "default",
        "project_domain_id": "default",
    }
    lines = ["[keystone_authtoken]", "auth_type = password", f"www_authenticate_uri = {url}"]
    # As in an ordinary placement.conf. With no memcached at that port, every look-up is a miss.
    lines += [f"memcached_servers = 127.0.0.1:{free_port()}", "memcache_secret_key = secret"]
    lines += ["memcache_security_strategy = ENCRYPT"]
    config = tmp_path / "placement.conf"
    config.write_text("\n".join([*lines, *map(" = ".join, credentials.items())]))

    with Server(tmp_path, "--keystone-config", config, auth="keystone") as server:

        def status(token, path="/resource_providers", **headers):
            with server.http(token, prefix="") as api:
                headers["OpenStack-API-Version"] = "placement 1.39"
                return api.get(path, headers=headers).status_code

        with keystone(tmp_path, socket.create_server(("127.0.0.1", httpx.URL(url).port))):
            admin, _ = log_in(url, "admin")
            member, project = log_in(url, "tenant")
            system, _ = log_in(url, "admin", {"system": {"all": True}})
            assert status(admin) == status(admin, "/berth/v1/hosts") == 200
            assert status(expired) == status("nonsense") == status(None) == 401
            assert status(member) == status(member, **{"X-Roles": "admin"}) == 403
            assert status(system) == 403
            assert status(member, f"/usages?project_id={project}") == 200
            assert status(member, "/usages?project_id=another") == 403
            assert status(None, "/") == 200
            challenge = httpx.get(f"{server.url}/traits").headers["WWW-Authenticate"]
            assert challenge == f'Keystone uri="{url}"'

            run = openstack(tmp_path, **credentials)
            service = run("service create --name placement placement")["id"]
            run(f"endpoint create {service} public {server.url}/placement")
            assert run("resource provider create node-1")["name"] == "node-1"
            unseen, _ = log_in(url, "admin")
        assert status(unseen) == 503


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "placement.conf"),
        ("", "sets no auth_type"),
        ("not a section", "--keystone-config"),
        ("[keystone_authtoken]\nauth_type = nonsense\n", "nonsense"),
        (
            "[keystone_authtoken]\nauth_type = none\nmemcached_servers = 127.0.0.1:1\n"
            "memcache_sasl_enabled = true\n",
            "pip install python-binary-memcached",
        ),
    ],
)
def test_a_bad_keystone_file_stops_the_start(tmp_path, content, complaint):
    config = tmp_path / "placement.conf"
    if content is not None:
        config.write_text(content)
    server = Server(tmp_path, "--keystone-config", config, auth="keystone")
    result = server.run("serve", *server.flags, timeout=120)
    assert result.returncode == 1
    assert complaint in result.stderr.splitlines()[-1]
    assert "Fault" not in result.stderr
