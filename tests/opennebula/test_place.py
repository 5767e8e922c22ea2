"""`berth opennebula place`: capacity, datastores, networks and devices."""

import pytest

from tests.support.opennebula import pools, schemas
from tests.support.opennebula.world import GIB, Datastore, Group, Host, Network, Vm, World

GPU, NIC = ("10de", "20b5", "0302"), ("15b3", "101e", "0200")


def rich_world():
    hosts = [Host(n, pci=[(*GPU, -1)], local_disks={100: 9000}, free_threads=2) for n in (0, 1)]
    vms = [Vm(1, auto_nics={0: [5], 1: [5, 6]}), Vm(2, host=0, resched=True), Vm(3, host=0)]
    group = Group(0, {"a": {"VMS": [1, 3], "POLICY": "ANTI_AFFINED", "HOST_AFFINED": [0, 1]}})
    stores = [Datastore(0), Datastore(100, shared=False)]
    return World(hosts, vms, [group], stores, [Network(5), Network(6)])


def test_the_fakes_xml_passes_the_schemas():
    world = rich_world()
    for cluster in None, 0:
        document = pools.driver_document(world, cluster, strict=True)
        schemas.validate(document, "scheduler_driver_action")
    schemas.validate(pools.host_pool(world), "host_pool")
    schemas.validate(pools.vm_pool(world), "vm_pool_extended")
    schemas.validate(pools.group_pool(world), "vm_group_pool")
    schemas.validate(pools.cluster_pool(world), "cluster_pool")
    schemas.validate(pools.datastore_pool(world), "datastore_pool")


def test_the_plan_passes_the_schema(drive):
    run = drive(rich_world())
    schemas.validate(run.plan, "plan")
    assert run.plan.startswith("<PLAN><ID>-1</ID>")
    assert run.field("OPERATION") == {1: "deploy", 2: "migrate"}
    assert run.networks(1) == [5, 6]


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


def test_automatic_nics_get_different_networks_or_none(drive):
    vms = [Vm(1, auto_nics={0: [5, 6], 1: [6, 7], 2: [5, 6]}), Vm(2, auto_nics={0: [5], 1: [5]})]
    run = drive(World([Host(0)], vms, networks=map(Network, [5, 6, 7])))
    assert run.networks(1) in ([5, 7, 6], [6, 7, 5])
    assert "1 lacks a different network with a free lease" in run.errors[2]


def test_a_resumed_vm_takes_any_card_like_its_last(drive):
    card = {"VENDOR": GPU[0], "DEVICE": GPU[1], "SHORT_ADDRESS": "3b:00.0"}
    vms = [Vm(1, template={"PCI": card}), Vm(2, template={"PCI": {"SHORT_ADDRESS": "3b:00.0"}})]
    assert drive(World([Host(0, pci=[(*GPU, -1)] * 2)], vms)).hosts == {1: 0}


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


def test_a_running_guest_keeps_the_cpu_features_it_sees(drive, rpc_flags):
    features = ["avx,avx2", "avx", "avx,avx2,aes"]
    hosts = [Host(n, template={"KVM_CPU_FEATURES": f}) for n, f in enumerate(features)]
    guest = Vm(1, host=0, resched=True, template={"CPU_MODEL": {"MODEL": "host-passthrough"}})
    world = World(hosts, [guest])
    assert drive(world).errors == {
        1: "Its CPU is its host's, which oned did not send."
        " Install Berth's driver with --opennebula-url."
    }
    assert drive(world, *rpc_flags(world)).hosts == {1: 2}


def test_a_hosts_cpu_model_implies_flags(drive):
    models = ["Nehalem", "Haswell"]
    hosts = [
        Host(n, template={"KVM_CPU_MODEL": model, "KVM_CPU_FEATURES": "vme"})
        for n, model in enumerate(models)
    ]
    vms = [Vm(1, template={"CPU_MODEL": {"FEATURES": "avx2"}})]
    vms += [Vm(n, attributes={"BERTH_TRAITS": "avx2 movbe"}) for n in (2, 3)]
    assert drive(World(hosts, vms)).hosts == {1: 1, 2: 1, 3: 1}


