"""A server that is exported and applied again holds the same providers."""

from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet, export_fleet
from berth.fleet.transaction import Transaction
from tests.support.fleets import build, host


def test_a_server_stays_on_its_host_itself_though_a_child_has_more_room():
    hosts = [host("a", 4, children=[{"name": "node", "resources": {"VCPU": 16}}])]
    entry = {"name": "vm", "host": "a", "resources": {"VCPU": 2}, "allocations": {"a": {"VCPU": 2}}}
    exported, copy = export_fleet(build(hosts=hosts, servers=[entry]), "p", servers=True), Fleet()
    with Transaction(copy) as tx:
        apply_fleet(tx, exported, "p", "u")
    [server] = copy.servers.values()
    assert [copy.providers[id_].name for id_ in server.allocations] == ["a"]
