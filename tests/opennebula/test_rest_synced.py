"""POST /opennebula with a sync, against the fake OpenNebula's scheduler."""

import json
import random
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from berth.integrations.opennebula.external import advisor, dispatch, mirror
from berth.integrations.opennebula.placing import vm_rules
from tests.support.opennebula.daemon import CREDENTIALS, Scheduler, oned
from tests.support.opennebula.world import GIB, Datastore, Group, Host, Vm, World, in_group, racks
from tests.support.server import InProcess, Server

SENT = ("UID", "USER_PRIORITY", *vm_rules.ATTRIBUTES)
PARKING = 900


@pytest.fixture
def connect(tmp_path, auth_file, monkeypatch):
    """Return a fake scheduler that asks a synced Berth. Its `status()` is Berth's."""
    monkeypatch.setattr(advisor, "_QUICK_SYNC_SECONDS", 600)  # However loaded the machine is.
    with ExitStack() as stack:

        def start(world, settings=(), before_reply=lambda _: None, forbidden=(), **sched_conf):
            berth = InProcess(
                tmp_path,
                opennebula_url=stack.enter_context(oned(world, before_reply, forbidden)),
                opennebula_auth_file=str(auth_file),
                **{"strategy": "pack", **dict(settings)},
            )
            http = stack.enter_context(berth).http(None, "")

            def post(body):
                return http.post("/opennebula", content=body).raise_for_status().content

            scheduler = Scheduler(world, post, **sched_conf)
            scheduler.status = lambda: http.get("/opennebula").json()
            return scheduler

        yield start


@pytest.fixture
def slow_cloud(monkeypatch, connect):
    """As for a cloud too large to read for each request: answers come from an older copy."""
    monkeypatch.setattr(advisor, "_QUICK_SYNC_SECONDS", -1)


def members(name, numbers, **options):
    return [Vm(number, attributes=in_group(name, **options)) for number in numbers]


def rack_groups(count):
    """Groups of five, in turn apart and together by rack."""
    return [
        vm
        for start in range(0, count, 5)
        for vm in members(
            f"g{start}", range(start, start + 5), policy=("anti-affinity", "affinity")[start % 2]
        )
    ]


def test_500_vms_in_rack_groups_are_all_dispatched(tmp_path, auth_file):
    world = World(racks(8, 5, cpu=1600), rack_groups(500))
    with oned(world) as url:
        flags = ("--workers", 2, "--opennebula-url", url, "--opennebula-auth-file", auth_file)
        with Server(tmp_path, *flags) as server:

            def post(body):
                with server.http(None, "") as http:  # A new connection, so either worker.
                    return http.post("/opennebula", content=body).content

            scheduler = Scheduler(world, post, SENT, failing={3, 40, 41, 77, 250, 251})
            cycles = scheduler.run()
            with server.http(prefix="") as http:
                status = http.get("/opennebula").json()
                assert http.get("/resource_providers").json() == {"resource_providers": []}
    assert sum(cycles) == 500
    assert cycles[:10] == [30] * 10
    assert world.breaches() == scheduler.by_own_rank == []
    assert (status["missed"], status["breaches"], status["sync"]["vms"]) == (0, [], 500)


def test_without_berth_the_fake_breaks_those_rules():
    world = World(racks(8, 5, cpu=1600), rack_groups(100))
    Scheduler(world, lambda body: None).run()
    assert world.breaches()


@pytest.mark.usefixtures("slow_cloud")
def test_answers_stand_in_for_a_sync_that_has_not_happened(connect):
    world = World(racks(5, 3))
    scheduler = connect(world, {"opennebula_max_dispatch": 4}, sent=SENT, max_dispatch=4)
    assert scheduler.status()["sync"]["vms"] == 0
    world.add(*rack_groups(40))
    assert sum(scheduler.run()) == 40
    assert world.breaches() == []


