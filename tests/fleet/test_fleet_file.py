import random

import msgspec
import pytest

from berth.fleet.edits.hosts import set_enabled
from berth.fleet.fleet_file import export_fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import host_view
from berth.model.errors import BerthError
from berth.model.records import Provider
from berth.model.schema.views import Tally
from tests.support.fleets import AVX2, apply, book, build, group, host, racks, random_fleet


def view(fleet, name):
    return host_view(fleet, fleet.named(Provider, name)[0])


@pytest.mark.parametrize("seed", range(10))
def test_an_export_builds_the_same_fleet_and_applies_as_no_change(seed):
    fleet = build(**random_fleet(random.Random(seed)))
    exported, records = msgspec.to_builtins(export_fleet(fleet, "p")), fleet.records()
    assert export_fleet(build(**exported), "p") == export_fleet(fleet, "p")
    assert apply(fleet, **exported).hosts == Tally(unchanged=len(exported["hosts"]))
    assert fleet.records() == records


def test_what_a_file_omits_stays():
    resources = {"VCPU": 8, "DISK_GB": 9, "PGPU": 1}
    fleet = build(hosts=[host("n", resources=resources, traits=[AVX2], rack="a", row="x", pod="1")])
    update = {
        "name": "n",
        "resources": {"VCPU": 4, "PGPU": 0},
        "labels": {"rack": "b", "pod": None},
    }
    assert apply(fleet, hosts=[update]).hosts == Tally(updated=1)
    shown = view(fleet, "n")
    assert {name: r.capacity for name, r in shown.resources.items()} == {"VCPU": 4, "DISK_GB": 9}
    assert (shown.traits, shown.labels) == ([AVX2], {"rack": "b", "row": "x"})


def test_a_traits_list_replaces_the_old_one_but_does_not_enable_the_host():
    fleet = build(hosts=[host("n", traits=["CUSTOM_A"])])
    with Transaction(fleet) as tx:
        set_enabled(tx, fleet.hosts()[0], False)
    apply(fleet, hosts=[host("n", traits=[AVX2])])
    assert view(fleet, "n").traits == ["COMPUTE_STATUS_DISABLED", AVX2]


def test_a_host_may_shrink_below_its_use_and_then_takes_no_more():
    fleet = build(hosts=[host("n", 8)])
    book(fleet, resources={"VCPU": 6})
    apply(fleet, hosts=[host("n", 4)])
    assert book(fleet).decision.refusal.nearest[0].message == "is 3 VCPU short"


@pytest.mark.parametrize(
    ("sections", "error"),
    [
        (
            {"hosts": [host("x", traits=["HW_CPU_X86_AVX_2"])]},
            f"hosts[1].traits[0]: .* mean {AVX2}",
        ),
        ({"hosts": [host("x", resources={"vcpu": 1})]}, "hosts[1].resources.vcpu: .* mean VCPU"),
        ({"hosts": [host("x", {"total": 1, "reserved": 2})]}, "VCPU.reserved: Cannot reserve"),
        ({"hosts": [host("x", children=[{"name": "new"}])]}, "children[0].name: .* twice"),
        ({"hosts": [host("x", children=[{"name": "r0h0"}])]}, "already a host"),
        ({"hosts": [host("r0h0", 0)]}, "VCPU is in use on r0h0"),
        ({"hosts": [host("x", host="y")]}, "labels.host: .* built-in"),
        ({"hosts": [host("x", affinity_zone=" ")]}, "labels.affinity_zone: .* spaces alone"),
        ({"hosts": [host("x", rack="r0 ")]}, "labels.rack: 'r0 ' starts or ends with a space"),
        ({"hosts": [host(" r0h0")]}, "name: ' r0h0' starts or ends with a space"),
        ({"hosts": [host("x", traits=["avx2"])]}, f"traits[0]: .* mean {AVX2}"),
        ({"flavors": [{"name": "f"}]}, "flavors[0]: 'f' asks for nothing"),
        ({"groups": [group("g", ("affinity", "rakc"))]}, "rules[0].scope: .* mean rack"),
        ({"groups": [group("g", ("affinity", "rack", {"max": 2}))]}, "rules[0].max: Only anti"),
        ({"groups": [group("g", ("affinity", "host"), ("anti-affinity", "rack"))]}, "No two"),
        ({"scopes": ["row"]}, "scopes[0]: No host has the label 'row'"),
    ],
)
def test_a_wrong_file_names_its_field_and_changes_nothing(sections, error):
    fleet = build(hosts=racks(1, 1))
    book(fleet)
    before = set(map(repr, fleet.records()))
    sections = sections | {"hosts": [host("new", rack="r9"), *sections.get("hosts", [])]}
    with pytest.raises(BerthError, match=error.replace("[", r"\[")):
        apply(fleet, **sections)
    assert set(map(repr, fleet.records())) == before


def test_a_file_enables_a_host_that_a_file_disabled():
    off, on = host("n", traits=["COMPUTE_STATUS_DISABLED"]), host("n")
    fleet = build(hosts=[off])
    assert apply(fleet, hosts=[off]).hosts.unchanged == 1
    apply(fleet, hosts=[on])
    assert book(fleet).servers
    apply(fleet, hosts=[off])
    with Transaction(fleet) as tx:
        set_enabled(tx, fleet.hosts()[0], False)
    apply(fleet, hosts=[off])
    apply(fleet, hosts=[on])
    assert book(fleet).decision.refusal.cause == "disabled"
