"""`berth opennebula place`: capacity, datastores, networks and devices."""

import pytest

from tests.support.opennebula import pools, schemas
from tests.support.opennebula.world import GIB, Datastore, Group, Host, Network, Vm, World

GPU, NIC = ("10de", "20b5", "0302"), ("15b3", "101e", "0200")


def rich_world():
    hosts = [Host(n, pci=[(*GPU, -1)], local_disks={100: 9000}, free_threads=2) for n in (0, 1)]
    vms = [Vm(1, auto_nics={0: [5], 1: [5]}), Vm(2, host=0, resched=True), Vm(3, host=0)]
    group = Group(0, {"a": {"VMS": [1, 3], "POLICY": "ANTI_AFFINED", "HOST_AFFINED": [0, 1]}})
    return World(hosts, vms, [group], [Datastore(0), Datastore(100, shared=False)], [Network(5)])


def test_the_fakes_xml_passes_the_schemas():
    world = rich_world()
    for cluster in None, 0:
        document = pools.driver_document(world, cluster, strict=True)
        schemas.validate(document, "scheduler_driver_action")
    schemas.validate(pools.host_pool(world), "host_pool")
    schemas.validate(pools.vm_pool(world), "vm_pool_extended")
    schemas.validate(pools.group_pool(world), "vm_group_pool")
    schemas.validate(pools.cluster_pool(world), "cluster_pool")


def test_the_plan_passes_the_schema(drive):
    run = drive(rich_world())
    schemas.validate(run.plan, "plan")
    assert run.plan.startswith("<PLAN><ID>-1</ID>")
    assert run.field("OPERATION") == {1: "deploy", 2: "migrate"}
    assert [nic.findtext("NETWORK_ID") for nic in run.actions[1].findall("NIC")] == ["5", "5"]


def test_nothing_to_do_is_a_plan_without_actions(drive):
    assert drive(World()).plan.split() == ["<PLAN><ID>-1</ID>", "</PLAN>"]


def test_capacity_is_counted_in_hundredths_across_the_batch(drive):
    vms = [Vm(0, cpu=0.13, host=0), *(Vm(n, cpu=0.29) for n in range(1, 5))]
    run = drive(World([Host(0, cpu=100)], vms))
    assert run.hosts == {1: 0, 2: 0, 3: 0}
    assert run.errors == {4: "No host fits. Of 1 host, 1 lacks CPU."}


def test_an_overcommitted_host_is_taken_as_found(drive):
    world = World([Host(0, memory=GIB), Host(1)], [Vm(1, memory=4096, host=0), Vm(2)])
    assert drive(world).hosts == {2: 1}


def test_priority_decides_who_gets_the_last_room(drive):
    vms = [Vm(1), Vm(2, attributes={"USER_PRIORITY": "5"})]
    assert drive(World([Host(0, cpu=100)], vms)).hosts == {2: 0}


def test_a_vm_with_one_host_is_not_crowded_out(drive):
    world = World([Host(0, cpu=100), Host(1, cpu=100)], [Vm(1), Vm(2, hosts=[0])])
    assert drive(world).hosts == {1: 1, 2: 0}


def test_a_vm_with_no_host_is_told_so(drive):
    assert drive(World([Host(0)], [Vm(1, hosts=[])])).errors == {1: "No host is open to it."}


def test_target_hosts_take_turns(drive):
    run = drive(
        World([Host(0, cpu=300), Host(1, cpu=300)], map(Vm, range(6))), "--strategy", "pack"
    )
    assert list(run.hosts.values()) == [0, 1, 0, 1, 0, 1]


def test_a_migration_frees_nothing_for_the_same_plan(drive):
    hosts = [Host(0, cpu=100), Host(1, cpu=100)]
    run = drive(World(hosts, [Vm(1, host=0, resched=True), Vm(2)]))
    assert run.hosts == {1: 1}


def test_a_stopped_vm_is_not_on_the_host_in_its_history(drive):
    vms = [Vm(1, last_host=0, last_action=9, datastore=7, disk=5000)]
    run = drive(World([Host(0)], vms, datastores=[Datastore(0), Datastore(7, free=10)]))
    assert (run.field("OPERATION"), run.datastores) == ({1: "deploy"}, {1: 7})


def test_shared_datastores_fill_up(drive):
    stores = [Datastore(0, free=3000), Datastore(7, free=2500), Datastore(8, state=1)]
    run = drive(World([Host(0)], map(Vm, range(3)), datastores=stores))
    assert run.datastores == {0: 0, 1: 7}
    assert "lacks a system datastore with room" in run.errors[2]


def test_a_local_datastore_is_counted_on_each_host(drive):
    hosts = [Host(0, local_disks={0: 1000}), Host(1, local_disks={0: 4100})]
    run = drive(World(hosts, map(Vm, range(3)), datastores=[Datastore(0, shared=False)]))
    assert run.hosts == {0: 1, 1: 1}


