"""Hard rules hold while plans are under way, and when an input is stale."""

import json
import random
import time
from types import SimpleNamespace

import pytest

from berth.integrations.opennebula.driver import run as driver_run
from tests.support.opennebula import pools, schemas
from tests.support.opennebula.plans import PlanManager
from tests.support.opennebula.world import (
    APPLYING,
    DONE,
    READY,
    Action,
    Group,
    Host,
    Plan,
    Vm,
    World,
    in_group,
    racks,
)

FULL = {0: {"ONE_DRS": {"AUTOMATION": "full"}}}


@pytest.fixture
def log_flags(tmp_path):
    return "--plan-log", tmp_path / "plans.json"


def apart(*vms):
    return Group(vms[0], {"db": {"VMS": list(vms), "POLICY": "ANTI_AFFINED"}})


def moving_member(state=APPLYING, action_state=READY):
    """VM 1 is queued to move to host 1, the emptiest, and its fellow VM 2 waits."""
    vms = [Vm(1, host=0), Vm(2), Vm(3, host=2)]
    world = World(map(Host, range(3)), vms, [apart(1, 2)], clusters=FULL)
    world.plans[0] = Plan([Action(1, "migrate", 1, action_state)], state)
    return world


@pytest.mark.parametrize(
    ("state", "action_state", "host"),
    [(APPLYING, READY, 2), (READY, READY, 2), (APPLYING, 3, 1), (DONE, DONE, 1)],
)
def test_a_queued_move_counts_on_its_target(drive, rpc_flags, state, action_state, host):
    world = moving_member(state, action_state)
    schemas.validate(pools.cluster_info(world, 0), "cluster")
    assert drive(world, *rpc_flags(world)).hosts == {2: host}


def test_a_queued_move_keeps_its_room(drive, rpc_flags):
    world = World([Host(0, cpu=100), Host(1, cpu=100)], [Vm(1, host=0), Vm(2)], clusters=FULL)
    world.plans[0] = Plan([Action(1, "migrate", 1)])
    assert "2 lack CPU" in drive(world, *rpc_flags(world)).errors[2]


def test_plans_that_cannot_be_seen_are_named(drive, rpc_flags):
    assert "queued in cluster 0 were not counted" in drive(moving_member()).log
    world = moving_member()
    log = drive(world, *rpc_flags(world, forbidden=["one.cluster.info"])).log
    assert "The plan of cluster 0 is not known" in log


def test_a_migrating_member_counts_on_both_hosts(drive):
    vms = [Vm(1, host=1, leaving=0), Vm(2), Vm(3, host=2), Vm(4, host=2)]
    assert drive(World(map(Host, range(3)), vms, [apart(1, 2)])).hosts == {2: 2}


def test_a_later_read_beats_a_stale_input(decide, rpc_flags):
    world = World(racks(2, 2), [Vm(n, attributes=in_group("db")) for n in (1, 2)])
    world.vms[2].hosts = [1, 3]
    stale = pools.driver_input(world)
    world.vms[1].host = 0
    assert decide(stale, *rpc_flags(world)).hosts == {2: 3}


def test_a_vm_that_was_put_on_hold_since_is_not_deployed(decide, rpc_flags):
    stale = pools.driver_input(world := World([Host(0)], [Vm(1), Vm(2)]))
    world.vms[1].state = 2
    assert decide(stale, *rpc_flags(world)).hosts == {2: 0}


def test_a_vm_is_sent_where_the_last_plan_sent_it(decide, log_flags):
    world = World(map(Host, range(3)), [Vm(5)], [apart(4, 5)])
    first = decide(pools.driver_input(world), *log_flags).hosts
    world.add(Vm(4))
    assert decide(pools.driver_input(world)).hosts[5] != first[5]
    assert decide(pools.driver_input(world), *log_flags).hosts[5] == first[5]


def test_a_vm_that_oned_rejects_tries_another_host(decide, log_flags):
    oned = PlanManager(world := World(map(Host, range(3)), [Vm(1)]))
    oned.broken_hosts, tried = {0, 1, 2}, []
    for _ in range(4):
        run = decide(pools.driver_input(world), *log_flags)
        tried.append(run.hosts[1])
        oned.add(run.plan)
        oned.finish()
    assert tried == [0, 1, 2, 0]


def test_optimize_leaves_room_for_queued_deploys(decide, log_flags):
    world = World([Host(0, cpu=400), Host(1, cpu=400)], [Vm(n, host=0) for n in range(4)])
    world.add(Vm(9, cpu=4))
    assert decide(pools.driver_input(world), *log_flags).hosts == {9: 1}
    assert decide(pools.driver_input(world, 0), cluster=0).hosts
    assert decide(pools.driver_input(world, 0), *log_flags, cluster=0).hosts == {}


def test_without_a_log_optimize_leaves_a_group_that_is_being_placed(drive):
    world = World(map(Host, range(2)), [Vm(1, cpu=8, host=0), Vm(2), Vm(3, host=0)], [apart(1, 2)])
    run = drive(world, cluster=0)
    assert run.hosts == {3: 1}
    assert run.warnings[1] == "It stays. VM 2 of group 'group1 (role db)' is being placed."


