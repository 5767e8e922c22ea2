"""Messages that were recorded from real OpenNebula daemons, 6.10.5 and 7.4.0."""

import json
import xmlrpc.client

import pytest

from berth.integrations.opennebula.xml.rpc import Frontend
from tests.support.opennebula.world import Vm, World, in_group, racks
from tests.support.outside import shared
from tests.support.server import InProcess
from tests.support.stub_service import stub_service

PLACED = {
    "native-groups": 5,
    "passthrough-resched": 0,
    "prefixed-attribute": 2,
    "limit-mb": 1,
    "pci-resume": 1,
    "pin-core": 1,
    "two-auto-nics": 1,
    "stale-input": 2,
}
REPLIES = ["clusterpool.info", "hostpool.info", "vmgrouppool.info", "vmpool.infoextended"]
PARKING = 6
REST = ["request-batch", "request-resched", "reply-batch"]


def recorded(name):
    return shared(f"data/opennebula-captures/{name}").read_bytes()


def driver_input(name):
    return recorded(f"7.4.0/{name}.xml")


@pytest.fixture
def recorded_oned():
    """The address of a daemon that gives the recorded replies, and refuses any other call."""
    replies = {f"one.{name}": recorded(f"6.10.5/xmlrpc-{name}.xml") for name in REPLIES}
    # The pools were read long after the requests, when the name db belonged to another group.
    replies["one.vmpool.infoextended"] = replies["one.vmpool.infoextended"].replace(b"[db]", b"[b]")
    refusal = xmlrpc.client.dumps(([False, "Not recorded.", 512],), methodresponse=True).encode()
    with stub_service(lambda _, body: replies.get(xmlrpc.client.loads(body)[1], refusal)) as url:
        yield url


def test_every_message_is_in_a_test():
    names = {path.stem for path in shared("data/opennebula-captures").glob("*/*")}
    others = [*(f"xmlrpc-{name}" for name in REPLIES), *(f"rest-{name}" for name in REST)]
    assert names == {*PLACED, "host-migration-threshold-0", *others}


@pytest.mark.parametrize(("name", "count"), PLACED.items())
def test_how_many_are_placed(decide, name, count):
    assert len(decide(driver_input(name)).hosts) == count


def test_core_pinning_takes_whole_cores(decide):
    assert decide(driver_input("pin-core")).hosts == {55: 9}


def test_two_automatic_nics_get_two_networks(decide):
    assert decide(driver_input("two-auto-nics")).networks(35) == [0, 1]


def test_no_host_migration_is_allowed(decide):
    stdin = driver_input("host-migration-threshold-0")
    assert decide(stdin, cluster=0).hosts == {}
    allowed = stdin.replace(b"_THRESHOLD><![CDATA[0]]>", b"_THRESHOLD>2")
    assert len(decide(allowed, cluster=0).hosts) == 2


def test_the_sibling_of_a_vm_that_already_runs_avoids_its_rack(decide, rpc_flags):
    vms = [Vm(n, owner=0, attributes=in_group("db")) for n in (184, 185)]
    vms[0].host = 1
    hosts = decide(driver_input("stale-input"), *rpc_flags(World(racks(3, 2), vms))).hosts
    assert hosts in ({185: 3}, {185: 5})


def test_the_pools_are_read(recorded_oned, auth_file):
    cloud = Frontend(recorded_oned, auth_file).read()
    hosts = {host.name: host for host in cloud.hosts.values()}
    assert (hosts["r3b"].cpu, hosts["r3b"].memory, hosts["park"].cpu) == (800, 16_384, 0)
    assert "avx512f" in hosts["r3b"].cpu_features
    assert all(vm.cpu and vm.memory and not vm.fault for vm in cloud.vms.values())
    assert {vm.id: vm.host for vm in cloud.vms.values()} == {752: 0, 753: 2, 754: 4}
    roles = {group.name: (role.policy, role.vms) for group in cloud.groups for role in group.roles}
    assert roles == {"anti": ("ANTI_AFFINED", {754}), "pair": ("AFFINED", set())}
    assert [fault.partition(".")[0] for fault in cloud.faults] == ["The datastores are not known"]


def test_the_requests_are_answered(tmp_path, recorded_oned, auth_file):
    settings = {"opennebula_url": recorded_oned, "opennebula_auth_file": str(auth_file)}

    def hosts_in(reply):
        return {entry["ID"]: entry["HOST_ID"] for entry in json.loads(reply)["VMS"]}

    with InProcess(tmp_path, **settings) as berth, berth.http(None, "") as http:
        batch, resched = (
            hosts_in(http.post("/opennebula", content=recorded(f"6.10.5/rest-{name}.json")).content)
            for name in REST[:2]
        )
    for hosts in batch, hosts_in(recorded("6.10.5/rest-reply-batch.json")):
        assert {hosts[vm] // 2 for vm in (0, 1, 2)} == {0, 1, 2}
        assert hosts[3] == 5
        assert hosts[5] // 2 == hosts[6] // 2
        assert hosts[5] != hosts[6]
    assert resched[0] // 2 not in {batch[1] // 2, batch[2] // 2}
    assert [resched[vm] for vm in (3, 8, 10)] == [PARKING] * 3