@pytest.mark.usefixtures("slow_cloud")
def test_a_vm_that_the_request_does_not_describe_is_looked_up(connect):
    world = World(racks(2, 2))
    scheduler = connect(world)
    scheduler.status()
    world.add(*members("db", [1, 2]))
    assert scheduler.run() == [2]
    assert world.breaches() == []


@pytest.mark.usefixtures("slow_cloud")
def test_no_rule_is_broken_on_old_news(connect):
    world = World(racks(1, 2), [Vm(1, host=0, attributes=in_group("db"))])
    scheduler = connect(world, sent=SENT)
    scheduler.status()
    del world.vms[1]
    world.add(*members("db", [2]))
    assert scheduler.run() == [1]
    assert scheduler.status()["missed"] == 0


def test_a_repeat_gets_the_same_answer_and_is_not_counted_twice(connect):
    scheduler = connect(World(racks(3, 1, cpu=100), members("db", range(3))), sent=SENT)
    first, *others = (scheduler.post(scheduler.request()) for _ in range(3))
    assert others == [first, first]
    assert {entry["HOST_ID"] for entry in json.loads(first)["VMS"]} == {0, 1, 2}
    assert scheduler.status()["held"] == []


@pytest.mark.parametrize("synced", [True, False])
def test_a_host_that_keeps_failing_is_given_up(connect, monkeypatch, auth_file, synced):
    clock = SimpleNamespace(time=lambda: start + 25 * len(named))
    start, named = time.time(), []
    for module in advisor, mirror:
        monkeypatch.setattr(module, "time", clock)
    auth_file.write_text(CREDENTIALS if synced else "berth:wrong")
    scheduler = connect(World(racks(1, 2), [Vm(1)]))
    for _ in range(10):
        named.append(json.loads(scheduler.post(scheduler.request()))["VMS"][0]["HOST_ID"])
    first, second = named[0], 1 - named[0]
    assert named == [first] * 3 + [second] * 3 + [first] * 3 + [second]


def test_a_vm_that_the_batch_leaves_no_room_for_just_waits(connect):
    world = World(racks(1, 1, cpu=100), [Vm(1), *members("db", [2])])
    scheduler = connect(world, {"opennebula_max_host": 9}, max_host=9)
    assert scheduler.run() == [1]
    assert scheduler.status()["missed"] == 0


def test_spare_answers_do_not_scatter_later_cycles(connect):
    vms = [Vm(n, attributes=in_group(f"g{n}")) for n in range(6)]
    scheduler = connect(
        world := World(racks(1, 6), vms), {"opennebula_max_dispatch": 2}, max_dispatch=2
    )
    assert scheduler.run() == [2, 2, 2]
    assert len(json.loads(scheduler.replies[0])["VMS"]) == 6
    assert {vm.host for vm in world.vms.values()} == {0, 1}


def test_max_host_and_max_dispatch_are_used_to_the_full(connect):
    settings = {"opennebula_max_host": 3, "opennebula_max_dispatch": 10}
    scheduler = connect(
        World(racks(2, 2), map(Vm, range(25))), settings, max_host=3, max_dispatch=10
    )
    assert scheduler.run() == [10, 10, 5]
    assert [len(json.loads(reply)["VMS"]) for reply in scheduler.replies] == [10, 10, 5]


def test_a_vm_with_few_hosts_is_not_crowded_out(connect):
    vms = [Vm(32), Vm(33), Vm(34, host=2, resched=True)]
    assert connect(World(racks(1, 3), vms)).run() == [3]


def test_traits_are_matched_exactly(connect):
    features = ["avx2", "avx2,avx512f", "avx2"]
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    world = World(hosts, [Vm(n, attributes={"BERTH_TRAITS": "avx512f"}) for n in range(3)])
    assert connect(world).run() == [1, 1, 1]
    assert {vm.host for vm in world.vms.values()} == {1}