def pinned(number, policy, *cpus, memory=1024, **topology):
    nodes = [{"TOTAL_CPUS": count, "MEMORY": memory * 1024} for count in cpus]
    template = {"TOPOLOGY": {"PIN_POLICY": policy, **topology}, "NUMA_NODE": nodes}
    return Vm(number, memory=memory * len(cpus), template=template)


def test_pinned_threads_and_huge_pages_are_counted(drive):
    hosts = [Host(0, free_threads=8), Host(1, free_threads=2, huge_pages=512)]
    hosts.append(Host(2, free_threads=6, huge_pages=4096))
    template = {"TOPOLOGY": {"PIN_POLICY": "THREAD", "HUGEPAGE_SIZE": 2}, "VCPU": 4}
    run = drive(World(hosts, [Vm(n, template=template) for n in (1, 2)]))
    assert (run.hosts, run.warnings) == ({1: 2}, {})
    assert "3 lack NUMA nodes with free CPU threads to pin and huge pages" in run.errors[2]


@pytest.mark.parametrize(
    ("vms", "placed"),
    [
        ([pinned(1, "CORE", 2), pinned(2, "CORE", 2), pinned(3, "CORE", 1)], [1, 3]),
        ([pinned(1, "THREAD", 5), pinned(2, "THREAD", 4, 3)], [2]),
        ([pinned(1, "THREAD", 2, 2, 2), pinned(2, "SHARED", 1), pinned(3, "THREAD", 1)], [1, 2]),
        ([pinned(1, "THREAD", 4), pinned(2, "THREAD", 2, THREADS=2), pinned(3, "CORE", 1)], [1, 2]),
        ([pinned(1, "THREAD", 1, memory=5000), pinned(2, "THREAD", 1, 1, memory=2500)], [2]),
        ([pinned(n, "NONE", 9, memory=600, HUGEPAGE_SIZE=2) for n in (1, 2, 3)], [1, 2]),
        ([pinned(n, "NONE", 9, memory=3000, NODE_AFFINITY=n // 2) for n in range(5)], [0, 2]),
    ],
    ids=["cores", "uneven", "sharing a node", "siblings", "memory", "pages", "affinity"],
)
def test_a_guest_must_fit_on_numa_nodes(drive, vms, placed):
    """Two nodes of two cores, each with two threads. One thread is taken."""
    layout = {"nodes": 2, "free_threads": 4, "threads_per_core": 2, "huge_pages": 512}
    host = Host(0, memory=8 * GIB, pinned={0: 99}, **layout)
    assert sorted(drive(World([host], vms)).hosts) == placed


def test_a_pinned_vm_is_rescheduled_to_a_host_that_fits_it(drive):
    guest = pinned(1, "CORE", 3)
    guest.host, guest.resched = 0, True
    hosts = [Host(0), Host(1, free_threads=4, threads_per_core=2), Host(2, free_threads=3)]
    assert drive(World(hosts, [guest])).hosts == {1: 2}


def test_what_oned_will_not_check_on_a_migration_is_refused(drive):
    guest = Vm(1, host=0, resched=True, template={"PCI": {"VENDOR": GPU[0], "PROFILE": "1146"}})
    run = drive(World([Host(0), Host(1, pci=[(*GPU, -1)])], [guest]))
    assert "Migrate this VM by hand" in run.errors[1]


def test_the_cause_of_a_long_refusal_survives_the_cut(drive):
    hosts = [Host(0), Host(1, cpu=0), Host(2)]
    group = Group(0, {"db": {"VMS": [1, 2], "POLICY": "ANTI_AFFINED"}})
    run = drive(World(hosts, [Vm(1, host=2), Vm(2, hosts=[1, 2]), Vm(3)], [group]))
    assert "1 already holds a member of group group0 (role db)" in run.errors[2]
    assert run.warnings[2].endswith("1 is ruled out by its requirements or access rights.")


def test_one_unreadable_template_stops_only_its_vm(drive):
    run = drive(World([Host(0)], [Vm(1, template={"MEMORY": "lots"}), Vm(2)]))
    assert run.hosts == {2: 0}
    assert run.errors == {1: "TEMPLATE/MEMORY must be a number, not 'lots'."}
