"""Commands on a fleet that already runs, against the real application in this process."""

import csv
import io
from pathlib import Path

import httpx
import pytest

import berth.client.client
from tests.support.commands import Commands, use_environment
from tests.support.server import InProcess

FLEET = """\
hosts:
  - {name: new, resources: {VCPU: 8}, traits: [HW_CPU_X86_AVX2], labels: {row: a}}
  - {name: old, resources: {VCPU: 8}, labels: {row: b}}
groups:
  - {name: fw, rules: [{policy: anti-affinity}]}
  - {name: web, rules: [{policy: soft-anti-affinity}]}
  - {name: fw, project: acme, rules: [{policy: affinity}]}
servers:
  - {name: one, host: new, resources: {VCPU: 2}, groups: [fw, web]}
  - {name: two, host: new, resources: {VCPU: 2}}
  - {name: theirs, host: old, resources: {VCPU: 1}, project: acme, group: fw, power: stopped}
"""


@pytest.fixture
def app(tmp_path):
    with InProcess(tmp_path) as app:
        yield app


@pytest.fixture
def run(app, monkeypatch, capsys, tmp_path):
    def open_client(url, *, headers, timeout):
        return httpx.Client(base_url=url, headers=headers, transport=httpx.WSGITransport(app.app))

    use_environment(monkeypatch, {"BERTH_HOME": tmp_path, "BERTH_TOKEN": "admin"})
    monkeypatch.setattr(berth.client.client, "open_client", open_client)
    monkeypatch.chdir(tmp_path)
    Path("fleet.yaml").write_text(FLEET)
    run = Commands(capsys)
    run("fleet apply fleet.yaml")
    return run


def test_a_running_server_joins_and_leaves_groups(run):
    run("server join two web")
    assert "soft rule not met" in run("group list")
    run("server join two fw")
    assert "fw is in breach" in run.errors
    assert "no group 'nope'" in run.fails("server leave two fw nope")
    assert run.json("server show two")["groups"] == ["web", "fw"]
    run("server leave two fw web")
    assert not any(word in run("group list") for word in ("breach", "not met"))


def test_a_tenant_cannot_join_another_projects_group(run, app):
    with app.http("u:acme") as http:
        assert http.post("/servers/theirs/join", json={"group": "web"}).status_code == 400
        assert http.post("/servers/one/join", json={"group": "fw"}).status_code == 404


def test_no_flag_of_a_request_is_dropped(run):
    flags = "-r VCPU=1 -g fw -g web --prefer row=a --prefer HW_CPU_X86_AVX2 --spec os:x=y"
    asked = run.json(f"explain {flags}")["request"]
    assert (asked["group"], asked["groups"], asked["specs"]) == ("fw", ["web"], {"os:x": "y"})
    assert asked["prefer"] == {"traits": ["HW_CPU_X86_AVX2"], "labels": {"row": "a"}}
    [placed] = run.json("server place x -r VCPU=1 --host new --host old")["servers"]
    assert placed["host"] == "old"
    assert "--host takes one value" in run.errors


def test_an_operator_explains_as_another_project(run, app):
    own, theirs = (run.json(f"explain -r VCPU=1 -g fw {more}") for more in ("", "--project acme"))
    assert (own["project"], theirs["project"]) == ("admin", "acme")
    run("explain -r VCPU=1 -g fw --host new --project acme", status=3)
    assert "no group 'web'" in run.fails("explain -r VCPU=1 -g web --project acme")
    with app.http("u:acme") as http:
        body = {"name": "x", "resources": {"VCPU": 1}}
        assert http.post("/explain?project=acme", json=body).status_code == 200
        assert http.post("/explain?project=admin", json=body).status_code == 403


def test_a_live_move_needs_the_guests_cpu_and_a_cold_one_does_not(run):
    assert "AVX2" in run.fails("server move two", status=3)
    assert run.json("server move two --cold")["host"] == "old"
    assert run.json("server move two")["cpu_traits"] == []
    assert run.json("server move two")["host"] == "old"  # Back to where it started.


