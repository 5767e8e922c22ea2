"""`berth opennebula place`: OpenNebula's VM groups, and groups and traits in attributes."""

import random

import pytest

from tests.support.opennebula import pools
from tests.support.opennebula.daemon import CREDENTIALS, oned
from tests.support.opennebula.world import Group, Host, Vm, World, in_group, racks

PACK = ("--strategy", "pack")


def role(*vms, policy=None, **more):
    return {"VMS": list(vms), **({"POLICY": policy} if policy else {}), **more}


def test_pending_members_stay_apart_once_another_runs(drive):
    group = Group(0, {"db": role(1, 2, 3, policy="ANTI_AFFINED")})
    world = World(map(Host, range(3)), [Vm(1, host=0), Vm(2), Vm(3)], [group])
    assert sorted(drive(world, *PACK).hosts.values()) == [1, 2]


@pytest.mark.parametrize("rule", ["a,b", "a, b", " b ,a "])
def test_roles_stay_apart_however_the_rule_is_spaced(drive, rule):
    group = Group(0, {"a": role(1, 2), "b": role(3, 4)}, anti_affined=[rule])
    hosts = drive(World(map(Host, range(2)), map(Vm, range(1, 5)), [group]), *PACK).hosts
    assert hosts[1] == hosts[2] != hosts[3] == hosts[4]


def test_a_refusal_names_the_rule_and_no_host(drive):
    group = Group(4, {"db": role(1, 2, policy="ANTI_AFFINED")})
    assert drive(World([Host(0)], [Vm(1, host=0), Vm(2)], [group])).errors == {
        2: "No host fits. Of 1 host, 1 already holds a member of group group4 (role db)."
    }


def test_host_rules_of_a_role(drive):
    roles = {"a": role(1, HOST_AFFINED=[1, 2], HOST_ANTI_AFFINED=[1])}
    assert drive(World(map(Host, range(4)), [Vm(1)], [Group(0, roles)])).hosts == {1: 2}


def test_affined_roles_open_on_a_host_that_takes_them_all(drive):
    group = Group(0, {"a": role(1), "b": role(2), "c": role(3)}, affined=["a,b", "b,c"])
    hosts = [Host(0, cpu=200), Host(1, cpu=400), Host(2, cpu=400, pci=[("1", "2", "3", -1)])]
    vms = [Vm(1), Vm(2), Vm(3, template={"PCI": {"VENDOR": "1"}})]
    assert drive(World(hosts, vms, [group]), *PACK).hosts == {1: 2, 2: 2, 3: 2}


def test_an_affined_set_that_fits_nowhere_takes_nothing(drive):
    group = Group(0, {"a": role(1, 2, 3, policy="AFFINED")})
    run = drive(World([Host(0, cpu=200)], [Vm(1), Vm(2), Vm(3), Vm(4, cpu=2)], [group]))
    assert run.hosts == {4: 0}
    assert all("3 VMs that must stay together" in run.errors[vm] for vm in (1, 2, 3))


def test_a_set_is_told_which_member_has_no_host(drive):
    group = Group(0, {"a": role(1, 2, policy="AFFINED")})
    run = drive(World([Host(0)], [Vm(1), Vm(2, template={"PCI": {"VENDOR": "1"}})], [group]))
    assert "VM 2: No host fits. Of 1 host, 1 lacks the free PCI devices" in run.errors[1]


def flushed(*hosts, size=3, **group):
    """A group on host 0, which is disabled, with every member marked for rescheduling."""
    vms = [Vm(n, host=0, resched=True, **group) for n in range(size)]
    policy = None if group else "AFFINED"
    hosts[0].state = 4
    return World(hosts, vms, [Group(0, {"a": role(*range(size), policy=policy)})])


def test_a_flushed_affinity_group_moves_whole(drive):
    world = flushed(Host(0), Host(1, cpu=200), Host(2, cpu=300))
    assert drive(world).hosts == {0: 2, 1: 2, 2: 2}


def test_a_flushed_affinity_group_that_fits_nowhere_stays_whole(drive):
    run = drive(flushed(Host(0), Host(1, cpu=200), Host(2, cpu=200)))
    assert run.hosts == {}
    assert all("2 lack room for the 3 VMs that must" in run.errors[vm] for vm in range(3))


def test_a_group_does_not_leave_a_member_behind(drive):
    world = flushed(Host(0), Host(1))
    world.vms[2].resched = False
    assert drive(world).hosts == {}


def test_a_member_that_failed_to_move_follows_the_rest(drive):
    world = flushed(Host(0), Host(1), Host(2))
    for vm in 0, 1:
        world.vms[vm].host, world.vms[vm].resched = 2, False
    assert drive(world).hosts == {2: 2}


