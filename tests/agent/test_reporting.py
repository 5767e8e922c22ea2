"""The agent against the real OpenStack Placement, and against Berth's Placement API."""

import uuid
from contextlib import closing

import httpx
import os_traits
import pytest

from berth.agent.api import Api
from berth.agent.drivers import load_drivers
from berth.agent.running import Agent
from berth.agent.settings import AgentSettings
from berth.integrations.openstack.credentials import Credentials
from berth.model.errors import Conflict, Forbidden, Invalid, NotFound, StaleGeneration
from tests.agent.machines import NEHALEM, linux_root
from tests.placement import upstream
from tests.support.server import Server

HEADERS = {"x-auth-token": "admin", "openstack-api-version": "placement 1.39"}
NEHALEM_TRAITS = {"HW_ARCH_X86_64", "HW_CPU_HYPERTHREADING"} | {
    f"HW_CPU_X86_{name}" for name in ("MMX", "SSE", "SSE2", "SSE3", "SSSE3", "SSE41", "SSE42")
}


@pytest.fixture(scope="module", params=["placement", "berth"])
def url(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "placement":
        with upstream.placement(folder) as address:
            yield address
    else:
        with Server(folder) as server:
            yield f"{server.url}/placement"


class Wire(httpx.HTTPTransport):
    """Records the agent's writes, and lets a test act just before one."""

    def __init__(self):
        super().__init__()
        self.writes = []
        self.before_write = lambda request: None

    def handle_request(self, request):
        if request.method != "GET":
            self.writes.append(request)
            self.before_write(request)
        return super().handle_request(request)


class Host:
    """A machine with an agent, and an operator who works on its provider by hand."""

    def __init__(self, url, root):
        self.url, self.root, self.name = url, linux_root(root), f"n {uuid.uuid4()}&x"
        self.http = httpx.Client(base_url=url, headers=HEADERS, timeout=60)

    def report(self, *, dry_run=False, before_write=None, token="admin", **settings):
        self.wire = Wire()
        self.wire.before_write = before_write or self.wire.before_write
        settings = AgentSettings(name=self.name, root=self.root, **settings)
        with closing(Api(self.url, Credentials(token), transport=self.wire)) as api:
            return Agent(api, settings, load_drivers(settings)).report(dry_run=dry_run)

    def call(self, method, path, body=None, **query):
        reply = self.http.request(method, path, json=body, params=query).raise_for_status()
        return reply.json() if reply.content else None

    def find(self, suffix=""):
        found = self.call("GET", "/resource_providers", name=self.name + suffix)
        return next((each["uuid"] for each in found["resource_providers"]), None)

    def read(self, what, suffix=""):
        return self.call("GET", f"/resource_providers/{self.find(suffix)}/{what}")

    @property
    def traits(self):
        return set(self.read("traits")["traits"])

    def inventories(self, suffix=""):
        return self.read("inventories", suffix)["inventories"]

    def edit(self, what, change):
        current = self.read(what)
        body = current | {what: change(current[what])}
        self.call("PUT", f"/resource_providers/{self.find()}/{what}", body)

    def add_traits(self, *names):
        for name in filter(os_traits.is_custom, names):
            self.call("PUT", f"/traits/{name}")
        self.edit("traits", lambda held: sorted({*held, *names}))

    def book(self, suffix=""):
        body = {
            "allocations": {self.find(suffix): {"resources": {"VCPU": 1}}},
            "consumer_generation": None,
            "consumer_type": "INSTANCE",
            "project_id": "p",
            "user_id": "u",
        }
        self.call("PUT", f"/allocations/{uuid.uuid4()}", body)


@pytest.fixture
def host(url, tmp_path):
    host = Host(url, tmp_path)
    with host.http:
        yield host


def changes(report):
    only_in_berth = "~ cpu_info", "~ NUMA layout"
    return [each.change for each in report.changes if each.change not in only_in_berth]


def test_registers_a_host_and_then_writes_nothing(host):
    host.report(reserved={"MEMORY_MB": 512}, ratios={"VCPU": 4.0})
    assert host.traits == NEHALEM_TRAITS
    cpus, memory = host.inventories()["VCPU"], host.inventories()["MEMORY_MB"]
    assert (cpus["total"], cpus["max_unit"], cpus["allocation_ratio"]) == (8, 8, 4.0)
    assert (memory["total"], memory["reserved"]) == (8192, 512)
    assert host.report(reserved={"MEMORY_MB": 512}, ratios={"VCPU": 4.0}).changes == []
    assert host.wire.writes == []


def test_a_trait_that_goes_away_is_removed_and_others_are_left_alone(host):
    linux_root(host.root, f"{NEHALEM} rtm")
    host.report()
    theirs = {"CUSTOM_GOLD", "STORAGE_DISK_SSD", "CUSTOM_HW_CPU_X86_FAST", "HW_CPU_X86_ASF"}
    host.add_traits(*theirs)
    linux_root(host.root, f"{NEHALEM} aes")
    assert changes(host.report()) == ["+ HW_CPU_X86_AESNI", "- HW_CPU_X86_TSX"]
    assert host.traits == NEHALEM_TRAITS | theirs | {"HW_CPU_X86_AESNI"}


def test_custom_traits_go_when_they_are_no_longer_asked_for(host):
    host.report(custom_traits=True)
    assert "CUSTOM_HW_CPU_X86_64_V2" in host.traits
    host.report()
    assert host.traits == NEHALEM_TRAITS


def test_an_operators_trait_added_between_read_and_write_survives(host):
    host.report()
    linux_root(host.root, f"{NEHALEM} avx")

    def interfere(request):
        if len(host.wire.writes) == 1:
            host.add_traits("CUSTOM_RACED")

    assert changes(host.report(before_write=interfere)) == ["+ HW_CPU_X86_AVX"]
    assert [write.url.path.endswith("/traits") for write in host.wire.writes].count(True) == 2
    assert host.traits == NEHALEM_TRAITS | {"CUSTOM_RACED", "HW_CPU_X86_AVX"}


def test_endless_conflicts_end_in_a_message(host):
    host.report()
    linux_root(host.root, f"{NEHALEM} avx")
    with pytest.raises(StaleGeneration, match="others keep changing"):
        host.report(before_write=lambda request: host.add_traits(f"CUSTOM_{len(host.wire.writes)}"))


def test_inventory_follows_the_hardware_and_keeps_an_operators_settings(host):
    host.report()
    extra = {"PGPU": {"total": 2}}
    host.edit("inventories", lambda old: old | extra | {"VCPU": old["VCPU"] | {"reserved": 1}})
    linux_root(host.root, cores=4)

    def interfere(request):
        if len(host.wire.writes) == 1:
            host.edit("inventories", lambda old: old | {"PGPU": {"total": 3}})

    report = host.report(before_write=interfere)
    assert changes(report) == ["~ VCPU max_unit 8 -> 16, total 8 -> 16"]
    found = host.inventories()
    assert (found["VCPU"]["total"], found["VCPU"]["reserved"], found["PGPU"]["total"]) == (16, 1, 3)


def test_a_dry_run_shows_what_a_run_then_does(host):
    options = {"numa": True, "custom_traits": True}
    preview = changes(host.report(dry_run=True, **options))
    assert (host.wire.writes, host.find()) == ([], None)
    assert preview == changes(host.report(**options))
    assert "CUSTOM_HW_CPU_X86_64_V2" in host.traits


def test_a_failed_probe_changes_nothing(host):
    host.report()
    (host.root / "proc/cpuinfo").write_text("")
    with pytest.raises(Invalid, match="cpuinfo"):
        host.report()
    assert (host.wire.writes, host.traits) == ([], NEHALEM_TRAITS)


def test_a_trait_that_the_server_does_not_know_is_left_out(host, monkeypatch):
    def from_the_future(self, tree):
        tree.host.traits |= {"HW_CPU_X86_AVX": True, "HW_CPU_X86_AVX1024": True}

    monkeypatch.setattr(
        "berth.agent.drivers.linux.LinuxDriver.update_provider_tree", from_the_future
    )
    assert "HW_CPU_X86_AVX1024" in host.report().warnings[0]
    assert host.traits == {"HW_CPU_X86_AVX"}
    host.report()
    assert host.wire.writes == []


def test_numa_nodes_come_and_go_without_counting_capacity_twice(host):
    host.report()
    theirs = {"name": f"{host.name}_NUMA9", "parent_provider_uuid": host.find()}
    host.call("POST", "/resource_providers", theirs)
    host.report(numa=True)
    assert list(host.inventories()) == ["DISK_GB"]
    assert host.inventories("_NUMA1")["VCPU"]["total"] == 4
    query = {"resources": "VCPU:4", "required": "HW_CPU_X86_SSE42", "in_tree": host.find()}
    assert len(host.call("GET", "/allocation_candidates", **query)["allocation_requests"]) == 2
    host.report()
    assert (host.find("_NUMA1"), host.inventories()["VCPU"]["total"]) == (None, 8)
    assert host.find("_NUMA9")


@pytest.mark.parametrize("numa", [False, True])
def test_a_host_in_use_keeps_its_shape(host, numa):
    host.report(numa=numa)
    host.book("_NUMA1" if numa else "")
    with pytest.raises(Conflict, match="Drain"):
        host.report(numa=not numa)
    assert ("VCPU" in host.inventories(), bool(host.find("_NUMA0"))) == (not numa, numa)


def test_bare_metal_is_one_unit_of_a_class(host):
    host.report(resource_class="CUSTOM_METAL")
    assert {name: i["total"] for name, i in host.inventories().items()} == {"CUSTOM_METAL": 1}


def test_beside_nova_only_traits_that_nova_leaves_alone_are_written(host):
    host.call("POST", "/resource_providers", {"name": host.name})
    novas = NEHALEM_TRAITS - {"HW_CPU_X86_SSE3"} | {"COMPUTE_NODE", "HW_CPU_X86_AVX2"}
    host.add_traits(*novas)
    linux_root(host.root, f"{NEHALEM} pcid")
    report = host.report()
    assert (host.traits, host.inventories()) == (novas | {"HW_CPU_X86_INTEL_PCID"}, {})
    assert report.warnings == [
        "Nova reports HW_CPU_X86_AVX2, which guests of this host do not get.",
        "Nova does not report HW_CPU_X86_SSE3, which guests of this host get.",
    ]


def test_beside_nova_the_provider_is_novas_to_create(host):
    with pytest.raises(NotFound, match="--standalone"):
        host.report(beside_nova=True)
    assert host.find() is None


def test_wrong_settings_are_refused_before_any_write(host):
    with pytest.raises(Invalid, match="no VCPUS to reserve"):
        host.report(reserved={"VCPUS": 1})
    with pytest.raises(Invalid, match="than the 8 that there is"):
        host.report(reserved={"VCPU": 9})
    with pytest.raises(Forbidden, match="admin or service role"):
        host.report(token="alice:shop")
    assert host.find() is None
