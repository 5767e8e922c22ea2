"""`berth agent` and the CPU commands, against `berth serve`."""

import json
import os
import shlex
import subprocess
import time

import pytest

from tests.agent.machines import NEHALEM, huge_pages, linux_root, write
from tests.cpu.samples import expected_sample, sample
from tests.numa.layouts import guest
from tests.support.commands import Commands, use_environment
from tests.support.outside import BIN, ROOT
from tests.support.server import Server
from tests.support.stub_service import stub_service

LIBVIRT = ("--connect", "test:///default")
AVX = ["HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("berth"), "--workers", 2) as server:
        yield server


@pytest.fixture
def http(server):
    with server.http() as http:
        yield http
        for kind in "servers", "hosts":
            for each in http.get(f"/{kind}").json()[kind]:
                http.delete(f"/{kind}/{each['id']}").raise_for_status()


@pytest.fixture
def berth(server, http, monkeypatch, capsys):
    """Run a command, and return all that it printed."""
    use_environment(monkeypatch, server.env)
    commands = Commands(capsys)

    def run(*arguments, status=0):
        return commands("", *arguments, status=status) + commands.errors

    return run


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_avx2_lands_only_where_guests_get_it(berth, http):
    pytest.importorskip("libvirt")
    berth("agent", "--once", *LIBVIRT, "--name", "old", "--cpu-model", "Nehalem")
    haswell = ("agent", "--once", *LIBVIRT, "--cpu-model", "Haswell-noTSX")
    berth(*haswell, "--name", "new")
    berth(*haswell, "--name", "masked", "--extra-flags", "-avx2")
    flavor = {"name": "simd", "resources": {"VCPU": 4}, "traits": AVX}
    http.post("/fleet", json={"flavors": [flavor]}).raise_for_status()

    request = {"name": "vm", "flavor": "simd"}
    hosts = [http.post("/servers", json=request).json()["servers"][0]["host"] for _ in range(4)]
    assert hosts == ["new"] * 4
    refusal = http.post("/servers", json=request)
    assert refusal.status_code == 409
    counts = "3 hosts: 1 lacks HW_CPU_X86_AVX, 1 lacks HW_CPU_X86_AVX2, 1 lacks VCPU."
    assert refusal.json()["error"]["message"].startswith(counts)

    facts = http.get("/hosts/new/facts").json()
    assert (facts["cpu_info"]["model"], facts["hypervisor_type"]) == ("Haswell-noTSX", "TEST")
    found = json.loads(berth("cpu-baseline", "--json"))
    assert (found["model"], found["holdbacks"][0]["hosts"]) == ("Nehalem", ["old"])
    shown = berth("cpu-baseline", "--host", "new", "--host", "masked")
    assert "masked   HW_CPU_X86_AVX2" in shown


def test_a_lost_trait_flags_the_servers_that_required_it(berth, tmp_path):
    agent = ("agent", "--once", "--name", "n1", "--root", linux_root(tmp_path, f"{NEHALEM} rtm"))
    berth(*agent)
    berth("server", "place", "db", "--resource", "VCPU=1", "--trait", "HW_CPU_X86_TSX")
    berth("server", "place", "web", "--resource", "VCPU=1")
    assert berth(*agent) == "n1 is up to date.\n"
    linux_root(tmp_path)
    assert berth(*agent, "--dry-run").startswith("n1: - HW_CPU_X86_TSX\nn1: ~ cpu_info\n")
    assert "db" not in berth("server", "list", "--flagged")
    berth(*agent)
    _, row = berth("server", "list", "--flagged").splitlines()
    assert row.split()[:3] == ["db", "n1", "HW_CPU_X86_TSX"]
    berth("agent", "--once", "--name", "n2", "--root", linux_root(tmp_path, f"{NEHALEM} rtm"))
    assert "to n2" in berth("server", "move", "db")
    assert "db" not in berth("server", "list", "--flagged")


def test_a_running_agent_keeps_its_host_up_only_while_it_can_probe(berth, server, http, tmp_path):
    def state():
        return http.get("/hosts/rack%2Fn1").json().get("state")

    options = ["--name", "rack/n1", "--root", linux_root(tmp_path)]
    command = [BIN / "berth", "agent", "--interval", "1", *options]
    with subprocess.Popen(command, env=server.env, stderr=subprocess.PIPE, text=True) as agent:
        try:
            assert any("is up to date" in line for line in agent.stderr)
            (tmp_path / "proc/meminfo").rename(tmp_path / "aside")
            eventually(lambda: state() == "down")
            assert "down" in berth("host", "list")
            (tmp_path / "aside").rename(tmp_path / "proc/meminfo")
            eventually(lambda: state() == "up")
        finally:
            agent.terminate()
        assert agent.stderr.read().count("meminfo") == 1
    assert agent.returncode == 0
    eventually(lambda: state() == "down")
    berth("agent", "--retire", "--name", "rack/n1")
    assert state() == "up"


def test_nova_conf_gives_the_settings_and_leaves_the_provider_to_nova(berth, http, tmp_path):
    pytest.importorskip("libvirt")
    conf = tmp_path / "nova.conf"
    conf.write_text(
        "[libvirt]\nconnection_uri = test:///default\ncpu_mode = custom\n"
        "cpu_models = Haswell\ncpu_model_extra_flags = -avx2\n"
    )
    agent = ("agent", "--once", "--name", "n1", "--nova-conf", conf)
    assert "nova-compute has registered no provider" in berth(*agent, status=1)
    http.post("/fleet", json={"hosts": [{"name": "n1", "traits": AVX}]}).raise_for_status()
    assert "Nova reports HW_CPU_X86_AVX2, which guests" in berth(*agent)
    host = http.get("/hosts/n1").json()
    assert (host["traits"], host["resources"]) == (
        [*AVX, "HW_CPU_X86_INTEL_PCID", "HW_CPU_X86_TSX"],
        {},
    )


def test_keystone_gives_the_address_and_the_token(berth, server, http, tmp_path, monkeypatch):
    pytest.importorskip("keystoneauth1")
    for name in "BERTH_URL", "BERTH_TOKEN", *(n for n in os.environ if n.startswith("OS_")):
        monkeypatch.delenv(name)
    agent = ("agent", "--once", "--keystone", "--name", "n1", "--root", linux_root(tmp_path))
    assert "needs OS_AUTH_URL" in berth(*agent, status=1)
    monkeypatch.setenv("OS_AUTH_URL", f"{server.url}/identity/v3")
    monkeypatch.setenv("OS_AUTH_TYPE", "v3token")
    assert "cannot be used" in berth(*agent, status=1)
    monkeypatch.setenv("OS_TOKEN", "admin")
    berth(*agent)
    assert http.get("/hosts/n1/facts").json()["hypervisor_type"] == "linux"


def test_a_wrong_password_is_sent_once_and_stops_the_agent_for_good(berth, tmp_path):
    pytest.importorskip("libvirt")
    passwords = []

    def keystone(exchange, body):
        passwords.append(json.loads(body)["auth"]["identity"]["password"]["user"]["password"])
        exchange.send_error(401)

    with stub_service(keystone) as url:
        (tmp_path / "nova.conf").write_text(
            f"[DEFAULT]\nmy_ip = 127.0.0.1\n[placement]\nauth_section = shared\npassword = no\n"
            f"[shared]\nauth_type = v3password\nauth_url = {url.replace('127.0.0.1', '$my_ip')}v3\n"
            "user_id = nova\npassword = pa$$word\n"
        )
        more = (*LIBVIRT, "--cpu-mode", "none", "--interval", 1)
        said = berth("agent", "--keystone", "--nova-conf", tmp_path / "nova.conf", *more, status=2)
    assert "Keystone refused" in said
    assert passwords == ["pa$word"]
    assert "RestartPreventExitStatus=2" in (ROOT / "deploy/berth-agent.service").read_text()


def test_beside_nova_the_host_is_named_by_libvirt(berth, monkeypatch):
    libvirt = pytest.importorskip("libvirt")
    monkeypatch.setattr(libvirt.virConnect, "getHostname", lambda _: "as-libvirt.says")
    agent = ("agent", "--once", "--beside-nova", *LIBVIRT, "--cpu-mode", "none")
    assert "no provider named as-libvirt.says" in berth(*agent, status=1)


def layout_of(http):
    return [node["layout"] for node in http.get("/hosts/n1").json()["numa"]]


def test_the_layout_comes_from_sys_and_is_booked_on(berth, http, tmp_path):
    root = linux_root(tmp_path, cores=3, siblings_apart=True)
    huge_pages(root, 0, {2048: 512, 1 << 20: 0})
    huge_pages(root, 1, {1 << 20: 2})
    write(root / "sys/bus/pci/devices/0000:af:00.0/numa_node", 1)
    write(root / "sys/bus/pci/devices/0000:00:1f.0/numa_node", -1)
    cards = [{"name": f"n1_0000:{address}"} for address in ("AF:00.0", "00:1F.0")]
    http.post("/fleet", json={"hosts": [{"name": "n1", "children": cards}]}).raise_for_status()
    agent = ("agent", "--once", "--name", "n1", "--root", root)
    sets = ("--dedicated-cpus", "1-5,7-11,^10", "--shared-cpus", "0,6")

    assert "~ NUMA layout" in berth(*agent, *sets)
    first = {"dedicated": [[1, 7], [2, 8]], "shared": [0, 6], "huge_pages": {"2MB": 512}}
    second = {"dedicated": [[3, 9], [4], [5, 11]], "huge_pages": {"1GB": 2}}
    second["devices"] = ["n1_0000:AF:00.0"]
    layout = [
        {"node": n, "memory_mb": 4096, "socket": n} | own for n, own in enumerate((first, second))
    ]
    assert layout_of(http) == layout
    resources = http.get("/hosts/n1").json()["resources"]
    assert (resources["PCPU"]["capacity"], resources["VCPU"]["capacity"]) == (9, 2)
    assert "is up to date" in berth(*agent, *sets)

    request = {"name": "db", **guest(4, 2048, mem_page_size="1GB")}
    (server,) = http.post("/servers", json=request).json()["servers"]
    cell = {"node": 1, "cpus": [3, 5, 9, 11], "memory_mb": 2048, "page_size_kb": 1 << 20}
    assert server["numa"] == [cell]
    assert '<vcpupin vcpu="1" cpuset="9" />' in berth("server", "show", "db", "--libvirt")

    assert "not online" in berth(*agent, "--dedicated-cpus", "1-12")
    berth(*agent)  # An agent that is not told the sets must not wipe them.
    assert layout_of(http) == layout


def test_the_layout_comes_from_libvirt_and_nova_conf(berth, http, tmp_path):
    pytest.importorskip("libvirt")
    (tmp_path / "nova.conf").write_text(
        "[libvirt]\nconnection_uri = test:///default\ncpu_mode = none\n"
        "[compute]\ncpu_dedicated_set = 6-9\ncpu_shared_set = 0-1,15\n"
    )
    http.post("/fleet", json={"hosts": [{"name": "n1", "resources": {"PCPU": 4}}]})
    agent = ("agent", "--once", "--name", "n1")
    assert "not told which" in berth(*agent, *LIBVIRT, "--cpu-mode", "none", "--beside-nova")
    berth(*agent, "--nova-conf", tmp_path / "nova.conf")
    assert layout_of(http) == [
        {"node": 0, "memory_mb": 2048, "dedicated": [[6], [7]], "shared": [0, 1], "socket": 0},
        {"node": 1, "memory_mb": 4096, "dedicated": [[8], [9]], "shared": [15], "socket": 1},
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--driver linux --cpu-mode none", 2, "libvirt's options need --driver libvirt"),
        ("--file x", 2, "Give the --name"),
        ("--driver vmware", 1, "either a --file or"),
        ("--driver libvert", 1, "Did you mean libvirt?"),
        ("--ratio VCPU", 2, "Write KEY=VALUE"),
        ("--ratio VCPU=nan", 2, "--ratio"),
        ("--reserve VCPU=-1", 2, "--reserve"),
        ("--reserve MEMORY=1", 2, "Did you mean MEMORY_MB?"),
        ("--cpu-mode host_model", 2, "Did you mean host-model?"),
        ("--option a=b", 2, "another package's --driver"),
        ("--resource-class gold", 2, "start with CUSTOM_"),
        ("--dedicated-cpus 3-1", 2, "not a set of CPUs"),
        ("--dedicated-cpus 0-1 --shared-cpus 1", 2, "both dedicated and shared"),
        ("--name ''", 2, "name"),
        ("--disk-path /no/such/folder", 2, "/no/such/folder"),
        ("--ca-file /no/such/file", 1, "Cannot read certificates"),
        ("--token nobody:nothing", 1, "admin or service role"),
        ("--url {url}/nowhere", 1, "is not the address of Berth or of Placement"),
    ],
)
def test_wrong_options_name_the_fix(berth, server, http, arguments, status, message):
    arguments = shlex.split(arguments.format(url=server.url))
    assert message in berth("agent", "--once", *arguments, status=status)
    assert http.get("/hosts").json()["hosts"] == []