@pytest.mark.parametrize("forbidden", [(), ["one.datastorepool.info"]])
def test_a_full_local_disk_is_avoided(connect, forbidden):
    hosts = [Host(0, free_disk=100), Host(1), Host(2, free_disk=100)]
    world = World(hosts, [Vm(1), *members("db", [2], scope="host")])
    world.datastores = [Datastore(0, shared=False)]
    assert connect(world, forbidden=forbidden).run() == [1, 1]


def test_a_full_local_disk_is_nothing_to_a_shared_datastore(connect):
    world = World([Host(0, free_disk=100), Host(1)], [Vm(1, host=0), Vm(2)])
    assert connect(world).run() == [1]
    assert world.vms[2].host == 0


@pytest.mark.parametrize("sent", [SENT, ()])
def test_the_first_of_an_affined_role_minds_the_traits_of_the_rest(connect, sent):
    features = ["avx2", "avx2,avx512f", "avx2"]
    hosts = [Host(n, cpu=300, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    vms = [Vm(1), Vm(2), Vm(3, attributes={"BERTH_TRAITS": "avx512f"})]
    world = World(hosts, vms, [Group(0, {"a": {"VMS": [1, 2, 3], "POLICY": "AFFINED"}})])
    assert connect(world, sent=sent).run() == [1, 1, 1]
    assert {vm.host for vm in vms} == {1}


@pytest.mark.usefixtures("slow_cloud")
def test_the_first_of_an_affined_role_is_held_if_the_rest_cannot_follow(connect):
    world = World([Host(0), Host(PARKING, cpu=0)])
    scheduler = connect(world, sent=SENT)
    scheduler.status()
    world.add(Vm(1), Vm(2, attributes={"BERTH_TRAITS": "avx512f"}))
    world.groups = [Group(0, {"a": {"VMS": [1, 2], "POLICY": "AFFINED"}})]
    assert scheduler.cycle() == 0
    assert "VM 2: No host fits" in scheduler.status()["held"][0]["reason"]


@pytest.mark.parametrize(
    ("strategy", "rank", "host"), [("balanced", "", 1), ("pack", "", 0), ("pack", "-CPU_USAGE", 1)]
)
def test_opennebulas_rank_counts_unless_the_server_is_told_otherwise(connect, strategy, rank, host):
    world = World(racks(1, 2), [Vm(1, host=0), Vm(2, attributes={"SCHED_RANK": rank})])
    assert connect(world, {"strategy": strategy}).run() == [1]
    assert world.vms[2].host == host


def test_one_tenants_template_does_not_stop_the_sync(connect):
    world = World(racks(2, 2), [Vm(9, host=0, attributes={"K8S:ROLE": "worker"})])
    world.datastores.append(Datastore(7, template={"LIMIT_MB": "10G"}))
    world.add(*members("db", [1, 2]))
    scheduler = connect(world)
    assert (scheduler.run(), world.breaches()) == ([2], [])
    assert scheduler.status()["sync"]["error"] is None


def test_past_max_vm_the_oldest_wait_unseen(connect):
    world = World(racks(2, 2), members("db", range(5)))
    world.hosts[PARKING] = Host(PARKING, cpu=0)
    assert connect(world, max_vm=2).run() == [2]
    assert [vm.id for vm in world.vms.values() if vm.host is not None] == [3, 4]


def test_a_flushed_affinity_group_moves_whole(connect):
    vms = [Vm(n, host=0, resched=True, attributes=in_group("web", "affinity")) for n in range(3)]
    world = World(racks(3, 1), vms)
    world.hosts[0].state, world.hosts[1].cpu = 4, 200
    assert sum(connect(world).run()) == 3
    assert {vm.host for vm in vms} == {2}


def test_a_rescheduled_member_moves_within_its_rules(connect):
    vms = [Vm(n, host=2 * n, resched=not n, attributes=in_group("db")) for n in range(2)]
    world = World(racks(2, 2), vms)
    assert connect(world).run() == [1]
    assert world.vms[0].host == 1


def test_opennebulas_own_groups_cost_no_wasted_answer(connect):
    roles = {
        "a": {"VMS": [0, 1, 2], "POLICY": "ANTI_AFFINED"},
        "b": {"VMS": [3, 4, 5], "POLICY": "AFFINED"},
    }
    world = World(racks(1, 4, cpu=300), map(Vm, range(6)), [Group(0, roles)])
    assert connect(world, {"opennebula_max_host": 9}, max_host=9).run() == [4, 2]
    assert world.breaches() == []


def test_another_owner_cannot_join_a_group_even_by_claiming_to_be_its_owner(connect):
    vms = [Vm(1, owner=66, host=0, attributes=in_group("db", UID="2")), *members("db", [2])]
    scheduler = connect(World([*racks(1, 2), Host(PARKING, cpu=0)], vms), sent=SENT)
    assert scheduler.run() == [1]


def crowded(*more_hosts, more_vms=()):
    """One rack, which group db uses already, and VM 5 of that group waiting."""
    vms = [Vm(1, host=0, attributes=in_group("db")), *members("db", [5]), *more_vms]
    return World([*racks(1, 2), *more_hosts], vms)


def test_a_vm_is_held_on_a_parking_host_until_there_is_room(connect):
    world = crowded(Host(PARKING - 1, cpu=0, state=4), Host(PARKING, cpu=0))
    scheduler = connect(world)
    assert scheduler.cycle() == scheduler.cycle() == 0
    status = scheduler.status()
    [held] = status["held"]
    assert (held["vm"], held["host"], status["sync"]["parking_hosts"]) == (5, PARKING, [PARKING])
    assert "2 are in RACKs that group db already uses" in held["reason"]
    world.hosts[2] = Host(2, template={"RACK": "new"})
    assert scheduler.run() == [1]
    assert (world.vms[5].host, scheduler.status()["missed"]) == (2, 0)


def test_a_vm_is_held_on_a_full_host(connect):
    world = crowded(Host(2, memory=2 * GIB), more_vms=[Vm(2, host=2, memory=2048)])
    assert connect(world).cycle() == 0


def test_a_vm_is_held_behind_another_deploy(connect):
    world = crowded(more_vms=[Vm(2)])
    assert connect(world).cycle() == 1
    assert world.vms[5].host is None


def test_a_rescheduled_vm_is_held_where_it_is(connect):
    vms = [Vm(n, host=n, resched=not n, attributes=in_group("db")) for n in range(2)]
    assert connect(World(racks(2, 1), vms)).cycle() == 0


def test_a_rule_that_cannot_be_honoured_is_counted_and_shown(connect):
    world = crowded()
    scheduler = connect(world)
    assert scheduler.run() == [1]
    status = scheduler.status()
    assert (status["missed"], status["misses"][0]["vm"]) == (1, 5)
    assert status["breaches"] == [
        {"vms": [1, 5], "message": "Group db of user 2 breaks anti-affinity by RACK."}
    ]


def test_the_status_command_shows_it_all(tmp_path, auth_file):
    with oned(world := crowded()) as url:
        flags = ("--opennebula-url", url, "--opennebula-auth-file", auth_file)
        with Server(tmp_path, *flags) as server, server.http(None, "") as http:
            Scheduler(world, lambda body: http.post("/opennebula", content=body).content).run()
            shown = " ".join(server.run("opennebula", "status", check=True).stdout.split())
    assert "Held back 0 Not honoured 1" in shown
    assert "VM 5 host " in shown
    assert "1, 5 Group db of user 2 breaks anti-affinity by RACK." in shown


def test_a_host_that_only_an_old_answer_fills_cannot_hold_a_vm(connect):
    world = crowded(Host(2, memory=2 * GIB), more_vms=[Vm(2, memory=2048, hosts=[2])])
    world.vms[5].state, world.vms[5].hosts = 2, [0, 1]
    scheduler = connect(world, failing={2})
    assert scheduler.cycle() == 0
    world.vms[2].state, world.vms[5].state = 2, 1
    scheduler.cycle()
    assert world.vms[5].host != 2


def test_a_hold_that_gave_way_is_counted(connect):
    scheduler = connect(crowded(more_vms=[Vm(2)]), failing={2})
    assert scheduler.cycle() == 1
    status = scheduler.status()
    assert (status["missed"], status["held"]) == (1, [])
    assert "though Berth held it back" in status["misses"][0]["reason"]
    assert scheduler.status()["missed"] == 1


def test_a_reply_names_one_vm_however_few_bytes_are_allowed(connect):
    scheduler = connect(World(racks(3, 1), members("db", range(3))), {"opennebula_reply_bytes": 5})
    scheduler.cycle()
    assert [entry["ID"] for entry in json.loads(scheduler.replies[0])["VMS"]] == [0]


def test_strict_vms_come_first_in_a_full_reply_and_the_rest_are_counted(connect):
    vms = [*map(Vm, range(10)), *members("db", range(10, 20))]
    settings = {"opennebula_reply_bytes": 210}
    scheduler = connect(World(racks(20, 1), vms), settings, piece=210)
    scheduler.cycle()
    assert [entry["ID"] for entry in json.loads(scheduler.replies[0])["VMS"]] == [*range(10, 18)]
    misses = scheduler.status()["misses"]
    assert sorted(miss["vm"] for miss in misses) == [18, 19]
    assert "Lower MAX_VM" in misses[0]["reason"]


@pytest.mark.parametrize("seed", range(6))
def test_with_a_parking_host_no_rule_is_broken(connect, monkeypatch, seed):
    """More VMs than fit, arriving in waves, under any limits, with deploys that fail."""
    chance = random.Random(seed)
    monkeypatch.setattr(advisor, "_QUICK_SYNC_SECONDS", (-1, 600)[seed % 2])
    limits = {"max_host": chance.choice([1, 3]), "max_dispatch": chance.choice([0, 3, 30])}
    world = World([*racks(3, 3, cpu=800), Host(PARKING, cpu=0)])
    settings = {f"opennebula_{name}": value for name, value in limits.items()}
    scheduler = connect(world, settings, sent=SENT, **limits)
    groups = [in_group(f"a{n}", BERTH_MAX=str(n % 2 + 1)) for n in range(3)]
    groups += [*(in_group(f"b{n}", "affinity") for n in range(3)), {}]
    for wave in range(0, 60, 12):
        for number in range(wave, wave + 12):
            said = chance.choice(groups) | {"USER_PRIORITY": str(chance.randint(0, 1))}
            hosts = chance.sample(range(9), chance.randint(4, 9))
            world.add(Vm(number, chance.choice([0.5, 1, 3]), attributes=said, hosts=hosts))
        scheduler.failing = set(chance.sample(sorted(world.vms), 3))
        for _ in range(3):
            scheduler.cycle()
            assert world.breaches() == []
    assert 20 < sum(vm.host is not None for vm in world.vms.values()) < 60
    assert scheduler.status()["missed"] == 0


def test_rules_hold_while_syncs_fail(connect, auth_file):
    world = World(racks(3, 2))
    scheduler = connect(world, sent=SENT)
    scheduler.status()
    auth_file.write_text("berth:expired")
    for number in range(3):
        world.add(*members("db", [number]))
        assert scheduler.run() == [1]
    assert world.breaches() == []
    assert "couldn't be authenticated" in scheduler.status()["sync"]["error"]


def test_a_hanging_opennebula_still_gets_an_answer(connect, monkeypatch):
    monkeypatch.setattr(dispatch, "SYNC_PATIENCE", 0.1)
    released = threading.Event()
    world = World(racks(1, 2), members("db", [1]))
    scheduler = connect(world, before_reply=lambda _: released.wait(60), sent=SENT)
    assert scheduler.run() == [1]
    assert "has not synced yet" in scheduler.status()["misses"][0]["reason"]
    released.set()
