"""The servers of a fleet file."""

import pytest

from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet, export_fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view, server_view
from berth.model.errors import BerthError
from berth.model.records import Group
from berth.model.schema.specs import FleetSpec
from berth.model.schema.views import Tally
from berth.model.validation import checked

AVX2, AVX512 = "HW_CPU_X86_AVX2", "HW_CPU_X86_AVX512F"
ONE = {"resources": {"VCPU": 1}}
BASE = {
    "hosts": [
        {"name": "a", "resources": {"VCPU": 4}, "traits": [AVX2, AVX512]},
        {"name": "off", "resources": {"VCPU": 4}, "traits": ["COMPUTE_STATUS_DISABLED"]},
        {
            "name": "tree",
            "resources": {"VCPU": 8},
            "children": [
                {"name": "t4", "resources": {"PGPU": 1}},
                {"name": "a100", "resources": {"PGPU": 1}, "traits": ["CUSTOM_A100"]},
            ],
        },
    ],
    "flavors": [{"name": "small", "resources": {"VCPU": 2}}],
    "groups": [{"name": name, "rules": [{"policy": "anti-affinity"}]} for name in ("fw", "edge")],
}


def apply(fleet, spec, source=None):
    with Transaction(fleet) as tx:
        return apply_fleet(tx, checked(spec, FleetSpec), "admin", "u", source)


def record(fleet, *servers, source=None):
    return apply(fleet, {"servers": servers}, source)


def views(fleet):
    return {server.name: server_view(fleet, server) for server in fleet.servers.values()}


@pytest.fixture
def fleet():
    fleet = Fleet()
    apply(fleet, BASE)
    return fleet


RUNNING = [
    {"name": "fw1", "host": "a", "resources": {"VCPU": 64}, "groups": ["fw", "edge"]},
    {"name": "fw2", "host": "a", "flavor": "small", "group": "fw", "power": "stopped"},
    {"name": "fw2", "host": "off", "flavor": "small", "resources": {"VCPU": 3}, "project": "acme"},
    {"name": "ml", "host": "tree", "resources": {"VCPU": 1, "PGPU": 1}, "traits": ["CUSTOM_A100"]},
    {"name": "old", "host": "a", "cpu_traits": [], "metadata": {"owner": "x"}, "id": "vm-7", **ONE},
]


def test_servers_are_taken_as_found_and_a_second_apply_changes_nothing(fleet):
    assert record(fleet, *RUNNING).servers == Tally(created=5)
    assert record(fleet, *RUNNING).servers == Tally(unchanged=5)
    assert views(fleet)["fw1"].groups == ("fw", "edge")
    assert views(fleet)["ml"].allocations == {"tree": {"VCPU": 1}, "a100": {"PGPU": 1}}
    assert group_view(fleet, fleet.named(Group, "fw")[0]).in_breach


def test_an_export_gives_the_same_fleet_here_and_elsewhere(fleet):
    apply(fleet, {"groups": [{"name": "fw", "project": "acme", "rules": [{"policy": "affinity"}]}]})
    record(fleet, *RUNNING, {"name": "fw3", "host": "a", "project": "acme", "group": "fw", **ONE})
    exported, copy = export_fleet(fleet, "admin", servers=True), Fleet()
    assert apply(fleet, exported).servers == Tally(unchanged=6)
    apply(copy, exported)
    assert export_fleet(copy, "admin", servers=True) == exported
    assert [s.demand for s in copy.servers.values()] == [s.demand for s in fleet.servers.values()]
    assert copy.groups_of(views(copy)["fw3"].id)[0].project == "acme"
    assert not export_fleet(fleet, "admin").servers


def test_what_an_entry_omits_stays(fleet):
    record(fleet, RUNNING[1])
    assert record(fleet, {"name": "fw2", "host": "off"}).servers == Tally(updated=1)
    moved = views(fleet)["fw2"]
    assert (moved.allocations, moved.flavor) == ({"off": {"VCPU": 2}}, "small")
    assert (moved.groups, moved.power) == (("fw",), "stopped")
    record(fleet, {"name": "fw2", "host": "off", "groups": []})
    assert not fleet.memberships


