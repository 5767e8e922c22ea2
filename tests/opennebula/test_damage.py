"""One bad object in an input spoils only what depends on it."""

import copy
import random

import pytest
from lxml import etree

from tests.support.opennebula import pools
from tests.support.opennebula.world import Datastore, Group, Host, Vm, World, in_group, racks

JUNK = ["", "10G", "-5", "2.5", "nan", "1e400", "9" * 30, "a,b", "٣", "]]>", "x" * 5000]
ODD_NAMES = ["K8S:ROLE", "A:B:C", "XMLNS:A", "ᐁ", "😀", "REQUIREMENTS", "VM"]


def roomy_world():
    """Any one host or datastore can be spared. VMs 0 to 2 are a role, and 3 to 5 a rack group."""
    hosts = racks(4, 2, pci=[("10de", "1", "3", -1)], free_threads=4, local_disks={7: 90_000})
    vms = [Vm(n, attributes=in_group("db") if 3 <= n < 6 else {}) for n in range(10)]
    vms[0].host, vms[3].host = 0, 2
    vms[6].template = {"PCI": {"VENDOR": "10de"}, "TOPOLOGY": {"PIN_POLICY": "CORE"}, "VCPU": 2}
    vms[7].attributes = {"SCHED_RANK": "FREE_CPU", "USER_PRIORITY": 1}
    roles = {"a": {"VMS": [0, 1, 2], "POLICY": "ANTI_AFFINED"}, "b": {"VMS": [3, 4, 5]}}
    stores = [Datastore(0, template={"LIMIT_MB": 10**6}), Datastore(7, shared=False)]
    return World(hosts, vms, [Group(0, roles)], stores)


def dependents(world, kind, number):
    """A VM itself, and the fellows of a VM whose place can no longer be told."""
    affected = {vm.id for vm in world.vms.values() if kind == "HOST" and vm.host == number}
    affected |= {number} if kind == "VM" else set()
    return affected.union(*(group for group in ({0, 1, 2}, {3, 4, 5}) if group & affected))


@pytest.mark.parametrize("kind", ["VM", "HOST", "DATASTORE"])
def test_the_vms_that_do_not_depend_on_a_damaged_object_are_placed(decide, kind):
    chance, world = random.Random(kind), roomy_world()
    original = etree.fromstring(pools.driver_document(world))
    waiting = {vm.id for vm in world.vms.values() if vm.waiting}
    noticed = 0
    for _ in range(120):
        document = copy.deepcopy(original)
        victim = chance.choice(document.findall(f"{kind}_POOL/{kind}"))
        number = int(victim.findtext("ID"))
        fields = list(victim.iterdescendants())
        for element in chance.sample(fields, chance.choice([1, 3, 12])):
            if chance.random() < 0.2:
                element.getparent().remove(element)
            else:
                element.text = chance.choice(JUNK)
        run = decide(etree.tostring(document))
        assert waiting - dependents(world, kind, number) <= run.hosts.keys(), run.log
        noticed += bool(run.log)
    assert noticed > 10


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_that_oned_accepts_is_read(drive, name):
    vms = [Vm(n, attributes={name: "x"}) for n in range(150)]
    assert len(drive(World([Host(0, cpu=15_000, memory=2**30)], vms)).hosts) == 150


def test_a_document_that_is_cut_short_is_refused_after_any_number_of_odd_names(command):
    world = World([Host(0)], [Vm(n, attributes={"K8S:ROLE": "x"}) for n in range(150)])
    status, _, log = command("place", stdin=pools.driver_document(world).encode()[:-60])
    assert (status, "not well-formed" in log) == (1, True)


def test_a_damaged_host_takes_nothing_but_its_rack_still_counts(decide):
    vms = [Vm(1, host=0, attributes=in_group("db")), Vm(2, attributes=in_group("db"))]
    document = pools.driver_document(World(racks(2, 2), vms, [Group(0, {"a": {"VMS": [1, 2]}})]))
    run = decide(document.replace("<MAX_CPU>3200", "<MAX_CPU>nan", 1).encode())
    assert run.hosts == {2: 2}
    assert run.log == (
        "WARN: Berth: Host 0 takes no VMs. HOST_SHARE/MAX_CPU must be a number, not 'nan'.\n"
    )


def test_a_datastore_without_a_readable_limit_stops_only_new_disks_on_it(drive):
    stores = [Datastore(0), Datastore(7, template={"LIMIT_MB": "10G"})]
    vms = [Vm(1), Vm(2, datastores=[7]), Vm(3, host=0, resched=True, datastore=7)]
    run = drive(World([Host(0), Host(1)], vms, datastores=stores))
    assert run.datastores == {1: 0, 3: 7}
    assert run.errors == {
        2: "The room on datastore 7 is not known. TEMPLATE/LIMIT_MB must be a number, not '10G'."
    }
