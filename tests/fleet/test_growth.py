"""What is kept, and built again, as a fleet gains groups, classes and hosts."""

from berth.model.records import Group
from tests.support.fleets import apply, book, build, group, host


def test_many_small_groups_do_not_evict_a_large_one():
    groups = [group(f"g{number}", ("soft-anti-affinity", "host")) for number in range(2_100)]
    fleet = build(hosts=[host("n", 100)], groups=groups)
    book(fleet, group="g0", count=50)
    large, small, *others = fleet.all(Group).values()

    def occupancy(found):
        return fleet.occupancy(found.id, found.rules[0])

    kept, dropped = occupancy(large), occupancy(small)
    for other in others:
        occupancy(other)
    assert occupancy(large) is kept
    assert occupancy(small) is not dropped


def test_a_rare_class_keeps_its_amounts_while_the_fleet_grows():
    fleet = build(hosts=[host(f"a{number}") for number in range(70)])
    card = {"name": "card", "resources": {"CUSTOM_RARE": 5}}
    apply(fleet, hosts=[{"name": "a3", "children": [card]}])
    book(fleet, resources={"CUSTOM_RARE": 2})
    apply(fleet, hosts=[host(f"b{number}") for number in range(1_000)])
    stock = fleet.columns.stock("CUSTOM_RARE")
    assert (stock.free[70], stock.tree_free[3], stock.tree_capacity[3]) == (3, 3, 5)
    assert (stock.free.sum(), stock.tree_free.sum(), stock.capacity.sum()) == (3, 3, 5)