def test_a_new_member_waits_for_a_group_that_is_moving(drive):
    world = flushed(Host(0), Host(1), Host(2))
    world.vms[0].host, world.vms[0].resched = None, False
    run = drive(world)
    assert run.errors == {
        0: "It waits for the members of group 'group0 (role a)' to be rescheduled."
    }
    assert drive(world).hosts == {0: run.hosts[1]}


@pytest.mark.parametrize(("cpu_next_door", "rack"), [(300, 0), (200, 1)])
def test_a_flushed_rack_group_changes_rack_only_if_it_must(drive, rpc_flags, cpu_next_door, rack):
    world = flushed(*racks(2, 2), attributes=in_group("web", "affinity"))
    world.hosts[1].cpu = cpu_next_door
    world.add(Vm(9, cpu=0, host=1))
    hosts = drive(world, *rpc_flags(world)).hosts
    assert [host // 2 for host in hosts.values()] == [rack] * 3


def test_a_role_does_not_make_members_of_a_rack_group_count_as_one(drive):
    vms = [Vm(n, attributes=in_group("web")) for n in range(4)]
    group = Group(0, {"a": role(0, 1), "b": role(2, 3)}, anti_affined=["a,b"])
    world = World(racks(3, 2), vms, [group])
    assert len(drive(world, *PACK).hosts) == 3
    assert world.breaches() == []


def test_any_flag_that_a_host_reports_is_a_trait(drive):
    features = ["sse4.2,pcid", "sse4.2,rdrand,brand-new"]
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    asks = ["rdrand", "RDRAND", "!rdrand", "pcid", "brand-new|adx", "adx", "!rdrnd"]
    run = drive(World(hosts, [Vm(n, attributes={"BERTH_TRAITS": a}) for n, a in enumerate(asks)]))
    assert run.hosts == {0: 1, 1: 1, 2: 0, 3: 0, 4: 1}
    assert run.errors == {
        5: "No host fits. Of 2 hosts, 2 lack CUSTOM_HW_CPU_ADX.",
        6: "BERTH_TRAITS: Unknown trait or CPU flag 'rdrnd'. Did you mean rdrand?",
    }


def test_an_unreadable_group_stops_only_its_vms(decide):
    document = pools.driver_document(World([Host(0)], [Vm(1), Vm(2)], [Group(0, {"a": role(1)})]))
    run = decide(document.replace("<VMS><![CDATA[1]]>", "<VMS>one").encode())
    assert (run.hosts, run.errors) == (
        {2: 0},
        {1: "VM group 0: Expected a list of ids, not 'one'."},
    )


def test_an_unreadable_role_stops_only_its_vms(drive):
    run = drive(World([Host(0)], [Vm(1), Vm(2)], [Group(0, {"a": role(1, HOST_AFFINED=["n1"])})]))
    assert (run.hosts, run.errors) == ({2: 0}, {1: "Role 'a': Expected a list of ids, not 'n1'."})


def test_affinity_to_a_host_that_was_not_sent_is_refused(drive):
    group = Group(0, {"a": role(1, 2, policy="AFFINED")})
    run = drive(World([Host(0, state=4), Host(1)], [Vm(1, host=0), Vm(2)], [group]))
    assert "not the host that group group0 (role a) is on" in run.errors[2]


def test_a_rack_group_and_a_role_hold_together(drive):
    vms = [Vm(n, attributes=in_group("web", "affinity")) for n in range(3)]
    hosts = racks(2, 3)
    hosts[1].state = 4
    world = World(hosts, vms, [Group(0, {"a": role(0, 1, 2, policy="ANTI_AFFINED")})])
    assert sorted(drive(world, *PACK).hosts.values()) == [3, 4, 5]


def test_max_and_partitions(drive):
    vms = [Vm(n, attributes=in_group("a", BERTH_MAX="2")) for n in range(5)]
    vms += [Vm(n, attributes=in_group("b", BERTH_PARTITION=str(n % 2))) for n in range(10, 14)]
    run = drive(World(racks(2, 1), vms), *PACK)
    assert list(run.errors) == [4]
    assert run.hosts[10] == run.hosts[12] != run.hosts[11] == run.hosts[13]


def test_a_soft_rule_spreads_and_never_refuses(drive):
    vms = [Vm(n, attributes=in_group("a", "SOFT_ANTI_AFFINITY", "rack")) for n in range(4)]
    assert sorted(drive(World(racks(2, 1), vms), *PACK).hosts.values()) == [0, 0, 1, 1]


def test_a_scope_may_come_from_the_cluster(drive):
    hosts, clusters = [Host(0), Host(1), Host(2, template={"ROOM": "b"})], {0: {"ROOM": "a"}}
    vms = [Vm(n, attributes=in_group("a", scope="ROOM")) for n in range(3)]
    assert sorted(drive(World(hosts, vms, clusters=clusters)).hosts.values()) == [0, 2]


def test_owners_do_not_share_groups(drive):
    vms = [Vm(1, attributes=in_group("db")), Vm(2, owner=3, attributes=in_group("db", "affinity"))]
    assert drive(World(racks(1, 1), vms)).hosts == {1: 0, 2: 0}


def test_traits_come_from_cpu_features_and_the_hosts_own_list(drive):
    templates = [{"KVM_CPU_FEATURES": "avx2"}, {"KVM_CPU_FEATURES": "avx2,avx512f"}]
    templates.append({"KVM_CPU_FEATURES": "avx2", "BERTH_TRAITS": "custom_ssd"})
    asks = [
        "avx512f",
        "HW_CPU_X86_AVX2, CUSTOM_SSD",
        "avx2 !avx512f !CUSTOM_SSD",
        "CUSTOM_A|avx512f",
    ]
    hosts = [Host(n, template=template) for n, template in enumerate(templates)]
    vms = [Vm(n, attributes={"BERTH_TRAITS": ask}) for n, ask in enumerate(asks)]
    assert drive(World(hosts, vms)).hosts == {0: 1, 1: 2, 2: 0, 3: 1}


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"BERTH_GRUOP": "a"}, "Did you mean BERTH_GROUP?"),
        ({"BERTH_POLICY": "affinity"}, "BERTH_POLICY needs a BERTH_GROUP."),
        ({"BERTH_GROUP": "a"}, "No member of group 'a' has a BERTH_POLICY."),
        (in_group("a", "apart"), "Unknown BERTH_POLICY 'apart'"),
        (in_group("a", scope="RAKC"), "Did you mean RACK?"),
        (in_group("a", BERTH_MAX="0"), "BERTH_MAX must be a whole number"),
        (in_group("a", "affinity", BERTH_MAX="2"), "BERTH_MAX is for anti-affinity only"),
        (in_group("a", scope="RACK,host"), "one value for each policy"),
        (in_group("db", "affinity"), "VM 1 gives group 'db' other rules."),
        (in_group("x" * 300), "BERTH_GROUP is over 255 characters"),
        ({"BERTH_TRAITS": "HW_CPU_X86_AVX3"}, "BERTH_TRAITS: Unknown trait"),
    ],
)
def test_attributes_that_are_not_understood_stop_their_vm(drive, attributes, reason):
    run = drive(
        World(racks(2, 1), [Vm(1, attributes=in_group("db")), Vm(2, attributes=attributes)])
    )
    assert list(run.hosts) == [1]
    assert reason in run.errors[2]


