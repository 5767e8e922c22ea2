"""From a cloud's APIs to a fleet, round after round."""

import random

import pytest
from msgspec.structs import replace

from berth.client.follower import changes
from berth.fleet.edits.reconcile import reconcile
from berth.fleet.fleet import Fleet
from berth.fleet.transaction import Transaction
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.credentials import from_cloud
from berth.integrations.openstack.source import OpenStackSource, read_fleet
from berth.model.errors import BerthError
from berth.model.names import DISABLED
from berth.model.nova_settings import NovaSettings
from berth.model.records import HostFacts, Pinning, Server, Source
from berth.planner.report.hardware import room_by_flavor
from tests.support.openstack import Refusal

SETTINGS = NovaSettings()


@pytest.fixture
def cloud(fake):
    with OpenStackCloud(from_cloud("fake")) as opened:
        yield opened


def fleet_of(cloud):
    return read_fleet(cloud, SETTINGS)[0]


def test_an_instance_brings_its_flavor_image_zone_and_state(fake, cloud):
    fake.add_flavor("ssd", 2, 4096, {"aggregate_instance_extra_specs:ssd": "true"})
    fake.add_image("windows", {"trait:CUSTOM_WINDOWS": "required"})
    id_ = fake.boot("desk\x1b", "a", "ssd", image="windows", pinned_availability_zone="east")
    fake.change(id_, state="stopped")
    fleet = fleet_of(cloud)
    server = fleet.servers[id_]
    assert (server.name, server.project, server.power) == ("desk", "shop", "stopped")
    assert (server.flavor, fleet.host_of(server).name, server.pinned) == ("id-ssd", "a.cloud", None)
    assert server.demand.traits.required == {"CUSTOM_WINDOWS"}
    labels = {label.key: label.condition() for label in server.demand.labels}
    assert (labels, server.demand.unverified) == ({"ssd": "true", "availability_zone": "east"}, ())
    assert {method for method, path in fake.calls if "identity" not in path} == {"GET"}


def test_an_old_nova_is_taken_to_hold_instances_to_their_zones(fake):
    fake.microversion = 64
    id_ = fake.boot("vm", "a", "small", **{"OS-EXT-AZ:availability_zone": "east"})
    with OpenStackCloud(from_cloud("fake")) as cloud:
        assert [c.condition() for c in fleet_of(cloud).servers[id_].demand.labels] == ["east"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"locked": True}, "locked"),
        ({"task": "image_uploading"}, "image_uploading"),
        ({"state": "suspended"}, "SUSPENDED"),
        ({"state": "soft-delete", "status": "SOFT_DELETED"}, "SOFT_DELETED"),
    ],
)
def test_what_nova_would_not_migrate_is_pinned_and_no_orphan(fake, cloud, change, reason):
    fake.change(id_ := fake.boot("vm", "a", "small"), **change)
    server = fleet_of(cloud).servers[id_]
    assert (reason in server.pinned, server.orphaned) == (True, False)


def test_hidden_needs_are_named_where_they_could_matter(fake, cloud):
    fake.add_host("odd", traits=["CUSTOM_LICENSED"])
    ids = {
        "hint": fake.boot("vm", "a", "small", scheduler_hints={"same_host": ["x"], "group": ["g"]}),
        "image": fake.boot("vm", "odd", "small", image="deleted"),
        "volume": fake.boot("vm", "odd", "small", image=""),
        "NET_BW_EGR_KILOBIT_PER_SEC": fake.boot("vm", "b", "small"),
    }
    harmless = fake.boot("vm", "a", "small", image="deleted")
    bandwidth = {"NET_BW_EGR_KILOBIT_PER_SEC": 100}
    fake.providers[fake.node("b")]["inventories"] |= {name: {"total": 1000} for name in bandwidth}
    fake.allocate(port := ids[min(bandwidth)], "b", fake.amounts(port) | bandwidth)
    servers = fleet_of(cloud).servers
    for word, id_ in ids.items():
        (sentence,) = servers[id_].demand.unverified
        assert word in sentence
    assert servers[harmless].demand.unverified == ()
    assert "DISK_GB" not in servers[ids["volume"]].demand.totals()
    assert servers[port].demand.totals().items() >= bandwidth.items()


