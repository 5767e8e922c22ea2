"""`berth opennebula optimize`."""

import copy
import random
from collections import Counter

import pytest

from tests.support.opennebula import pools, schemas
from tests.support.opennebula.world import GIB, Datastore, Group, Host, Vm, World, in_group, racks


@pytest.fixture
def optimize(drive):
    def run(world, **one_drs):
        world.clusters[0] = {"ONE_DRS": one_drs}
        return drive(world, "--time-limit", 200, cluster=0)

    return run


def counts(world):
    return sorted(Counter(vm.host for vm in world.vms.values()).values())


def apart(*vms):
    return Group(0, {"db": {"VMS": list(vms), "POLICY": "ANTI_AFFINED"}})


def test_a_cluster_is_balanced_by_the_fewest_moves(optimize):
    world = World(map(Host, range(3)), [Vm(n, host=0) for n in range(9)])
    run = optimize(world)
    schemas.validate(run.plan, "plan")
    assert run.plan.startswith("<PLAN><ID>0</ID>")
    assert (counts(world), list(run.field("OPERATION").values())) == ([3, 3, 3], ["migrate"] * 6)
    assert "6 migrations. Before: 1 host in use, highest load 28%. After: 3 hosts" in run.log
    assert optimize(world).hosts == {}


def test_the_clusters_policy_and_threshold_are_followed(optimize):
    world = World(map(Host, range(4)), [Vm(n, host=n) for n in range(4)])
    run = optimize(world, POLICY="PACK", MIGRATION_THRESHOLD=2, DISK_WEIGHT="0.5", NET_WEIGHT=0)
    assert (len(run.hosts), len(counts(world))) == (2, 2)
    assert ("DISK_WEIGHT is not used" in run.log, "NET_WEIGHT" in run.log) == (True, False)


@pytest.mark.parametrize(
    ("one_drs", "moves"),
    [
        ({"MIGRATION_THRESHOLD": "2.0"}, 2),
        ({"MIGRATION_THRESHOLD": "-1.0", "HOST_MIGRATION_THRESHOLD": 3}, 3),
        ({"MIGRATION_THRESHOLD": 1, "HOST_MIGRATION_THRESHOLD": 3}, 1),
        ({"HOST_MIGRATION_THRESHOLD": 0}, 0),
        ({"HOST_MIGRATION_THRESHOLD": -1, "DS_MIGRATION_THRESHOLD": 0}, 4),
    ],
    ids=str,
)
def test_the_lower_threshold_holds(optimize, one_drs, moves):
    run = optimize(World(map(Host, range(2)), [Vm(n, host=0) for n in range(8)]), **one_drs)
    assert (len(run.hosts), "WARN" in run.log) == (moves, False)


def test_room_for_datastore_migrations_is_not_ignored_in_silence(optimize):
    run = optimize(World([Host(0)], [Vm(1, host=0)]), DS_MIGRATION_THRESHOLD=5)
    assert "DS_MIGRATION_THRESHOLD is not used: every VM keeps its datastore." in run.log


@pytest.mark.parametrize(
    ("flags", "one_drs", "hosts_used"),
    [
        ((), {}, 6),
        ((), {"POLICY": "pack"}, 2),
        (("--strategy", "packing"), {}, 2),
        (("--strategy", "pack"), {}, 2),
    ],
    ids=str,
)
def test_optimize_does_not_undo_what_place_did(drive, flags, one_drs, hosts_used):
    world = World(racks(3, 2, cpu=800), map(Vm, range(14)), clusters={0: {"ONE_DRS": one_drs}})
    drive(world, *flags)
    assert len(counts(world)) == hosts_used
    assert drive(world, *flags, cluster=0).hosts == {}


@pytest.mark.parametrize("model", ["Nehalem", "", "host-passthrough"])
def test_only_a_guest_that_sees_its_hosts_cpu_is_tied_to_the_richest(optimize, model):
    features = ["avx2,avx512f", "avx2"]
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    vms = [Vm(n, host=0, template={"CPU_MODEL": {"MODEL": model}}) for n in range(2)]
    run = optimize(World(hosts, vms))
    if model == "host-passthrough":
        why = "It stays. The other hosts lack CPU features that the guest started with."
        assert (run.hosts, run.warnings) == ({}, {0: why, 1: why})
    else:
        assert (list(run.hosts.values()), run.warnings) == ([1], {})