def test_a_server_may_gain_its_id_later(fleet):
    record(fleet, {"name": "web", "host": "a", "group": "fw", **ONE})
    record(fleet, *({"name": "web", "host": "a", "id": id_, **ONE} for id_ in ("vm-1", "vm-2")))
    assert (sorted(fleet.servers), list(fleet.memberships)) == (["vm-1", "vm-2"], ["vm-1"])


def test_a_named_source_removes_what_it_no_longer_lists(fleet):
    record(fleet, {"name": "mine", "host": "a", **ONE})
    record(fleet, *RUNNING, source="weekly")
    assert record(fleet, RUNNING[0], source="weekly").servers == Tally(unchanged=1, removed=4)
    assert sorted(views(fleet)) == ["fw1", "mine"]


def test_a_cpu_model_gives_the_traits_that_the_guest_sees(fleet):
    record(fleet, {"name": "web", "host": "a", "cpu_model": "Haswell", **ONE})
    assert views(fleet)["web"].cpu_traits == (AVX2,)


def test_a_class_that_the_host_lacks_is_kept_as_a_need_and_named(fleet):
    applied = record(fleet, {"name": "ml", "host": "a", "resources": {"VCPU": 1, "PGPU": 1}})
    assert "a has no PGPU" in applied.warnings[0]
    [server] = fleet.servers.values()
    assert server.demand.resources == {"VCPU": 1, "PGPU": 1}


def test_a_class_that_no_host_has_is_unverified_until_one_has_it(fleet):
    applied = record(fleet, {"name": "db", "host": "a", "resources": {"VCPU": 1, "DISK_GB": 9}})
    assert "No host has DISK_GB" in applied.warnings[0]
    [server] = fleet.servers.values()
    assert server.demand.resources == {"VCPU": 1}
    assert "DISK_GB" in server.demand.unverified[0]
    exported = export_fleet(fleet, "admin", servers=True)
    assert apply(fleet, exported).servers == Tally(unchanged=1)
    apply(fleet, {"hosts": [{"name": "a", "resources": {"DISK_GB": 100}}]})
    record(fleet, *exported.servers)
    [server] = fleet.servers.values()
    assert views(fleet)["db"].allocations == {"a": {"VCPU": 1, "DISK_GB": 9}}
    assert (server.demand.unverified, server.extra) == ((), None)


def test_a_host_may_be_named_without_its_domain(fleet):
    apply(
        fleet, {"hosts": [{"name": name, **ONE} for name in ("c1.x.org", "c2.x.org", "c2.y.org")]}
    )
    record(fleet, {"name": "web", "host": "C1", **ONE}, {"name": "db", "host": "a.x.org", **ONE})
    assert [view.host for view in views(fleet).values()] == ["c1.x.org", "a"]
    for unclear in "c2", "c1.y.org":
        with pytest.raises(BerthError, match="no host"):
            record(fleet, {"name": "web", "host": unclear})


@pytest.mark.parametrize(
    ("entry", "field", "words"),
    [
        ({"host": "tre"}, "host", "Did you mean tree?"),
        ({"flavor": "smal"}, "flavor", "Did you mean small?"),
        ({"groups": ["fx"]}, "groups", "no group"),
        ({"partition": "x"}, "partition", "Name the group"),
        ({"cpu_model": "Haswel"}, "cpu_model", "Did you mean Haswell?"),
        ({"cpu_traits": ["STORAGE_DISK_SSD"]}, "cpu_traits", "not a CPU's trait"),
        ({"resources": {"DISK_GB": 1}}, "host", "Give the host its DISK_GB"),
        ({"allocations": {"off": {"VCPU": 1}}}, "allocations", "None of these"),
        ({"name": "first"}, "name", "listed twice"),
    ],
)
def test_a_wrong_entry_is_named_and_nothing_is_recorded(fleet, entry, field, words):
    first = {"name": "first", "host": "a", **ONE}
    with pytest.raises(BerthError) as caught:
        record(fleet, first, first | {"name": "second"} | entry)
    assert (caught.value.status, caught.value.field[:3]) == (400, ("servers", 1, field))
    assert words in caught.value.message
    assert not fleet.servers