def test_a_host_marked_down_stays_so_until_it_is_marked_up(run, app):
    assert "Servers to evacuate: 2." in run("host down new")
    with app.http() as http:
        assert http.put("/hosts/new/heartbeat", json={"interval": 30}).is_success
    Path("up.yaml").write_text("hosts: [{name: new, down: false}]")
    run("fleet apply up.yaml")
    assert run.json("host show new")["state"] == "down"
    assert "down: true" in run("fleet export --servers")
    assert "down" not in run("fleet export")
    run("host up new")
    assert run.json("host show new")["state"] == "up"


def test_hosts_that_lack_a_trait(run):
    assert [host["name"] for host in run.json("host list -t !HW_CPU_X86_AVX2")["hosts"]] == ["old"]


@pytest.mark.parametrize("export", ["fleet export --servers", "server list --csv"])
def test_what_is_written_out_applies_unchanged(run, export):
    Path("again").write_text(run(export))
    assert run.json("fleet apply again")["servers"]["unchanged"] == 3


@pytest.mark.parametrize(
    "terms", [{"allocation_ratio": 0.0}, {"allocation_ratio": 1e9}, {"min_unit": 4, "max_unit": 2}]
)
@pytest.mark.parametrize("export", ["fleet export", "host list --csv"])
def test_whatever_placement_stores_can_be_applied_again(run, app, terms, export):
    with app.http(prefix="/placement") as http:
        http.headers["OpenStack-API-Version"] = "placement 1.39"
        id_ = http.post("/resource_providers", json={"name": "p"}).json()["uuid"]
        body = {"resource_provider_generation": 0, "inventories": {"VCPU": {"total": 8} | terms}}
        assert http.put(f"/resource_providers/{id_}/inventories", json=body).is_success
    before = run.json("host show p")["providers"][0]["resources"]
    Path("again").write_text(run(export))
    run("host delete p")
    run("fleet apply again")
    assert run.json("host show p")["providers"][0]["resources"] == before


def test_a_client_of_the_first_release_can_still_read_an_export(run, app):
    with app.http(prefix="") as http:
        flavor = {"name": "pinned", "id": "7", "ram": 512, "vcpus": 1, "disk": 0}
        http.post("/v2.1/flavors", json={"flavor": flavor})
        specs = {"hw:cpu_policy": "dedicated"}
        assert http.post("/v2.1/flavors/7/os-extra_specs", json={"extra_specs": specs}).is_success
        plain = http.get("/berth/v1/fleet", headers={"Authorization": "Bearer admin"}).json()
        assert plain["flavors"] == [{"name": "pinned", "resources": {"MEMORY_MB": 512, "PCPU": 1}}]
        assert http.post("/berth/v1/fleet", json=plain).json()["flavors"]["unchanged"] == 1
    assert run.json("fleet export")["flavors"][0]["specs"] == specs


def test_files_alone_give_the_servers_answer(run):
    for question in "capacity -r VCPU=3", "explain -r VCPU=1 -g fw":
        assert run(f"{question} --fleet fleet.yaml") == run(question)
    assert run.json("capacity -r VCPU=4 --fleet fleet.yaml --ratio VCPU=2")["fits"] == 6
    assert "need --fleet" in run.fails("capacity --ratio VCPU=2", status=2)
    assert "no --url" in run.fails("capacity --fleet fleet.yaml --url http://localhost", status=2)


def test_a_source_is_pruned(run):
    Path("vms.csv").write_text("name,host,VCPU\na,old,9\nb,old,1\n")
    run("fleet apply vms.csv --source cmdb")
    assert "More VCPU is in use than there is capacity on old" in run.errors
    Path("vms.csv").write_text("name,host,VCPU\nb,old,1\n")
    assert run.json("fleet apply vms.csv --source cmdb")["servers"]["removed"] == 1


def test_simulate_starts_from_running_servers_and_writes_csv(run):
    Path("r.csv").write_text("name,count,VCPU,delete\n,,,two\n=a,2,6,\nb,900,6,\n,,,=a-2\n")
    summary = run.json("simulate fleet.yaml r.csv")
    assert (summary["placed"], summary["refused"], summary["deleted"]) == (2, 900, 2)
    with_out = run.json("simulate fleet.yaml r.csv --out out.csv")
    assert with_out["first_refusal"] == summary["first_refusal"]
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert (len(rows), rows[0]["name"], rows[0]["VCPU"]) == (902, "'=a-1", "6")
    assert (rows[-1]["host"], rows[-1]["cause"]) == ("", "capacity")
