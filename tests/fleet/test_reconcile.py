"""A source's picture is taken as found, and only the difference is written."""

import pytest
from msgspec.structs import replace

from berth.fleet.edits.hosts import set_down, set_enabled
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.transaction import Transaction
from berth.fleet.views import group_view, host_view
from berth.model.errors import Conflict, Invalid
from berth.model.names import DISABLED
from berth.model.records import (
    Aggregate,
    Group,
    Inventory,
    Membership,
    Migration,
    Outage,
    Provider,
    Rule,
    Server,
    Source,
)
from berth.model.schema.sources import Picture
from berth.model.schema.specs import FleetSpec
from berth.model.schema.views import Tally
from berth.model.validation import convert


def host(name, **fields):
    return Provider(name, 0, name, **{"inventories": {"VCPU": Inventory(4)}} | fields)


def server(id_, on, vcpu=1, **fields):
    return Server(id_, 0, "p", "u", {on: {"VCPU": vcpu}}, "placement", **fields)


def take(fleet, picture, source="cloud"):
    with Transaction(fleet) as tx:
        return reconcile(tx, source, picture)


def apply(fleet, **spec):
    with Transaction(fleet) as tx:
        return apply_fleet(tx, convert(spec, FleetSpec), "p", "u")


CLOUD = Picture(
    aggregates=[Aggregate("east", 0, "east", {"availability_zone": "east"})],
    providers=[host("gpu", parent="a"), host("a", aggregates=frozenset(["east"])), host("b")],
    groups=[Group("g", 0, "g", "p", "u", (Rule("anti-affinity"),))],
    servers=[server("one", "a", 3), server("two", "a", 3)],
    memberships=[Membership("one", "g"), Membership("two", "g")],
    outages=[Outage("b", 0)],
)


@pytest.fixture
def fleet():
    fleet = Fleet()
    take(fleet, CLOUD)
    return fleet


def test_overcommit_and_breaches_are_recorded(fleet):
    assert host_view(fleet, fleet.providers["a"]).providers[0].resources["VCPU"].used == 6
    assert group_view(fleet, fleet.all(Group)["g"]).in_breach
    assert host_view(fleet, fleet.providers["b"]).forced_down


def test_the_same_picture_writes_only_when_it_was_read(fleet):
    with Transaction(fleet) as tx:
        applied = reconcile(tx, "cloud", CLOUD)
        assert set(tx.before()) <= {Source}
    assert (applied.hosts, applied.servers) == (Tally(unchanged=2), Tally(unchanged=2))


def test_only_what_this_source_brought_is_removed(fleet):
    take(fleet, Picture(providers=[host("other")]), "another")
    apply(fleet, hosts=[{"name": "own"}])
    applied = take(fleet, Picture())
    assert sorted(p.name for p in fleet.providers.values()) == ["other", "own"]
    assert not any(map(fleet.all, (Server, Membership, Group, Aggregate)))
    assert (applied.hosts.removed, applied.servers.removed) == (2, 2)


def test_a_picture_of_changes_removes_only_what_it_says_is_gone(fleet):
    take(fleet, Picture(servers=[server("three", "b")], gone=["one"]))
    assert sorted(fleet.servers) == ["three", "two"]
    assert fleet.is_down("b")


def test_a_host_that_holds_a_server_of_berths_own_stays_disabled(fleet):
    apply(fleet, servers=[{"name": "mine", "host": "b", "resources": {"VCPU": 1}}])
    assert "still in use" in take(fleet, Picture()).warnings[0]
    assert DISABLED in fleet.providers["b"].traits
    take(fleet, CLOUD)
    assert DISABLED not in fleet.providers["b"].traits


def test_what_an_operator_added_outlives_the_next_picture(fleet):
    apply(
        fleet,
        hosts=[{"name": "a", "labels": {"rack": "r1"}}],
        groups=[{"name": "racks", "rules": [{"policy": "anti-affinity", "scope": "rack"}]}],
        servers=[{"id": "one", "name": "one", "host": "a", "groups": ["g", "racks"]}],
    )
    with Transaction(fleet) as tx:
        set_down(tx, set_enabled(tx, fleet.providers["a"], False, "fan"), True)
    take(fleet, replace(CLOUD, memberships=[], outages=[]))
    view = host_view(fleet, fleet.providers["a"])
    assert (view.labels["rack"], view.disabled_reason, view.state) == ("r1", "fan", "down")
    assert [group.name for group in fleet.groups_of("one")] == ["racks"]
    assert not fleet.is_down("b")


def test_a_move_under_way_comes_and_goes(fleet):
    moving = [*CLOUD.servers, server("m", "b", consumer_type="MIGRATION")]
    take(fleet, replace(CLOUD, servers=moving, migrations=[Migration("m", "one")]))
    assert fleet.is_moving(fleet.servers["one"])
    take(fleet, CLOUD)
    assert not fleet.is_moving(fleet.servers["one"])


def test_odd_objects_are_warnings():
    zones = [Aggregate(z, 0, z, {"availability_zone": z, "host": "x"}) for z in ("east", "west")]
    odd = host("a", traits=frozenset(["HW_NEW"]), aggregates=frozenset(["east", "west"]))
    fleet = Fleet()
    applied = take(fleet, Picture(zones, providers=[odd], servers=[server("lost", "nowhere")]))
    assert host_view(fleet, fleet.providers["a"]).labels == {"availability_zone": "east"}
    assert not fleet.servers
    for word in "`host`", "HW_NEW", "'west'", "'nowhere'":
        assert any(word in warning for warning in applied.warnings)


def test_annotating_leaves_allocations_and_generations_alone(fleet):
    before = fleet.servers["one"], fleet.providers["b"]
    described = [server("one", "b", name="web", power="paused"), server("new", "b")]
    in_zone = host("b", aggregates=frozenset(["east"]), inventories={})
    take(fleet, replace(CLOUD, providers=[in_zone, host("c")], servers=described, annotate=True))
    one, b = fleet.servers["one"], fleet.providers["b"]
    assert (one.name, one.power, b.aggregates) == ("web", "paused", {"east"})
    assert (one.allocations, one.generation) == (before[0].allocations, before[0].generation)
    assert (b.inventories, b.generation) == (before[1].inventories, before[1].generation)
    assert (sorted(fleet.servers), len(fleet.providers)) == (["one", "two"], 3)


@pytest.mark.parametrize(
    ("picture", "error"),
    [
        (Picture(providers=[host("c", inventories={"VCPU": Inventory(-1)})]), Invalid),
        (Picture(servers=[server("s", "a", 2**70)], gone=[]), Invalid),
        (Picture(providers=[replace(host("a"), id="twin")], gone=[]), Conflict),
    ],
)
def test_a_picture_that_is_refused_changes_nothing(fleet, picture, error):
    before = sorted(map(repr, fleet.records()))
    with pytest.raises(error):
        take(fleet, picture)
    assert sorted(map(repr, fleet.records())) == before