def test_a_group_name_cannot_write_a_note_about_another_vm(drive):
    vms = [Vm(n, attributes=in_group("a\nERROR: 99 pay up")) for n in (1, 2)]
    assert list(drive(World(racks(1, 1), vms)).errors) == [2]


@pytest.mark.parametrize("hidden", ["member", "host"])
def test_what_the_input_leaves_out_is_refused_or_looked_up(drive, tmp_path, hidden):
    hosts = racks(2, 2)
    world = World(
        hosts, [Vm(1, host=0, attributes=in_group("db")), Vm(2, attributes=in_group("db"))]
    )
    if hidden == "host":
        hosts[0].state, world.groups = 4, [Group(0, {"all": role(1, 2)})]
    assert "--opennebula-url" in drive(world).errors[2]

    (auth := tmp_path / "one_auth").write_text(f"{CREDENTIALS}\n")
    with oned(world) as url:
        flags = ("--opennebula-url", url, "--opennebula-auth-file", auth, *PACK)
        auth.write_text("berth:wrong")
        run = drive(world, *flags)
        assert "couldn't be authenticated" in run.log
        assert 2 in run.errors
        auth.write_text(f"{CREDENTIALS}\n")
        assert drive(world, *flags).hosts == {2: 2}


@pytest.mark.parametrize("seed", range(15))
def test_random_groups_are_never_broken(drive, seed):
    chance = random.Random(seed)
    world, placed = World(racks(4, 3, cpu=800)), 0
    for number in range(8):
        vms = [Vm(number * 6 + n, cpu=chance.choice([0.5, 1, 2]), state=2) for n in range(6)]
        policy = chance.choice(["affinity", "anti-affinity"])
        for vm in chance.sample(vms, 3):
            vm.attributes = in_group(f"g{number}", policy)
        roles = {
            name: role(a.id, b.id, policy=chance.choice([None, "AFFINED", "ANTI_AFFINED"]))
            for name, a, b in zip("abc", vms[::2], vms[1::2], strict=True)
        }
        rules = [[",".join(chance.sample("abc", 2))] * chance.randint(0, 1) for _ in range(2)]
        world.add(*vms)
        world.groups.append(Group(number, roles, *rules))
    for share in 0.5, 1:
        for vm in world.vms.values():
            vm.state = None if vm.host is not None or chance.random() < share else 2
        waiting = {vm.id for vm in world.vms.values() if vm.waiting}
        run = drive(world)
        assert run.hosts.keys() | run.errors.keys() == waiting
        assert world.breaches() == []
        placed += len(run.hosts)
    assert placed > 20
