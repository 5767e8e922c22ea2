"""Servers and groups through Nova's API."""

from collections import Counter

import pytest

from tests.compute.cloud import nova_body

TENANT = "ann:shop"


def hosts_of(cloud, group):
    members = cloud(f"GET /v2.1/os-server-groups/{group}")["server_group"]["members"]
    return [cloud.host_of(member) for member in members]


def racks_of(cloud, group):
    return Counter(int(host[1:]) // 2 for host in hosts_of(cloud, group))


def act(server, **action):
    return f"POST /v2.1/servers/{server}/action", action


def test_the_scope_is_the_host_unless_given(cloud):
    group = cloud.group()
    cloud.boot(hints={"group": group}, min_count=2, max_count=9)
    assert sorted(hosts_of(cloud, group)) == [f"h{i}" for i in range(6)]


def test_max_server_per_host_counts_in_the_scope(cloud):
    group = cloud.group(scope="affinity_zone", max_server_per_host="2")
    why = cloud.refused(409, "POST /v2.1/servers", nova_body(hints={"group": group}, min_count=7))
    assert "Only 6 of 7 servers fit" in why
    assert hosts_of(cloud, group) == []
    cloud.boot(hints={"group": group}, min_count=6)
    assert racks_of(cloud, group) == {0: 2, 1: 2, 2: 2}


def test_a_partition_keeps_its_racks_to_itself(cloud):
    group = cloud.group(scope="affinity_zone")
    cloud.boot(hints={"group": group, "partition": "a"}, min_count=17)
    body = nova_body(hints={"group": group, "partition": "b"})
    assert "already uses" in cloud.refused(409, "POST /v2.1/servers", body)


def test_a_resize_in_place_counts_nothing_twice(cloud):
    cloud.flavor("six", vcpus=6)
    cloud.flavor("eight", vcpus=8)
    group = cloud.group(scope="affinity_zone")
    server = cloud.boot("six", {"group": group}, host="h5")
    cloud(*act(server, resize={"flavorRef": "eight"}))
    assert cloud(f"GET /berth/v1/servers/{server}")["allocations"]["h5"]["VCPU"] == 8
    cloud.refused(400, *act(server, resize={"flavorRef": "eight"}))


def test_a_resize_moves_if_it_must_and_keeps_to_its_zone(cloud):
    zone = [{"name": name, "labels": {"availability_zone": "east"}} for name in ("h4", "h5")]
    cloud("POST /berth/v1/fleet", {"hosts": zone})
    cloud.flavor("eight", vcpus=8)
    first, second = (cloud.boot(availability_zone="east:h4") for _ in range(2))
    cloud(*act(first, resize={"flavorRef": "eight"}))
    assert cloud.host_of(first) == "h5"
    assert "availability_zone=east" in cloud.refused(409, *act(second, migrate=None))
    cloud.boot(availability_zone="nova", min_count=16)
    cloud.refused(409, "POST /v2.1/servers", nova_body(availability_zone="nova"))
    assert "mean east" in cloud.refused(
        400, "POST /v2.1/servers", nova_body(availability_zone="eas")
    )


def test_a_live_migration_keeps_the_cpu_traits_that_the_server_started_with(cloud):
    avx, avx2 = "HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"
    hosts = [{"name": "h0", "traits": [avx]}, {"name": "h5", "traits": [avx, avx2]}]
    cloud("POST /berth/v1/fleet", {"hosts": hosts})
    server = cloud.boot(host="h0")
    live = act(server, **{"os-migrateLive": {"host": None, "block_migration": "auto"}})
    for host in "h5", "h0", "h5":  # It gains nothing from having run on h5.
        cloud(*live)
        assert cloud.host_of(server) == host
    assert "started with" in cloud.refused(409, *act(server, **{"os-migrateLive": {"host": "h1"}}))
    for host in "h1", "h5":  # A cold migration restarts it.
        cloud(*act(server, migrate={"host": host}))
    assert "started with" in cloud.refused(409, *live)


def test_deleting_a_group_leaves_its_servers_movable(cloud):
    group = cloud.group("affinity")
    server = cloud.boot(hints={"group": group}, min_count=2)
    cloud.refused(409, *act(server, migrate=None))
    before = cloud.host_of(server)
    cloud(f"DELETE /v2.1/os-server-groups/{group}")
    cloud(*act(server, migrate=None))
    assert cloud.host_of(server) != before


def test_hints_about_other_servers(cloud):
    anchor = cloud.boot(host="h3")
    assert cloud.host_of(cloud.boot(hints={"same_host": [anchor]})) == "h3"
    cloud.refused(409, "POST /v2.1/servers", nova_body(hints={"different_host": anchor}, host="h3"))
    cloud.refused(400, "POST /v2.1/servers", nova_body(hints={"same_host": anchor}), by=TENANT)


def test_paging_goes_on_when_the_last_server_seen_is_deleted(cloud):
    cloud.boot(min_count=5)
    names, path = [], "/v2.1/servers?limit=2"
    while path:
        page = cloud(f"GET {path}")
        for server in page["servers"]:
            names.append(server["name"])
            cloud(f"DELETE /v2.1/servers/{server['id']}")
        path = next((link["href"] for link in page.get("servers_links", ())), None)
    assert names == ["vm-5", "vm-4", "vm-3", "vm-2", "vm-1"]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("name=web", ["old-web", "web"]),
        ("name=^web$", ["web"]),
        ("name=^o.*b$", ["old-web"]),
        ("name=^(old-)?we[a-c]$", ["old-web", "web"]),
        ("name=a%2B(", ["a+("]),
        ("status=ERROR", []),
        ("tags=x", ["web"]),
        ("host=h1", ["old-web"]),
        ("changes-before=2001-01-01T00:00:00Z", []),
        ("sort_key=display_name&sort_dir=asc&limit=2", ["a+(", "old-web"]),
    ],
)
def test_searching(cloud, query, names):
    cloud.boot(name="web", host="h0", tags=["x"])
    cloud.boot(name="old-web", host="h1")
    cloud.boot(name="a+(", host="h2")
    assert [server["name"] for server in cloud(f"GET /v2.1/servers?{query}")["servers"]] == names