def test_evacuations_migrations_and_orphans_are_told_apart(fake, cloud):
    evacuated, moving, bare = (fake.boot(name, "a", "small") for name in ("one", "two", "three"))
    fake.evacuate(evacuated, "b")
    migration = fake.begin_migration(moving, "c")["uuid"]
    fake.allocate(orphan := fake.new_id(), "d", {"VCPU": 1})
    fake.free(bare)
    fleet = fleet_of(cloud)
    assert fleet.host_of(fleet.servers[evacuated]).name == "b.cloud"
    assert len(fleet.servers[evacuated].allocations) == 2
    assert list(fleet.stand_ins[moving]) == [migration]
    assert [server.id for server in fleet.servers.values() if server.orphaned] == [orphan]
    assert fleet.host_of(fleet.servers[bare]).name == "a.cloud"
    assert "heal_allocations" in fleet.all(Source)["openstack"].faults[0].command


def test_an_instance_that_awaits_a_target_stays_on_its_host(fake, cloud):
    fake.begin_migration(id_ := fake.boot("vm", "a", "small"), "b")
    fake.free(id_)
    (server,) = fleet_of(cloud).servers.values()
    assert (server.id, list(server.allocations)) == (id_, [fake.node("a")])
    assert "migrating" in server.pinned


def test_as_placement_berth_keeps_its_allocations_and_its_own_servers(fake, cloud):
    novas = fake.boot("novas", "a", "small")
    fake.allocate(own := fake.new_id(), "b", {"VCPU": 1})
    fleet, later = fleet_of(cloud), {fake.node("c"): {"VCPU": 2}}
    with Transaction(fleet) as tx:
        tx.put(Server(novas, 1, "shop", "ann", later, origin="placement"))
        tx.put(booked := Server(own, 2, "shop", "ann", {fake.node("b"): {"VCPU": 1}}, name="own"))
        reconcile(tx, "openstack", replace(OpenStackSource(cloud).read(SETTINGS), annotate=True))
    assert (fleet.servers[novas].name, fleet.servers[novas].allocations) == ("novas", later)
    assert fleet.servers[own] == booked


def test_an_instance_that_moves_while_providers_are_read_is_seen_once(fake, cloud):
    id_, moves = fake.boot("vm", "a", "small"), []

    def move_once_a_is_read(_, path):
        if (
            not moves
            and ("GET", f"/placement/resource_providers/{fake.node('a')}/allocations")
            in fake.calls[:-1]
        ):
            moves.append(fake.end_migration(fake.begin_migration(id_, "z")))

    for host in "efghijklz":
        fake.add_host(host)
    fake.meddle = move_once_a_is_read
    assert (fleet_of(cloud).servers[id_].allocations.keys(), len(moves)) == ({fake.node("z")}, 1)


def test_hosts_take_their_state_from_nova_even_past_an_unmapped_node(fake, cloud):
    fake.unmapped.add("b")  # On the first page, which then has no link.
    fake.services["c"]["forced_down"] = True
    fake.services["d"] |= {"status": "disabled", "disabled_reason": "fan"}
    fleet = fleet_of(cloud)
    states = {h.name[0]: (fleet.is_down(h.id), h.disabled_reason) for h in fleet.hosts()}
    assert "no compute node" in states.pop("b")[1]
    assert states == {"a": (False, None), "c": (True, None), "d": (False, "fan")}
    assert DISABLED in fleet.providers[fake.node("d")].traits