def test_a_datastore_must_be_in_the_hosts_cluster(drive):
    stores = [Datastore(0), Datastore(7, clusters=[1])]
    world = World([Host(0), Host(1, cluster=1)], [Vm(1, datastores=[7])], datastores=stores)
    assert drive(world).hosts == {1: 1}


def test_a_migration_keeps_its_datastore(drive):
    hosts = [Host(0), Host(1, cluster=1), Host(2)]
    stores = [Datastore(0, clusters=[0, 1]), Datastore(7, free=0)]
    run = drive(World(hosts, [Vm(1, host=0, resched=True, datastore=7)], datastores=stores))
    assert (run.hosts, run.datastores) == ({1: 2}, {1: 7})


def test_copies_on_an_image_datastore_need_room_there(drive):
    disk = {"CLONE": "YES", "CLONE_TARGET": "SELF", "DATASTORE_ID": 1, "SIZE": 600}
    vms = [Vm(n, template={"DISK": disk}) for n in (1, 2)]
    stores = [Datastore(0, free=0), Datastore(1, free=1000, type=0)]
    run = drive(World([Host(0)], vms, datastores=stores))
    assert run.errors == {2: "Image datastore 1 is 200 MB short for the copies of its disks."}


def test_automatic_nics_take_leases_in_the_hosts_cluster(drive):
    networks = [Network(5, size=3, used=2), Network(6, size=1), Network(7, clusters=[1])]
    vms = [Vm(1, auto_nics={0: [5, 6, 7], 1: [5]}), Vm(2, auto_nics={0: [5, 6, 7]})]
    run = drive(World([Host(0)], vms, networks=networks))
    nics = [[int(field.text) for field in nic] for nic in run.actions[1].findall("NIC")]
    assert nics == [[0, 6], [1, 5]]
    assert "a network with a free lease" in run.errors[2]


def test_pci_devices_are_matched_and_used_up(drive):
    hosts = [Host(0, pci=[(*GPU, 99), (*NIC, -1)]), Host(1, pci=[(*GPU, -1), (*GPU, -1)])]
    asks = [{"VENDOR": "10DE"}, {"SHORT_ADDRESS": "01:00.0", "CLASS": "302"}, {"DEVICE": "20b5"}]
    run = drive(World(hosts, [Vm(n, template={"PCI": ask}) for n, ask in enumerate(asks)]))
    assert run.hosts == {0: 1, 1: 1}
    assert "the free PCI devices" in run.errors[2]


def test_cpu_features_match_whole_names(drive):
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(["avx2", "sse,avx"])]
    assert drive(World(hosts, [Vm(1, template={"CPU_MODEL": {"FEATURES": "avx"}})])).hosts == {1: 1}


def test_a_named_cpu_model_must_run_on_the_host(drive):
    models = ["Nehalem", "Nehalem EPYC"]
    hosts = [Host(n, template={"KVM_CPU_MODELS": m}) for n, m in enumerate(models)]
    assert drive(World(hosts, [Vm(1, template={"CPU_MODEL": {"MODEL": "EPYC"}})])).hosts == {1: 1}


def test_a_running_guest_keeps_the_cpu_features_it_sees(drive):
    features = ["avx,avx2", "avx", "avx,avx2,aes"]
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    guest = Vm(1, host=0, resched=True, template={"CPU_MODEL": {"MODEL": "host-passthrough"}})
    assert drive(World(hosts, [guest, Vm(2, hosts=[0])])).hosts[1] == 2


def test_pinned_threads_and_huge_pages_are_counted(drive):
    hosts = [Host(0, free_threads=8), Host(1, free_threads=2, huge_pages=512)]
    hosts.append(Host(2, free_threads=6, huge_pages=4096))
    template = {"TOPOLOGY": {"PIN_POLICY": "THREAD", "HUGEPAGE_SIZE": 2}, "VCPU": 4}
    run = drive(World(hosts, [Vm(n, template=template) for n in (1, 2)]))
    assert run.hosts == {1: 2}
    assert "not by NUMA node" in run.warnings[1]
    assert "free CPU threads to pin" in run.errors[2]


def test_what_oned_will_not_check_on_a_migration_is_refused(drive):
    guest = Vm(1, host=0, resched=True, template={"TOPOLOGY": {"PIN_POLICY": "CORE"}})
    run = drive(World([Host(0), Host(1, free_threads=8)], [guest]))
    assert "Migrate this VM by hand" in run.errors[1]


@pytest.mark.parametrize("name", ["SCHED_RANK", "SCHED_DS_RANK"])
def test_a_rank_is_not_ignored_in_silence(drive, name):
    assert name in drive(World([Host(0)], [Vm(1, attributes={name: "FREE_CPU"})])).warnings[1]


def test_one_unreadable_template_stops_only_its_vm(drive):
    run = drive(World([Host(0)], [Vm(1, template={"MEMORY": "lots"}), Vm(2)]))
    assert run.hosts == {2: 0}
    assert run.errors == {1: "TEMPLATE/MEMORY must be a number, not 'lots'."}
