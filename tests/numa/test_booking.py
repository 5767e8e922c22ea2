"""Pins follow a server through every way of booking, and are never given twice."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from berth.fleet.edits.hosts import delete_host
from berth.fleet.edits.moves import hold, holder_id, release
from berth.fleet.edits.servers import delete_server
from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import export_fleet
from berth.fleet.numa.views import cell_views, node_views
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, OverCapacity
from berth.model.records import Migration, Pinning, Provider, Server
from berth.scheduler.book import Rebooking, rebook
from berth.scheduler.filters.funnel import funnel_for
from berth.scheduler.fit.host_room import HostRoom
from berth.scheduler.fit.verify import objection
from berth.scheduler.request import Evaluation
from berth.scheduler.scoring import strategy_named
from tests.numa.layouts import check_nothing_is_given_twice, guest, numa_host
from tests.support.fleets import apply, book, build, hosts_of, order

BALANCED = strategy_named("balanced")


def cells(fleet, server):
    return [(c.node, c.cpus, c.memory_mb, c.page_size_kb) for c in cell_views(fleet, server.id)]


def booked(fleet, **request):
    (server,) = book(fleet, "balanced", **request).servers
    return server


def refusal(fleet, **request):
    return book(fleet, **request).decision.refusal.message


def provider(fleet, name):
    return fleet.named(Provider, name)[0]


def test_a_booking_names_its_nodes_threads_and_pages():
    fleet = build(hosts=[numa_host("n1", huge_pages={"1GB": 8, "2m": 512})])
    specs = {"numa_nodes": 2, "mem_page_size": "large", "emulator_threads_policy": "isolate"}
    server = booked(fleet, **guest(4, 4096, **specs))
    assert cells(fleet, server) == [(0, [0, 1, 2], 2048, 1 << 20), (1, [100, 101], 2048, 1 << 20)]
    assert list(server.allocations.values()) == [{"MEMORY_MB": 4096, "PCPU": 5}]
    first, _ = node_views(fleet, provider(fleet, "n1").id)
    assert first.free_cpus == [3, 4, 5, 6, 7]
    assert (first.free_huge_pages, first.free_small_pages_mb) == ({"2MB": 512, "1GB": 6}, 7168)


def test_an_odd_vcpu_takes_a_core_that_is_split_already():
    fleet = build(hosts=[numa_host("n1", nodes=1)])
    taken = [cells(fleet, booked(fleet, **guest(vcpus)))[0][1] for vcpus in (1, 2, 3)]
    assert taken == [[0], [2, 3], [1, 4, 5]]


@pytest.mark.parametrize(
    ("wanted", "why"),
    [
        (guest(8), "has 12 free dedicated threads, but only 6 on one node"),
        (guest(3, 3072, numa_nodes=3), "has 2 NUMA nodes, not the 3 needed"),
        (guest(1, 6144, mem_page_size="1GB"), "has 8,192 MB free in 1GB pages, but only 4,096 on"),
        (guest(1, 1024, mem_page_size="2MB"), "has 0 MB free in 2MB pages, not 1,024"),
        (guest(1, 1536, mem_page_size="1GB"), "cannot make 1,536 MB out of whole 1GB pages"),
        (guest(3, cpu_policy="shared", numa_nodes=1), "shared threads can take 3 more vCPUs"),
        (guest(1, 13_000, cpu_policy="shared", numa_nodes=1), "13,000 MB in small pages"),
    ],
)
def test_a_refusal_says_what_the_nodes_lack(wanted, why):
    fleet = build(hosts=[numa_host("n7", cores=3, huge_pages={"1GB": 4})])
    message = refusal(fleet, **wanted)
    assert "n7 " in message
    assert why in message


def test_a_host_without_a_layout_comes_last_and_is_not_known():
    plain = {"name": "old", "resources": numa_host("old")["resources"]}
    fleet = build(hosts=[plain, numa_host("new", nodes=1)])
    sure, unsure = book(fleet, count=2, **guest(8)).decision.choices
    assert (sure.host, sure.unverified) == ("new", ())
    assert unsure.host == "old"
    assert "has no layout" in unsure.unverified[0]

    apply(fleet, hosts=[numa_host("old")])
    check_nothing_is_given_twice(fleet)
    assert book(fleet, **guest(8)).decision.choices[0].unverified == ()


def test_pinned_cpus_that_nobody_placed_make_the_answer_not_known():
    fleet = build(hosts=[numa_host("n1")])
    held = {provider(fleet, "n1").id: {"PCPU": 2}}
    with Transaction(fleet) as tx:
        tx.put(Server("nova", 1, "p", "u", held, origin="placement"))
    assert "which threads" in book(fleet, **guest(2)).decision.choices[0].unverified[0]


def test_a_resize_does_not_count_the_servers_own_pins():
    fleet = build(hosts=[numa_host("n1", nodes=1)])
    server = booked(fleet, **guest(6))
    with Transaction(fleet) as tx:
        resize = Rebooking(changes={"demand": order(fleet, **guest(8)).demand})
        assert rebook(tx, server, BALANCED, resize).servers
    assert cells(fleet, server) == [(0, list(range(8)), 1024, 4)]


def test_a_server_arrives_on_the_very_threads_that_were_held_for_it():
    fleet = build(hosts=[numa_host("a"), numa_host("b")])
    server, other = (booked(fleet, host=name, **guest(2)) for name in "ab")
    target = {provider(fleet, "b").id: server.demand.resources}
    with Transaction(fleet) as tx:
        holder = hold(tx, server, target)
    held = cells(fleet, holder)
    assert held == [(0, [2, 3], 1024, 4)]
    with Transaction(fleet) as tx:
        delete_server(tx, other)
    with Transaction(fleet) as tx:
        release(tx, server.id)
        tx.put(replace(server, allocations=target))
    assert cells(fleet, server) == held
    assert holder_id(server.id) not in fleet.all(Pinning)


def test_novas_migration_takes_over_the_pins_of_its_instance():
    fleet = build(hosts=[numa_host("a")])
    booked(fleet, **guest(1))
    server = booked(fleet, **guest(2))
    held = cells(fleet, server)
    stand_in = Server("m", 99, "p", "u", server.allocations, origin="placement")
    with Transaction(fleet) as tx:
        tx.delete(server)
        tx.put(stand_in)
        tx.put(Migration("m", server.id))
    assert cells(fleet, stand_in) == held


def test_the_transaction_refuses_a_server_that_no_scheduler_was_asked_about():
    fleet = build(hosts=[numa_host("n1")])
    demand = order(fleet, **guest(10)).demand
    wide = Server("w", 1, "p", "u", {provider(fleet, "n1").id: demand.resources}, demand=demand)
    with pytest.raises(OverCapacity, match="room on its NUMA nodes"), Transaction(fleet) as tx:
        tx.put(wide)
    assert not fleet.all(Pinning)


@pytest.mark.parametrize(
    ("change", "why"),
    [({"pins": ((0, 0), (1, 7))}, "threads 0 on node 0"), ({"memory_mb": 4096}, "1GB pages")],
)
def test_the_transaction_refuses_a_thread_or_page_that_is_taken(change, why):
    fleet = build(hosts=[numa_host("n1", nodes=1, huge_pages={"1GB": 4})])
    _, server = (booked(fleet, **guest(2, mem_page_size="1GB")) for _ in range(2))
    pinning = fleet.all(Pinning)[server.id]
    with pytest.raises(OverCapacity, match=why), Transaction(fleet) as tx:
        tx.put(replace(pinning, cells=(replace(pinning.cells[0], **change),)))
    assert fleet.all(Pinning)[server.id] == pinning


def gpu_host(name, sockets=(0, 1)):
    """One GPU on the last node, and one whose node is not known."""
    children = [{"name": f"{name}_{gpu}", "resources": {"PGPU": 1}} for gpu in ("far", "near")]
    host = numa_host(name, children=children)
    for node, socket in zip(host["numa"], sockets, strict=True):
        node["socket"] = socket
    host["numa"][1]["devices"] = [f"{name}_near"]
    return host


def with_gpu(vcpus, policy):
    return guest(vcpus, pci_numa_affinity_policy=policy) | {"parts": [{"resources": {"PGPU": 1}}]}


@pytest.mark.parametrize(
    ("policy", "sockets", "fit"),
    [
        ("required", (0, 0), 0),
        ("socket", (0, 1), 0),
        ("socket", (0, 0), 1),
        ("legacy", (0, 1), 1),
        ("preferred", (0, 1), 2),
    ],
)
def test_device_policies_when_the_devices_node_is_full(policy, sockets, fit):
    full = {
        "name": "full",
        "host": "g",
        **guest(8),
        "numa": [{"node": 1, "cpus": [*range(100, 108)]}],
    }
    fleet = build(hosts=[gpu_host("g", sockets)], servers=[full])
    assert sum(len(book(fleet, **with_gpu(2, policy)).servers) for _ in range(3)) == fit


def test_a_guest_goes_to_its_devices_node_and_others_keep_away_from_it():
    fleet = build(hosts=[gpu_host("g")])
    request, root = order(fleet, **with_gpu(2, "required")), provider(fleet, "g").id
    far = {root: request.demand.resources, provider(fleet, "g_far").id: {"PGPU": 1}}
    assert objection(fleet, request, far)
    server = booked(fleet, **with_gpu(2, "required"))
    assert provider(fleet, "g_near").id in server.allocations
    assert cells(fleet, server)[0][0] == 1
    assert cells(fleet, booked(fleet, **guest(2)))[0][0] == 0


def test_balanced_keeps_whole_nodes_for_large_guests():
    fleet = build(hosts=[numa_host("a"), numa_host("b")])
    for _ in range(4):
        booked(fleet, **guest(2))
    assert len(hosts_of(book(fleet, count=3, **guest(8)))) == 3


def random_guest(rng):
    nodes = rng.choice([1, 1, 2])
    specs = {"numa_nodes": nodes, "mem_page_size": rng.choice(["small", "large", "any"])}
    if rng.random() < 0.2:
        specs["cpu_policy"] = "shared"
    else:
        specs["cpu_thread_policy"] = rng.choice(["prefer", "require"])
        specs["emulator_threads_policy"] = rng.choice(["share", "share", "isolate"])
    request = guest(nodes * rng.randint(1, 3), nodes * rng.choice([512, 1024, 2048]), **specs)
    return request | {"parts": [{"resources": {"PGPU": 1}}] * (rng.random() < 0.15)}


def random_host(rng, name):
    pages = {"1GB": rng.randint(0, 4), "2MB": rng.choice([0, 768])}
    shape = rng.randint(1, 4), rng.randint(2, 5)
    return numa_host(name, *shape, smt=rng.choice([1, 2, 2, 4]), memory_mb=8192, huge_pages=pages)


@pytest.mark.parametrize("seed", range(6))
def test_under_churn_nothing_is_given_twice_and_counts_are_what_can_be_booked(seed):
    rng = random.Random(seed)
    hosts = [random_host(rng, f"h{n}") for n in range(3)] + [gpu_host("g")] * (seed % 2)
    fleet = build(hosts=hosts)
    for _ in range(30):
        request, servers = random_guest(rng), list(fleet.servers.values())
        evaluation = Evaluation.of(fleet, order(fleet, **request))
        room = HostRoom(evaluation, funnel_for(evaluation).passed)
        copy, filled = Fleet(fleet.records()), 0
        while book(copy, **request).servers:
            filled += 1
        assert room.fits.sum() <= filled <= room.at_most.sum()
        check_nothing_is_given_twice(copy)

        book(fleet, rng.choice(["balanced", "spread"]), count=rng.randint(1, 2), **request)
        with Transaction(fleet) as tx:
            if servers and rng.random() < 0.3:
                delete_server(tx, rng.choice(servers))
            elif servers:
                resize = Rebooking(changes={"demand": order(fleet, **request).demand})
                rebook(tx, rng.choice(servers), BALANCED, resize)
        check_nothing_is_given_twice(fleet)


@pytest.mark.parametrize("seed", range(10))
def test_the_count_is_exact_with_an_isolated_emulator_on_two_nodes(seed):
    rng, fleet = random.Random(seed), build(hosts=[numa_host("n1", cores=8)])
    for _ in range(3):
        book(fleet, **guest(rng.randint(1, 6), rng.choice([1024, 4096])))
    request = guest(2 * rng.randint(1, 2), 4096, numa_nodes=2, emulator_threads_policy="isolate")
    evaluation = Evaluation.of(fleet, order(fleet, **request))
    room = HostRoom(evaluation, funnel_for(evaluation).passed)
    while book(fleet, **request).servers:
        pass
    assert not room.patterns
    assert room.fits.sum() == room.at_most.sum() == len(fleet.servers) - 3


def test_a_host_that_takes_a_deleted_ones_row_does_not_take_its_nodes():
    fleet = build(hosts=[numa_host("a", cores=1), numa_host("b")])
    assert "b" in hosts_of(book(fleet, **guest(8)))
    with Transaction(fleet) as tx:
        delete_server(tx, *fleet.servers.values())
        delete_host(tx, provider(fleet, "b"))
    assert book(fleet, **guest(3)).decision.refusal
    apply(fleet, hosts=[numa_host("c", nodes=4, cores=1)])
    assert "c has 8 free dedicated threads, but only 2" in refusal(fleet, host="c", **guest(5))


def test_an_export_carries_layouts_and_pins_and_applies_twice():
    fleet = build(hosts=[gpu_host("g"), numa_host("n1", huge_pages={"1GB": 4})])
    gone = booked(fleet, name="gone", host="n1", **guest(3))
    specs = {"emulator_threads_policy": "isolate", "mem_page_size": "large"}
    kept = booked(fleet, name="kept", host="n1", **guest(2, **specs))
    with Transaction(fleet) as tx:
        delete_server(tx, gone)
    sections = msgspec.to_builtins(export_fleet(fleet, "p", servers=True))
    copy = build(**sections)
    assert copy.all(Pinning)[kept.id].cells == fleet.all(Pinning)[kept.id].cells
    assert msgspec.to_builtins(export_fleet(copy, "p", servers=True)) == sections
    again = apply(copy, **sections)
    assert (again.hosts.unchanged, again.servers.unchanged) == (2, 1)


def test_a_recorded_server_that_fits_no_node_is_taken_as_found():
    fleet = build(hosts=[numa_host("n1")], servers=[{"name": "w", "host": "n1", **guest(10)}])
    assert "which threads" in book(fleet, **guest(2)).decision.choices[0].unverified[0]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"node": 0}, "Node 0 is listed twice"),
        ({"shared": [1]}, "Thread 1 is listed twice"),
        ({"huge_pages": {"1GB": 17}}, "come to 17,408 MB"),
        ({"huge_pages": {"3MB": 1}}, "power of two"),
        ({"huge_pages": {"big": 1}}, "Write a page size as"),
        ({"huge_pages": {"2MB": 1, "2048kB": 1}}, "2MB is listed twice"),
        ({"devices": ["gpu"]}, "no child provider 'gpu'"),
    ],
)
def test_a_wrong_layout_is_refused(change, why):
    host = numa_host("n1")
    host["numa"][1] |= change
    with pytest.raises(Invalid, match=rf"hosts\[0\].numa.*{why}"):
        build(hosts=[host])
