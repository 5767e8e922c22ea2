import pytest

from tests.support.fleets import apply, book, build, group, host, hosts_of

SHARED, DISABLED = "MISC_SHARES_VIA_AGGREGATE", "COMPUTE_STATUS_DISABLED"


def pool(name="pool", rack="a"):
    return host(name, resources={"DISK_GB": 100, "IPV4_ADDRESS": 100}, traits=[SHARED], rack=rack)


def providers(outcome):
    return [sorted(choice.allocations) for choice in outcome.decision.choices]


@pytest.mark.parametrize("strategy", ["balanced", "spread", "pack"])
@pytest.mark.parametrize("wanted", [{"DISK_GB": 5}, {"DISK_GB": 5, "IPV4_ADDRESS": 1}])
def test_a_pool_alone_is_no_place_for_a_server(strategy, wanted):
    hosts = [host("bare", rack="a"), host("disk", resources={"DISK_GB": 20}, rack="a"), pool()]
    fleet = build(hosts=hosts, groups=[group("g", ("anti-affinity", "host"))])
    [server] = book(fleet, strategy, resources=wanted, group="g").servers
    assert fleet.host_of(server).name == "disk"
    assert book(fleet, strategy, resources=wanted, group="g").decision.refusal.cause == "group"


def test_a_disabled_pool_serves_nothing_new():
    fleet = build(hosts=[host("n", rack="a"), pool()])
    wanted = {"VCPU": 1, "DISK_GB": 5}
    assert providers(book(fleet, resources=wanted)) == [["n", "pool"]]
    apply(fleet, hosts=[{"name": "pool", "traits": [SHARED, DISABLED]}])
    assert "1 lacks disk" in book(fleet, resources=wanted).decision.refusal.message


def test_a_host_reaches_the_pools_of_its_present_labels():
    fleet = build(hosts=[host("n", rack="a"), pool("pa", "a"), pool("pb", "b")])
    wanted = {"VCPU": 1, "DISK_GB": 5}
    assert providers(book(fleet, resources=wanted)) == [["n", "pa"]]
    apply(fleet, hosts=[{"name": "n", "labels": {"rack": "b"}}])
    assert providers(book(fleet, resources=wanted)) == [["n", "pb"]]
    apply(fleet, hosts=[{"name": "pb", "traits": []}])
    assert hosts_of(book(fleet, resources=wanted)) == []
