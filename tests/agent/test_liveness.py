"""Heartbeats and down hosts. The watch is stepped by hand, on clocks that the test sets."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from berth.agent.api import Api
from berth.agent.drivers import load_drivers
from berth.agent.running import Agent
from berth.agent.settings import AgentSettings
from berth.fleet.fleet import Fleet
from berth.integrations.openstack.credentials import Credentials
from berth.model.errors import Unavailable
from berth.model.records import HostFacts, Outage
from berth.service.inventory import liveness
from berth.store.replica import read_head
from tests.agent.machines import linux_root
from tests.support.server import InProcess

REQUEST = {"name": "vm", "resources": {"VCPU": 1}}


class Site:
    def __init__(self, berth, monkeypatch):
        self.service, self.http = berth.service, berth.http()
        self.transport = httpx.WSGITransport(berth.app)
        self.seconds = 0
        self.day_offset = 1_800_000_000
        monkeypatch.setattr(liveness, "_now", lambda: (self.seconds + self.day_offset) * 1000)
        self.restart()
        hosts = [{"name": f"n{number}", "resources": {"VCPU": 8}} for number in range(6)]
        self.http.post("/fleet", json={"hosts": hosts}).raise_for_status()

    def restart(self):
        self.watch = liveness.Watch(self.service, lambda: self.seconds)

    def beat(self, *names):
        for name in names:
            self.http.put(f"/hosts/{name}/heartbeat", json={"interval": 4}).raise_for_status()

    def wait(self, seconds, beating=()):
        for _ in range(seconds):
            self.seconds += 1
            self.beat(*beating)
            self.watch.look()

    @property
    def down(self):
        return [h["name"] for h in self.http.get("/hosts").json()["hosts"] if h["state"] == "down"]

    @property
    def revision(self):
        with self.service.store.database.connect() as connection:
            return read_head(connection).revision


@pytest.fixture
def site(tmp_path, monkeypatch):
    with InProcess(tmp_path) as berth:
        yield Site(berth, monkeypatch)


def test_a_silent_host_goes_down_after_three_intervals_and_comes_back(site):
    site.beat("n0", "n1")
    site.wait(12, beating=["n1"])
    assert site.down == []
    site.wait(1)
    assert site.down == ["n0"]
    assert site.http.get("/hosts/n0").json()["silent_since"] == "2027-01-15T08:00:00Z"
    site.beat("n0")
    assert site.down == []


def test_a_down_host_gets_no_servers_and_the_refusal_says_so(site):
    site.beat("n0")
    site.wait(13)
    booked = site.http.post("/servers", json=REQUEST | {"count": 40}).json()["servers"]
    assert {server["host"] for server in booked} == {"n1", "n2", "n3", "n4", "n5"}
    message = site.http.post("/servers", json=REQUEST).json()["error"]["message"]
    assert message.startswith("6 hosts: 1 is down, 5 lack VCPU. Nearest: n0 is down")
    with site.service.store.read() as fleet:
        assert Fleet(fleet.records()).columns.down.tolist() == [True] + [False] * 5


def test_a_down_host_is_no_allocation_candidate(site):
    def candidates():
        url = "http://berth.test/allocation_candidates?resources=VCPU:1"
        reply = site.http.get(url, headers={"OpenStack-API-Version": "placement 1.39"})
        return set(reply.json()["provider_summaries"])

    before = candidates()
    site.beat("n0")
    site.wait(13)
    assert before - candidates() == {site.http.get("/hosts/n0").json()["id"]}


def test_heartbeats_and_unchanged_facts_raise_no_revision(site):
    facts = {"cpu_info": {"arch": "x86_64", "features": ["avx"]}, "hypervisor_type": "QEMU"}
    stored = site.http.put("/hosts/n0/facts", json=facts).json()
    before = site.revision
    site.wait(20, beating=["n0", "n1"])
    site.http.put("/hosts/n0/facts", json=facts).raise_for_status()
    assert (site.revision, site.http.get("/hosts/n0/facts").json()) == (before, stored)


def test_going_down_and_coming_back_raise_no_generation(site):
    with site.service.store.read() as fleet:
        before = dict(fleet.providers)
    site.beat("n0")
    site.wait(13)
    site.beat("n0")
    with site.service.store.read() as fleet:
        assert fleet.providers == before


@pytest.mark.parametrize("outage", ["restart", "pause", "clock step", "database"])
def test_berths_own_outage_marks_no_host_down(site, monkeypatch, outage):
    site.beat("n0", "n1")
    site.wait(9)
    if outage == "database":

        def refuse():
            raise Unavailable("The database cannot be used.")

        with monkeypatch.context() as patch:
            patch.setattr(site.service.store.heartbeats, "check_writable", refuse)
            for _ in range(20):
                with pytest.raises(Unavailable):
                    site.wait(1)
    elif outage == "clock step":
        site.beat("n0", "n1")
        site.day_offset += 3600
    else:
        site.seconds += 3600
    if outage == "restart":
        site.restart()
    site.wait(4)
    assert site.down == []
    site.wait(8, beating=["n1"])
    assert site.down == ["n0"]


def test_when_every_agent_is_silent_berth_doubts_itself(site):
    site.beat(*(f"n{number}" for number in range(6)))
    site.wait(30)
    assert site.down == []
    site.wait(4, beating=["n0"])
    assert site.down == []
    site.wait(5, beating=["n0", "n1", "n2", "n3"])
    assert site.down == ["n4", "n5"]


def test_a_heartbeat_during_the_verdict_wins(site, monkeypatch):
    write = site.service.store.write

    def write_late(work):
        monkeypatch.setattr(site.service.store, "write", write)
        site.beat("n0")
        return write(work)

    site.beat("n0")
    site.wait(12)
    monkeypatch.setattr(site.service.store, "write", write_late)
    before = site.revision
    site.wait(1)
    assert (site.down, site.revision) == ([], before + 2)


def test_replicas_share_heartbeats_and_verdicts(tmp_path, database, monkeypatch):
    with InProcess(tmp_path, db=database) as one, InProcess(tmp_path, db=database) as other:
        site, elsewhere = Site(one, monkeypatch), other.http()
        site.beat("n0", "n1")
        for _ in range(13):
            elsewhere.put("/hosts/n1/heartbeat", json={"interval": 4})
            site.wait(1)
        assert site.down == ["n0"]
        assert elsewhere.get("/hosts/n0").json()["state"] == "down"
        elsewhere.delete("/hosts/n0/heartbeat").raise_for_status()
        assert site.down == []


def test_heartbeats_at_once_are_all_stored(site):
    heartbeats = site.service.store.heartbeats
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda number: heartbeats.record(f"h{number}", 0, 1), range(200)))
    assert len(heartbeats.overdue(2)) == 200


def test_a_retired_agents_host_is_up_for_good(site):
    site.beat("n0")
    site.wait(13)
    assert site.http.delete("/hosts/n0/heartbeat").status_code == 204
    site.wait(15)
    assert site.down == []


def test_a_host_that_nova_takes_over_is_no_longer_watched(site, tmp_path):
    settings = AgentSettings(name="n0", root=linux_root(tmp_path))
    api = Api("http://berth.test", Credentials("admin"), transport=site.transport)
    agent = Agent(api, settings, load_drivers(settings))
    agent.report(interval=4)
    assert site.service.store.heartbeats.count() == 1
    site.http.post("/fleet", json={"hosts": [{"name": "n0", "traits": ["COMPUTE_NODE"]}]})
    agent.report(interval=4)
    site.wait(13)
    assert site.down == []


def test_a_deleted_host_leaves_nothing_behind(site):
    site.http.put("/hosts/n5/facts", json={"hypervisor_type": "QEMU"}).raise_for_status()
    site.beat("n5")
    site.wait(13)
    site.http.delete("/hosts/n5").raise_for_status()
    site.http.post("/fleet", json={"hosts": [{"name": "new"}]}).raise_for_status()
    site.wait(1)
    with site.service.store.read() as fleet:
        assert (fleet.all(Outage), fleet.all(HostFacts), fleet.columns.down.any()) == ({}, {}, 0)
    assert site.service.store.heartbeats.count() == 0


@pytest.mark.parametrize(
    ("token", "path", "body", "status"),
    [
        ("alice:shop", "n0/heartbeat", {"interval": 4}, 403),
        ("alice:shop", "n0/facts", {}, 403),
        ("admin", "n9/heartbeat", {"interval": 4}, 404),
        ("admin", "n0/heartbeat", {"interval": 0}, 400),
        ("admin", "n0/heartbeat", {"interval": 1e30}, 400),
        ("admin", "n0/facts", {"cpu_info": {"arch": "x", "features": ["a"] * 2000}}, 400),
    ],
)
def test_refusals(site, token, path, body, status):
    reply = site.http.put(f"/hosts/{path}", json=body, headers={"X-Auth-Token": token})
    assert reply.status_code == status


def test_servers_that_required_a_lost_trait_are_flagged(site):
    def set_traits(*traits):
        fleet = {"hosts": [{"name": "n0", "traits": traits}]}
        site.http.post("/fleet", json=fleet).raise_for_status()

    def flagged():
        servers = site.http.get("/servers?flagged=true").json()["servers"]
        return {server["name"]: server["lost_traits"] for server in servers}

    set_traits("HW_CPU_X86_TSX", "HW_CPU_X86_AVX")
    wishes = {
        "tsx": {"traits": ["HW_CPU_X86_TSX", "HW_CPU_X86_AVX"]},
        "either": {"traits": ["in:HW_CPU_X86_TSX,HW_CPU_X86_AVX"]},
        "part": {"parts": [{"resources": {"VCPU": 1}, "traits": ["HW_CPU_X86_TSX"]}]},
    }
    for name, wish in wishes.items():
        site.http.post("/servers", json=REQUEST | wish | {"name": name}).raise_for_status()
    assert flagged() == {}
    set_traits("HW_CPU_X86_AVX")
    assert flagged() == {"tsx": ["HW_CPU_X86_TSX"], "part": ["HW_CPU_X86_TSX"]}
    set_traits("HW_CPU_X86_TSX", "HW_CPU_X86_AVX")
    assert flagged() == {}