def test_a_move_that_never_happens_is_forgotten(decide, log_flags, monkeypatch):
    hosts = [Host(0, cpu=200), Host(1, cpu=200)]
    world = World(hosts, [Vm(1, host=0), Vm(2, host=0)], clusters=FULL)
    assert len(decide(pools.driver_input(world, 0), *log_flags, cluster=0).hosts) == 1
    world.add(Vm(3, cpu=2))
    assert decide(pools.driver_input(world), *log_flags).hosts == {}
    monkeypatch.setattr(driver_run, "time", SimpleNamespace(time=lambda: time.time() + 3_601))
    assert decide(pools.driver_input(world), *log_flags).hosts == {3: 1}
    assert [entry["vm"] for entry in json.loads(log_flags[1].read_text())] == [3]


def test_a_log_that_cannot_be_used_stops_nobody(drive, log_flags, tmp_path):
    log_flags[1].write_text("[{")
    run = drive(World([Host(0)], [Vm(1)]), *log_flags)
    assert (run.hosts, "Cannot read the log of plans" in run.log) == ({1: 0}, True)
    assert drive(World([Host(0)], [Vm(1)]), *log_flags).log == ""
    run = drive(World([Host(0)], [Vm(1)]), "--plan-log", tmp_path / "absent" / "plans.json")
    assert (run.hosts, "Cannot write the log of plans" in run.log) == ({1: 0}, True)


def arrivals(chance, count, *, looks_up):
    """VMs in groups of four, in no order. Without XML-RPC a rack group needs a VM group too."""
    vms, groups = [], []
    for first in range(0, count, 4):
        four = [Vm(first + n, cpu=chance.choice([0.5, 1, 1, 2])) for n in range(4)]
        ids, kind = [vm.id for vm in four], chance.randrange(6)
        if kind < 2:
            for vm in four:
                vm.attributes = in_group(f"g{first}", ("anti-affinity", "affinity")[kind])
            groups += [] if looks_up else [Group(first, {"all": {"VMS": ids}})]
        elif kind < 4:
            policy = ("ANTI_AFFINED", "AFFINED")[kind - 2]
            groups.append(Group(first, {"all": {"VMS": ids, "POLICY": policy}}))
        elif kind == 4:
            roles = {"a": {"VMS": ids[:2]}, "b": {"VMS": ids[2:]}}
            groups.append(Group(first, roles, anti_affined=["a,b"]))
        vms += four
    return sorted(vms, key=lambda vm: vm.id + chance.gauss(0, count / 6)), groups


@pytest.fixture
def busy_cloud(decide, rpc_flags):
    """Bursts of VMs arrive while plans run. Return the breaches, if any, and some counts."""

    def run(seed, count, *flags, looks_up):
        chance = random.Random(seed)
        automation = chance.choice(["full", "full", "partial"])
        drs = {"AUTOMATION": automation, "MIGRATION_THRESHOLD": 20}
        world = World(racks(5, count // 100 + 1, cpu=2400), clusters={0: {"ONE_DRS": drs}})
        coming, world.groups = arrivals(chance, count, looks_up=looks_up)
        oned = PlanManager(
            world, lambda: chance.choice([1, 1, 2, 4]), lambda: chance.random() < 0.1
        )
        flags += rpc_flags(world) if looks_up else ()
        overlaps = 0
        for turn in range(100):
            burst = chance.choice([count // 25, count // 10, count // 5])
            world.add(*coming[:burst])
            del coming[:burst]
            # Swapping the policy keeps `optimize` busy.
            drs["POLICY"] = ("balance", "pack")[turn % 2]
            for cluster in chance.sample([None, 0], 2):
                if cluster is None or not oned.is_applying(0):
                    stdin = pools.driver_input(world, cluster)
                    oned.tick()  # The input is stale by the time it is read.
                    limit = () if cluster is None else ("--time-limit", 1)
                    oned.add(decide(stdin, *flags, *limit, cluster=cluster).plan)
                for _ in range(chance.choice([0, 1, 2, 8])):
                    if chance.random() < 0.3:
                        oned.approve(0)
                    oned.tick()
                    overlaps += oned.is_applying(0) and oned.is_applying(-1)
                    if breaches := world.breaches():
                        return breaches, 0, overlaps
            placed = sum(vm.host is not None for vm in world.vms.values())
            if not coming and (placed >= 0.9 * count or turn > 30):
                break
        oned.finish()
        return world.breaches(), placed, overlaps

    return run


@pytest.mark.parametrize("seed", range(2))
def test_no_rule_breaks_in_a_busy_cloud(busy_cloud, log_flags, seed):
    breaches, placed, overlaps = busy_cloud(seed, 100, *log_flags, looks_up=seed % 2)
    assert breaches == []
    assert placed >= 80
    assert overlaps


def test_a_driver_that_sees_no_plans_breaks_them(busy_cloud):
    assert any(busy_cloud(seed, 100, looks_up=False)[0] for seed in range(10))


@pytest.mark.release
@pytest.mark.parametrize("seed", range(50))
def test_no_rule_breaks_as_500_vms_arrive(busy_cloud, log_flags, seed):
    breaches, placed, overlaps = busy_cloud(seed, 500, *log_flags, looks_up=seed % 2)
    assert breaches == []
    assert placed >= 400
    assert overlaps