@pytest.mark.parametrize("plural", ["flavors", "os-hypervisors"])
def test_paging_of_flavors_and_hypervisors(cloud, plural):
    cloud.flavor("other")
    key = plural.removeprefix("os-")
    whole, first = (cloud(f"GET /v2.1/{plural}/detail{query}") for query in ("", "?limit=1"))
    second = cloud(f"GET {first[f'{key}_links'][0]['href']}")
    assert first[key] + second[key] == whole[key][:2]


def test_microversions(cloud):
    old = {"server_group": {"name": "g", "policies": ["soft-affinity"]}}
    cloud.refused(400, "POST /v2.1/os-server-groups", old, version="compute 2.14")
    shown = cloud("POST /v2.1/os-server-groups", old, version="compute 2.63")["server_group"]
    assert (shown["policies"], shown["metadata"]) == (["soft-affinity"], {})
    cloud.refused(400, "POST /v2.1/os-server-groups", old, version="compute 2.64")
    cloud.refused(406, "GET /v2.1/flavors", version="compute 2.101")
    cloud.refused(400, "GET /v2.1/flavors", version="compute two")
    path = f"GET /v2.1/servers/{cloud.boot()}"
    assert cloud(path, version="compute 2.46")["server"]["flavor"]["id"] == "small"
    assert cloud(path, version="compute latest")["server"]["flavor"]["vcpus"] == 2


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (nova_body("smal"), "Did you mean small?"),
        (nova_body(hints={"group": "none"}), "There is no group"),
        (nova_body(hints={"partiton": "1"}), "Did you mean partition?"),
        (nova_body(hints={"partition": "1"}), "Name the group too"),
        (nova_body(min_count=3, max_count=2), "min_count must not be above"),
        (nova_body(max_count=1001), "1,000"),
        ({"server": {"name": "vm"}}, "flavorRef"),
        ([], "mapping"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(cloud, body, advice):
    assert advice in cloud.refused(400, "POST /v2.1/servers", body)


def test_wrong_group_rules(cloud):
    for policy, rules, advice in (
        ("anti-affinity", {"scope": "affinity-zone"}, "Did you mean affinity_zone?"),
        ("anti-affinity", {"scop": "host"}, "Did you mean scope?"),
        ("affinity", {"max_server_per_host": "2"}, "Only anti-affinity"),
    ):
        body = {"server_group": {"name": "g", "policy": policy, "rules": rules}}
        assert advice in cloud.refused(400, "POST /v2.1/os-server-groups", body, by=TENANT)


def test_running_a_machine_is_not_on_offer(cloud):
    assert "does not do this (DELETE)" in cloud.refused(405, "DELETE /v2.1/os-services/h0")
    server = cloud.boot()
    for call in (
        act(server, **{"os-stop": None}),
        (f"POST /v2.1/servers/{server}/remote-consoles", {}),
        ("GET /v2.1/os-keypairs", None),
        (f"PUT /v1/servers/{server}/states/power", {"target": "on"}),
    ):
        assert "Berth does not do this" in cloud.refused(400, *call)


def test_what_ansible_needs_to_create_a_server_and_find_it_unchanged(cloud):
    assert [image["name"] for image in cloud("GET /image/v2/images")["images"]] == ["any"]
    server = cloud.boot(imageRef="any")
    assert cloud(f"GET /v2.1/servers/{server}")["server"]["addresses"] == {"none": []}
    assert cloud(f"GET /v2.1/servers/{server}/os-security-groups") == {"security_groups": []}
