"""What `balanced` does on ordinary fleets."""

import pytest

from tests.support.fleets import AVX2, apply, book, build, group, host, hosts_of, racks


def place(fleet, strategy="balanced", **request):
    return hosts_of(book(fleet, strategy, **request))


def size(vcpu, memory):
    return {"VCPU": vcpu, "MEMORY_MB": memory}


def gpu_host(name, gpus, vcpu=32):
    devices = [
        {"name": f"{name}-{n}", "resources": {"CUSTOM_GPU_MILLI": 1000}} for n in range(gpus)
    ]
    return host(name, vcpu, children=devices)


def gpu_share(milli, times=1):
    return {"resources": {"VCPU": 1}, "parts": [{"resources": {"CUSTOM_GPU_MILLI": milli}}] * times}


def test_like_hosts_fill_in_creation_order():
    fleet = build(hosts=[host(name, 2) for name in "zam"])
    assert place(fleet, count=6) == ["z", "z", "a", "a", "m", "m"]
    assert place(fleet) == []


def test_bare_metal_goes_in_creation_order():
    fleet = build(hosts=[host(name, resources={"CUSTOM_BM": 1}) for name in "zam"])
    assert place(fleet, resources={"CUSTOM_BM": 1}, count=3) == ["z", "a", "m"]


def test_a_small_server_leaves_the_room_that_a_known_shape_needs():
    fleet = build(hosts=[host("seen", 8), host("exact", 8), host("spare", 10)])
    assert place(fleet, resources={"VCPU": 8}) == ["seen"]
    assert place(fleet, resources={"VCPU": 2}) == ["spare"]
    assert len(place(fleet, resources={"VCPU": 8}, count=2)) == 2


def test_each_shape_goes_where_it_strands_the_least():
    hosts = [host(f"{n}-{kind}", resources=amounts) for n in range(4) for kind, amounts in KINDS]
    fleet = build(hosts=hosts)
    for _ in range(14):
        assert place(fleet, resources=size(8, 8))
        assert place(fleet, resources=size(2, 32))


KINDS = [("cores", size(32, 32)), ("memory", size(8, 128))]


@pytest.mark.parametrize("gpus_first", [True, False])
def test_hosts_with_gpus_are_used_last_even_before_anyone_asks_for_one(gpus_first):
    hosts = [gpu_host("gpu", 2, vcpu=4), host("a", 8), host("b", 8)]
    fleet = build(hosts=hosts if gpus_first else hosts[::-1])
    assert "gpu" not in place(fleet, count=16)
    assert place(fleet) == ["gpu"]


def test_a_scarce_trait_is_kept_once_it_has_been_asked_for():
    fleet = build(hosts=[host("rare", traits=[AVX2]), *racks(1, 3)])
    assert place(fleet, traits=[AVX2]) == ["rare"]
    assert "rare" not in place(fleet, count=24)


def test_shares_of_a_gpu_are_paired_and_whole_ones_kept():
    fleet = build(hosts=[gpu_host("a", 4)])
    for milli in (1000, 700, 400, 300, 600, 1000):
        assert place(fleet, **gpu_share(milli))


def test_a_numa_node_is_chosen_to_keep_room_for_servers_that_span_two():
    nodes = [{"name": "n0", "resources": {"VCPU": 12}}, {"name": "n1", "resources": {"VCPU": 14}}]
    fleet = build(hosts=[host("h", resources={}, children=nodes)])
    wide = {"resources": {}, "parts": [{"resources": {"VCPU": 4}}] * 2}
    assert place(fleet, **wide)
    [choice] = book(
        fleet, "balanced", resources={}, parts=[{"resources": {"VCPU": 2}}]
    ).decision.choices
    assert list(choice.allocations) == ["n1"]


def test_overcommit_counts_as_room():
    ratio = {"VCPU": {"total": 4, "allocation_ratio": 4.0}}
    huge = {"VCPU": {"total": 2**31 - 1, "allocation_ratio": 1e6}}
    fleet = build(hosts=[host("huge", resources=huge), host("a", resources=ratio)])
    assert len(place(fleet, count=40)) == 40


def test_disk_from_a_pool_does_not_hide_the_hosts_room():
    pool = host("pool", resources={"DISK_GB": 99}, traits=["MISC_SHARES_VIA_AGGREGATE"], row="a")
    sizes = {"seen": 8, "exact": 8, "spare": 10}
    fleet = build(hosts=[pool, *(host(name, vcpu, row="a") for name, vcpu in sizes.items())])
    assert place(fleet, resources={"VCPU": 8, "DISK_GB": 9}) == ["seen"]
    assert place(fleet, resources={"VCPU": 2, "DISK_GB": 1}) == ["spare"]


def test_an_affinity_group_opens_in_a_roomy_rack_and_others_leave_it_room():
    fleet = build(hosts=[host("small", rack="small"), *racks(2, 3)])
    apply(fleet, groups=[group("g", ("affinity", "rack"))])
    assert place(fleet, group="g", resources={"VCPU": 4}) == ["r0h0"]
    assert not any(name.startswith("r0") for name in place(fleet, resources={"VCPU": 4}, count=6))
    assert len(place(fleet, group="g", resources={"VCPU": 4}, count=5)) == 5


def test_a_partition_keeps_to_the_racks_that_it_has_closed_to_others():
    fleet = build(hosts=racks(3, 4), groups=[group("g", ("anti-affinity", "rack"))])
    for _ in range(6):
        for partition in "ab":
            assert place(fleet, group="g", partition=partition, resources={"VCPU": 4})
    assert place(fleet, group="g", partition="c", resources={"VCPU": 4})


def test_no_zone_fills_early_when_groups_need_every_zone():
    groups = [group(f"g{n}", ("anti-affinity", "rack")) for n in range(8)]
    fleet = build(hosts=racks(3, 8), groups=groups)
    for each in groups:
        assert len(place(fleet, group=each["name"], resources={"VCPU": 2}, count=3)) == 3
        assert len(place(fleet, resources={"VCPU": 2}, count=7)) == 7
