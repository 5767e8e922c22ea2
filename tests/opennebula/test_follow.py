"""`berth follow opennebula` and `berth report` for an OpenNebula."""

import json
import random

import pytest

from berth.cli.main import main
from berth.integrations.opennebula.source import read_fleet
from berth.integrations.opennebula.xml.rpc import Frontend
from tests.support.opennebula.world import GIB, Group, Host, Vm, World, in_group, racks
from tests.support.server import Server

CPU = "CUSTOM_CPU_HUNDREDTHS"


@pytest.fixture
def berth(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        printed, log = capsys.readouterr()
        assert not stopped.value.code, log
        return printed + log

    return run


@pytest.fixture
def fleet_of(rpc_flags):
    def read(world):
        _, url, _, auth_file = rpc_flags(world)
        return read_fleet(Frontend(url, auth_file))[0]

    return read


def small_cloud():
    """Group db is in one rack, though it should be in two."""
    hosts = racks(2, 2, cpu=800, memory=16 * GIB)
    hosts[0].monitoring = {"USED_CPU": 400, "USED_MEMORY": 2 * GIB}
    vms = [Vm(n, cpu=2, host=n, attributes=in_group("db")) for n in range(2)]
    vms += [
        Vm(2, cpu=0.5, host=0, template={"VCPU": 2}, monitoring={"CPU": 150, "MEMORY": GIB // 2}),
        Vm(3),
    ]
    return World(hosts, vms, [Group(0, {"a": {"VMS": [0, 3], "POLICY": "ANTI_AFFINED"}})])


def test_a_followed_cloud_shows_in_commands_and_metrics(tmp_path, berth, rpc_flags):
    world = small_cloud()
    with Server(tmp_path) as server, server.http(prefix="") as http:
        follow = ("follow", "opennebula", "--once", "--url", server.url, "--token", "admin")
        flags = rpc_flags(world)
        assert "Hosts: 4 created; servers: 3 created" in berth(*follow, *flags)
        assert "No change" in berth(*follow, *flags)
        assert "berth_groups_in_breach 1.0" in http.get("/metrics").text
        use = http.get("/berth/v1/servers/vm2/load").json()["use"]["VCPU"]
        assert use["latest"] == use["forecast"][0] == 1.5
        assert http.get("/berth/v1/hosts/node0/load").json()["use"]["VCPU"]["latest"] == 4

        world.vms[1].host, world.hosts[3].state = 2, 3
        del world.vms[2]
        blind = rpc_flags(world, forbidden=["one.vmpool.monitoring"])
        shown = berth(*follow, *blind)
        assert "1 updated, 1 removed" in shown
        assert "Measured load is left out" in shown
        metrics = http.get("/metrics").text
        assert "berth_groups_in_breach 0.0" in metrics
        assert 'berth_hosts{state="down"} 1.0' in metrics


def test_a_report_needs_no_server(berth, rpc_flags):
    world = small_cloud()
    world.vms[2].attributes = {"SCHED_REQUIREMENTS": "ID = 0", "BERTH_TRAITS": "avx2"}
    report = json.loads(berth("report", "--json", *rpc_flags(world)))
    findings = [(f["subject"], f["problem"]) for s in report["sections"] for f in s["findings"]]
    assert (report["hosts"], report["servers"]) == (4, 3)
    assert ("vm2", "Berth does not check its SCHED_REQUIREMENTS here.") in findings
    assert ("vm2", "Its host node0 does not meet HW_CPU_X86_AVX2.") in findings
    assert any("db" in subject for subject, _ in findings)


def test_free_room_is_what_opennebula_has(fleet_of):
    chance = random.Random(1)
    world = World(Host(n, cpu=chance.randint(0, 6400), hardware_cpu=2300) for n in range(200))
    world.add(*(Vm(n, chance.choice([0.1, 0.5, 1, 2.25]), host=n % 200) for n in range(600)))
    fleet, residents = fleet_of(world), world.residents()
    for host in world.hosts.values():
        free = host.cpu - sum(round(vm.cpu * 100) for vm in residents[host.id])
        [row] = [fleet.columns.rows[h.id] for h in fleet.hosts() if h.name == f"node{host.id}"]
        assert fleet.columns.free(row, CPU) == free
        assert fleet.columns.free(row, "VCPU") >= free // 10 or free < 0
        assert fleet.columns.provider(row).inventories["VCPU"].total == 23


def test_a_migration_a_blocked_vm_and_a_guests_cpu_are_carried_over(fleet_of):
    hosts = [Host(n, template={"KVM_CPU_FEATURES": "sse2,avx2"}) for n in range(2)]
    vms = [Vm(0, host=1, leaving=0), Vm(1, host=0, state=8, attributes={"ONEDRS_BLOCKED": "YES"})]
    for number, model in enumerate(["host-passthrough", "Nehalem"], 2):
        vms.append(Vm(number, host=0, template={"CPU_MODEL": {"MODEL": model}}))
    fleet = fleet_of(World(hosts, vms))
    servers = {server.name: server for server in fleet.servers.values()}
    assert [fleet.is_moving(servers[f"vm{n}"]) for n in range(2)] == [True, False]
    assert (servers["vm1"].power, servers["vm1"].pinned) == (
        "stopped",
        "It has ONEDRS_BLOCKED = YES.",
    )
    assert [len(servers[f"vm{n}"].cpu_traits) for n in (0, 2, 3)] == [0, 2, 1]


def test_no_tenants_text_keeps_the_cloud_out(fleet_of):
    odd = [in_group("a\tb" * 80), in_group("x" * 999), in_group("c", scope="HYPERVISOR")]
    odd += [in_group("d", BERTH_PARTITION="p" * 4000), {"BERTH_TRAITS": "CUSTOM_" + "A" * 900}]
    world = World(racks(1, 1), (Vm(n, host=0, attributes=said) for n, said in enumerate(odd)))
    world.add(Vm(9, host=0, template={"MEMORY": "lots", "CPU": "1e9"}))
    assert len(fleet_of(world).servers) == 6