def busy_and_idle(**more):
    """The bookings are even, but host 0 has both the busy VMs."""
    readings = [{"CPU": 400, **more}] * 2 + [{"CPU": 10}] * 2
    vms = [Vm(n, cpu=4, host=n // 2, monitoring=reading) for n, reading in enumerate(readings)]
    return World([Host(n, cpu=3200, hardware_cpu=1000) for n in range(2)], vms)


def test_by_default_measured_load_is_balanced(optimize):
    world = busy_and_idle()
    run = optimize(world)
    assert world.vms[0].host != world.vms[1].host
    assert "highest measured CPU 80%. After" in run.log
    assert "highest measured CPU 42%.\n" in run.log
    assert optimize(world).hosts == {}


@pytest.mark.parametrize(
    ("one_drs", "moves"),
    [
        ({"CPU_WEIGHT": 1}, False),
        ({"MEMORY_WEIGHT": "1.0", "CPU_USAGE_WEIGHT": 0}, False),
        ({"CPU_USAGE_WEIGHT": 0.9, "CPU_WEIGHT": 0.1}, True),
        ({"PREDICTIVE": 1}, False),
        ({"PREDICTIVE": 0.3}, True),
    ],
    ids=str,
)
def test_weights_and_forecasts_count(optimize, one_drs, moves):
    assert bool(optimize(busy_and_idle(CPU_FORECAST=12), **one_drs).hosts) == moves


def test_rules_hold_under_measured_load_and_a_lack_of_readings_is_named(optimize):
    world = busy_and_idle()
    world.groups = [apart(0, 2), Group(1, {"db": {"VMS": [1, 3], "POLICY": "ANTI_AFFINED"}})]
    world.vms[3].monitoring = {"CPU": "-1"}
    run = optimize(world)
    assert (run.hosts, world.breaches()) == ({}, [])
    assert "1 of 4 VMs have no reading, so their bookings count." in run.log


def test_separated_members_are_not_packed_together(optimize):
    world = World(map(Host, range(3)), [Vm(n, host=n) for n in range(3)], [apart(0, 1)])
    optimize(world, POLICY="pack")
    assert (counts(world), world.breaches()) == ([1, 2], [])


def test_broken_rules_are_mended(optimize):
    vms = [Vm(n, host=0, attributes=in_group("web")) for n in (0, 1)]
    vms += [Vm(2, host=1), Vm(3, host=1), Vm(4, host=1), Vm(5, host=2), Vm(6, host=3)]
    roles = {"a": {"VMS": [4], "HOST_ANTI_AFFINED": [1]}, "b": {"VMS": [5, 6], "POLICY": "AFFINED"}}
    world = World(
        racks(2, 2), vms, [apart(2, 3), Group(1, roles), Group(2, {"c": {"VMS": [0, 1]}})]
    )
    assert len(world.breaches()) == 4
    assert len(optimize(world, MIGRATION_THRESHOLD=4).hosts) == 4
    assert world.breaches() == []


def test_a_breach_that_cannot_be_mended_is_reported(optimize):
    run = optimize(World([Host(0)], [Vm(1, host=0), Vm(2, host=0)], [apart(1, 2)]))
    assert "WARN: Berth: Group group0 (role db) stays in breach." in run.log


@pytest.mark.parametrize(
    "reason",
    [
        {"attributes": {"ONEDRS_BLOCKED": "yes"}},
        {"attributes": {"BERTH_POLICY": "affinity"}},
        {"template": {"PCI": {"VENDOR": "10de"}}},
        {"template": {"TOPOLOGY": {"PIN_POLICY": "CORE"}}},
        {"state": 8},
        {"hosts": [0]},
        {"datastore": 7},
    ],
    ids=str,
)
def test_some_vms_stay(optimize, reason):
    hosts = [Host(0), Host(1, pci=[("10de", "1", "1", -1)], free_threads=8, free_disk=0)]
    vms = [Vm(1, cpu=8, host=0, **reason), Vm(2, host=0)]
    world = World(hosts, vms, datastores=[Datastore(0), Datastore(7, shared=False)])
    assert optimize(world).hosts == {2: 1}


@pytest.mark.parametrize("one_drs", [{"POLICY": "fast"}, {"MIGRATION_THRESHOLD": "many"}], ids=str)
def test_a_bad_cluster_setting_is_refused(command, one_drs):
    stdin = pools.driver_input(World(clusters={0: {"ONE_DRS": one_drs}}), 0)
    status, plan, log = command("optimize", 0, stdin=stdin)
    assert (status, plan) == (1, "")
    assert log.startswith("ERROR: Berth: ONE_DRS/")


@pytest.mark.parametrize("seed", range(6))
def test_moves_are_safe_in_any_order_and_if_any_fail(drive, seed):
    chance = random.Random(seed)
    world = World(racks(3, 3, cpu=1000))
    for start in range(0, 24, 4):
        vms = [Vm(start + n, cpu=chance.choice([1, 2, 3])) for n in range(4)]
        for vm in chance.sample(vms, 2):
            vm.attributes = in_group(f"g{start}", "affinity" if start % 8 else "anti-affinity")
        roles = {"a": {"VMS": [start, start + 1]}, "b": {"VMS": [start + 2, start + 3]}}
        roles["a"]["POLICY"] = "ANTI_AFFINED"
        world.add(*vms)
        world.groups.append(Group(start, roles, anti_affined=["a,b"]))
    policy, start_from = [("balance", "pack"), ("pack", "spread")][seed % 2]
    drive(world, "--strategy", start_from)
    world.clusters[0] = {"ONE_DRS": {"POLICY": policy}}
    moves = drive(copy.deepcopy(world), "--time-limit", 200, cluster=0).hosts
    assert moves
    for _ in range(50):
        partly = copy.deepcopy(world)
        for vm in chance.sample(sorted(moves), chance.randint(0, len(moves))):
            partly.vms[vm].host = moves[vm]
        assert partly.breaches() == []


@pytest.mark.parametrize("scarce", ["cpu", "memory"])
def test_measured_load_may_fill_a_host_but_never_overbooks_it(optimize, scarce):
    """Host 1 is idle, with room for one more. Even load would take three."""
    size = {"cpu": 1, "memory": 1024}
    vms = [Vm(n, host=0, monitoring={"CPU": 100}, **size) for n in range(7)]
    vms += [Vm(n, host=1, monitoring={"CPU": 1}, **size) for n in range(7, 14)]
    limit = {"cpu": 800} if scarce == "cpu" else {"memory": 8 * GIB}
    world = World([Host(n, hardware_cpu=800, **limit) for n in range(2)], vms)
    run = optimize(world)
    assert counts(world) == [6, 8]
    assert "After: 2 hosts in use, highest load 100%" in run.log
