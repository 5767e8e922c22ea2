"""OpenNebula's ranks and stock policies."""

import random
from collections import Counter

import pytest

from berth.integrations.opennebula.placing.ranks import parse_rank
from berth.model.errors import Invalid
from tests.support.opennebula import pools
from tests.support.opennebula.plans import PlanManager
from tests.support.opennebula.world import Datastore, Host, Network, Vm, World, racks


@pytest.fixture
def rank_conf(tmp_path):
    """Write the file that the driver reads by default."""

    def write(text):
        (tmp_path / "etc").mkdir(exist_ok=True)
        (tmp_path / "etc" / "rank.conf").write_text(text)

    return write


def three_hosts(**attributes):
    """Host 0 has the most VMs, host 1 the fewest, and host 2 the least load and top priority."""
    hosts = [Host(n, monitoring={"FREE_CPU": free}) for n, free in enumerate([900, 800, 3000])]
    hosts[2].template = {"PRIORITY": "7", "RACK": "r1"}
    vms = [Vm(10, host=0), Vm(11, host=0), Vm(12, cpu=4, host=2), Vm(1, attributes=attributes)]
    return World(hosts, vms)


def test_by_default_a_burst_is_striped_and_so_starts_quickly(decide):
    world = World(racks(3, 2, cpu=800), map(Vm, range(14)))
    oned = PlanManager(world)
    oned.add(decide(pools.driver_input(world)).plan)
    assert oned.finish() == 3
    assert sorted(Counter(vm.host for vm in world.vms.values()).values()) == [2, 2, 2, 2, 3, 3]


@pytest.mark.parametrize(
    ("policy", "number", "host"),
    [("packing", 0, 0), ("striping", 1, 1), ("load-aware", 2, 2), ("fixed", 4, 2)],
)
def test_stock_policies(drive, rank_conf, policy, number, host):
    rank_conf('DEFAULT_SCHED = [ POLICY = 3, RANK = "ID * (ID - 2) * 9 - ID" ]')
    assert drive(three_hosts(), "--strategy", policy).hosts == {1: host}
    rank_conf(f'\ufeff# POLICY = 3\r\n\r\nDEFAULT_SCHED=[\r\n\tpolicy = "{number}", # Ours\r]')
    assert drive(three_hosts()).hosts == {1: host}


@pytest.mark.parametrize(
    ("rank", "host"),
    [
        ("CPU_USAGE", 2),
        ("- (RUNNING_VMS * -50 + FREE_CPU / 100)", 0),
        ('"PRIORITY" + RACK + ABSENT', 2),
        ("RUNNING_VMS / 10", 1),
        ("1 / RUNNING_VMS", 2),
    ],
)
def test_a_vms_own_rank_beats_the_default(drive, rank, host):
    run = drive(three_hosts(SCHED_RANK=rank))
    assert (run.hosts, run.log) == ({1: host}, "")


def test_a_strategy_only_breaks_the_ties_of_a_vms_own_rank(drive):
    assert drive(three_hosts(SCHED_RANK="-PRIORITY"), "--strategy", "pack").hosts == {1: 0}


def test_a_burst_does_not_all_go_to_the_idlest_host(drive):
    hosts = [Host(n, monitoring={"FREE_CPU": free}) for n, free in enumerate([3000, 2800])]
    run = drive(World(hosts, map(Vm, range(6))), "--strategy", "load-aware")
    assert Counter(run.hosts.values()) == {0: 4, 1: 2}


@pytest.mark.parametrize("name", ["SCHED_RANK", "SCHED_DS_RANK"])
def test_a_rank_that_cannot_be_read_is_named_and_stops_nothing(drive, name):
    run = drive(three_hosts(**{name: "FREE_CPU >"}))
    assert run.hosts == {1: 1}
    assert run.warnings[1].startswith(f"{name} is not used. The rank 'FREE_CPU >'")


def test_datastores_and_networks_have_ranks(drive, rank_conf):
    def chosen(**own):
        nic = {"NIC_ID": 0, "NETWORK_MODE": "auto", "SCHED_RANK": own.get("SCHED_DS_RANK", "")}
        vm = Vm(1, attributes=own, template={"NIC": nic}, auto_nics={0: [5, 6, 7]})
        favoured = {"template": {"PRIORITY": 1}}
        stores = [Datastore(5, 9000), Datastore(6, 3000), Datastore(7, 5000, **favoured)]
        networks = [Network(5, size=9), Network(6, used=8), Network(7, used=4, **favoured)]
        run = drive(World([Host(0)], [vm], datastores=stores, networks=networks))
        return run.datastores[1], *run.networks(1)

    assert chosen() == (5, 5)
    rank_conf("DEFAULT_DS_SCHED = [ POLICY = 0 ]\nDEFAULT_NIC_SCHED = [ POLICY = 0 ]")
    assert chosen() == (6, 6)
    assert chosen(SCHED_DS_RANK="PRIORITY") == (7, 7)


def test_the_rest_of_rank_conf_is_followed(drive, rank_conf):
    rank_conf("DIFFERENT_VNETS = NO\nMEMORY_SYSTEM_DS_SCALE = 1.5")
    vms = [Vm(n, disk=1000, auto_nics={0: [5], 1: [5]}) for n in (1, 2)]
    run = drive(World([Host(0)], vms, datastores=[Datastore(0, 5000)], networks=[Network(5)]))
    assert (run.networks(1), list(run.errors)) == ([5, 5], [2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("DEFAULT_SCHED = [ POLICY = 9 ]", "with N from 0 to 4"),
        ("DEFAULT_SCHED = 1", "DEFAULT_SCHED must be [ POLICY = N ]"),
        ('DEFAULT_DS_SCHED = [ POLICY = 2, RANK = "(" ]', "is not arithmetic"),
        ("POLICY 1", "Expected NAME = VALUE at 'POLICY'"),
    ],
)
def test_a_bad_rank_conf_is_named_and_stops_nobody(drive, rank_conf, text, cause):
    rank_conf(text)
    run = drive(three_hosts())
    assert run.hosts == {1: 1}
    assert "rank.conf: " in run.log
    assert cause in run.log


def test_ranks_are_arithmetic_as_python_has_it():
    chance, values = random.Random(1), {"A": 3.0, "B_2": -7.5}

    def expression(depth):
        if not depth:
            return chance.choice([*values, "2", "0.25"])
        one, other = (expression(chance.randrange(depth)) for _ in range(2))
        return chance.choice(["{} + {}", "{}-{}", "{}*{}", "-{}", "({})", "{}/A"]).format(
            one, other
        )

    for text in (expression(6) for _ in range(500)):
        assert parse_rank(text).of(values.get) == int(eval(text, dict(values))), text


@pytest.mark.parametrize(
    "text",
    ["", "A B", "A +", "(A", "A)", "A) + (B", "()", "A = 1", "é", '"', "(" * 999, "1+" * 600],
)
def test_what_is_not_arithmetic_is_refused(text):
    with pytest.raises(Invalid, match="The rank"):
        parse_rank(text)