def test_only_instances_with_a_topology_are_asked_for_theirs_and_only_once(fake, cloud):
    fake.add_flavor("numa", 2, 4096, {"hw:numa_nodes": "1"})
    fake.boot("plain", "a", "small")
    id_ = fake.boot("numa", "a", "numa")
    node = {"host_node": 1, "memory_mb": 4096, "vcpu_set": [0, 1], "cpu_pinning": {}}
    fake.topologies[id_] = {"nodes": [node], "pagesize_kb": None}
    source = OpenStackSource(cloud)
    source.read(SETTINGS)
    source.read(SETTINGS)
    assert [path for _, path in fake.calls if "topology" in path] == [
        f"/compute/v2.1/servers/{id_}/topology"
    ]
    (cell,) = fleet_of(cloud).all(Pinning)[id_].cells
    assert (cell.node, cell.shared) == (1, (0, 1))


def test_a_flavor_that_tests_capabilities_gets_novas_facts(fake, cloud):
    assert not fleet_of(cloud).all(HostFacts)
    fake.add_flavor("aes", 16, 4096, {"capabilities:cpu_info:features": "<all-in> aes"})
    fake.providers[fake.node("b")]["cpu_info"] = {"features": ["aes", "avx"]}
    assert {each.name: each.fits for each in room_by_flavor(fleet_of(cloud))}["aes"] == 1


def test_a_quiet_round_reads_little(fake, cloud):
    fake.page = 1000
    for n in range(80):
        fake.add_host(f"h{n}")
        fake.boot(f"vm{n}", f"h{n}", "small")
    source = OpenStackSource(cloud)
    first, calls = source.read(SETTINGS), len(fake.calls)
    assert changes(first, source.read(SETTINGS)).servers == []
    assert len(fake.calls) - calls < calls / 10


def contents(fleet):
    """Without what depends on the order in which records came."""
    unnumbered = {"number": 0, "generation": 0, "created_at": 0, "updated_at": 0}
    return (
        {
            id_: replace(each, **unnumbered)
            for id_, each in (fleet.providers | fleet.servers).items()
        },
        {id_: each.groups for id_, each in fleet.memberships.items()},
        dict(fleet.migrations),
        {host.id for host in fleet.hosts() if fleet.is_down(host.id)},
    )


def stir(fake, rng, under_way):
    """One thing that happens in a cloud."""
    idle = [i for i, s in fake.instances.items() if s["status"] == "ACTIVE" and i in fake.consumers]
    idle = [i for i in idle if not fake.instances[i]["OS-EXT-STS:task_state"]]
    host, id_ = rng.choice(list(fake.services)), rng.choice(idle or [None])
    match rng.randrange(8):
        case 0 if id_:
            fake.delete(id_)
        case 1 if id_ and host != fake.host_of(id_):
            under_way.append(fake.begin_migration(id_, host))
        case 2 if under_way:
            fake.end_migration(under_way.pop(0))
        case 3 if id_:
            fake.evacuate(id_, host)
        case 4:
            fake.services[host]["forced_down"] ^= True
        case 5 if orphans := sorted(
            fake.consumers.keys() - fake.instances.keys() - {m["uuid"] for m in under_way}
        ):
            fake.free(orphans[0])
        case 5:
            fake.allocate(fake.new_id(), host, {"VCPU": 1})
        case 6:
            fake.add_group("g", "anti-affinity", [fake.boot("member", host, "small")])
        case _:
            fake.boot("vm", host, "small")


def test_changes_add_up_to_a_fresh_reading_whichever_call_fails(fake, cloud):
    fake.page, rng, under_way = 10, random.Random(1), []
    source, fleet, sent = OpenStackSource(cloud), Fleet(), None
    for _ in range(15):
        for _ in range(4):
            stir(fake, rng, under_way)
        fails_at = len(fake.calls) + rng.randint(1, 10)

        def fail(*_, fails_at=fails_at):
            if len(fake.calls) == fails_at:
                raise Refusal(400)

        fake.meddle, before = fail, source.reading
        with pytest.raises(BerthError):
            source.read(SETTINGS)
        assert source.reading is before
        picture = source.read(SETTINGS)
        with Transaction(fleet) as tx:
            reconcile(tx, "openstack", changes(sent, picture) if sent else picture)
        sent = picture
        assert contents(fleet) == contents(fleet_of(cloud))