def test_the_service_units_options_are_the_agents(berth):
    pytest.importorskip("libvirt")
    lines = (ROOT / "deploy/berth-agent.env").read_text().splitlines()
    [options] = [line.partition("=")[2] for line in lines if line.startswith("AGENT_OPTIONS")]
    more = (*LIBVIRT, "--cpu-mode", "none", "--dry-run")
    assert "reserved=4096" in berth("agent", *options.split(), *more)


def test_cpu_traits_shows_each_traits_flag(berth):
    name = "intel-skylake.capabilities.xml"
    found = json.loads(berth("cpu-traits", sample(name), "--json"))
    assert found["traits"] == expected_sample(name)["traits"]
    rows = [line.split() for line in berth("cpu-traits", sample(name)).splitlines()]
    assert ["HW_CPU_X86_SSE3", "pni"] in rows
    assert "No CPU feature traits" in berth("cpu-traits", sample("ibm-s390x.cpuinfo"))


def test_cpu_baseline_of_files(berth):
    files = sample("intel-ivybridge.cpuinfo"), sample("intel-skylake.capabilities.xml")
    assert "IvyBridge-IBRS" in berth("cpu-baseline", *files)
    assert "not both" in berth("cpu-baseline", *files, "--host", "n1", status=2)
    assert "for files" in berth("cpu-baseline", "--custom-traits", status=2)
    assert "no hosts to compare" in berth("cpu-baseline", status=1)
