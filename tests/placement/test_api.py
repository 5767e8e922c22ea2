"""What Placement's own suite cannot know about: races, groups, limits and Berth's other APIs."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.support.server import InProcess, Server

LATEST = {"OpenStack-API-Version": "placement 1.39"}


def holding(allocations, generation=None):
    return {
        "allocations": {key: {"resources": use} for key, use in allocations.items()},
        "project_id": "project",
        "user_id": "user",
        "consumer_generation": generation,
        "consumer_type": "INSTANCE",
    }


def add_hosts(api, count, **fleet):
    hosts = [{"name": f"n{number}", "resources": {"VCPU": 100}} for number in range(count)]
    api.post("/berth/v1/fleet", json={"hosts": hosts, **fleet}).raise_for_status()
    return [entry["uuid"] for entry in api.get("/resource_providers").json()["resource_providers"]]


def error_of(reply):
    (error,) = reply.json()["errors"]
    return error


def used(api, host):
    return api.get(f"/resource_providers/{host}/usages").json()["usages"]["VCPU"]


def test_150_claims_at_once_on_100_slots_give_exactly_100(tmp_path):
    with Server(tmp_path, "--workers", 2) as server, server.http(prefix="") as api:
        api.headers.update(LATEST)
        (host,) = add_hosts(api, 1)
        body = holding({host: {"VCPU": 1}})
        with ThreadPoolExecutor(150) as pool:
            replies = list(
                pool.map(lambda _: api.put(f"/allocations/{uuid4()}", json=body), range(150))
            )
        assert Counter(reply.status_code for reply in replies) == {204: 100, 409: 50}
        assert used(api, host) == 100
    for error in (error_of(reply) for reply in replies if reply.status_code == 409):
        assert "would exceed the capacity" in error["detail"]
        assert error["code"] == "placement.undefined_code"


def test_summaries_follow_every_kind_of_write(api):
    first, second = add_hosts(api, 2)

    def summaries():
        return api.get("/allocation_candidates?resources=VCPU:1").json()["provider_summaries"]

    assert summaries()[first]["resources"] == {"VCPU": {"capacity": 100, "used": 0}}
    consumer = f"/allocations/{uuid4()}"
    api.put(consumer, json=holding({first: {"VCPU": 7}}))
    assert summaries()[first]["resources"]["VCPU"]["used"] == 7
    api.delete(consumer)
    assert summaries()[first]["resources"]["VCPU"]["used"] == 0
    api.post("/berth/v1/hosts/n0/disable", json={})
    assert summaries()[first]["traits"] == ["COMPUTE_STATUS_DISABLED"]
    api.put(f"/resource_providers/{second}", json={"name": "n1", "parent_provider_uuid": first})
    assert summaries()[second]["root_provider_uuid"] == first
    api.delete(f"/resource_providers/{second}")
    _, third = add_hosts(api, 2)
    assert summaries().keys() == {first, third}


def test_successive_limited_requests_reach_every_host(api):
    hosts = add_hosts(api, 20)
    replies = (api.get("/allocation_candidates?resources=VCPU:1&limit=4") for _ in range(15))
    assert {host for reply in replies for host in reply.json()["provider_summaries"]} == set(hosts)


def test_the_randomising_option_shuffles(tmp_path):
    with InProcess(tmp_path, randomize_allocation_candidates=True) as berth:
        api = berth.http(prefix="")
        api.headers.update(LATEST)
        hosts = add_hosts(api, 30)
        reply = api.get("/allocation_candidates?resources=VCPU:1").json()
    order = [host for request in reply["allocation_requests"] for host in request["allocations"]]
    assert order != hosts
    assert sorted(order) == sorted(hosts)


class TestGroups:
    @pytest.fixture(autouse=True)
    def members(self, api):
        group = {"name": "apart", "rules": [{"policy": "anti-affinity"}]}
        hosts = add_hosts(api, 3, groups=[group])
        request = {"name": "db", "count": 2, "resources": {"VCPU": 1}, "group": "apart"}
        servers = api.post("/berth/v1/servers", json=request).json()["servers"]
        self.a, self.b = (server["id"] for server in servers)
        self.host_a, self.host_b = (hosts[int(server["host"][1:])] for server in servers)
        (self.spare,) = set(hosts) - {self.host_a, self.host_b}

    def move_b(self, api, host):
        generation = api.get(f"/allocations/{self.b}").json()["consumer_generation"]
        return api.put(f"/allocations/{self.b}", json=holding({host: {"VCPU": 1}}, generation))

    def test_a_claim_that_breaks_a_rule_is_no_concurrent_update(self, api):
        reply = self.move_b(api, self.host_a)
        assert reply.status_code == 409
        assert error_of(reply)["code"] == "placement.undefined_code"
        assert "anti-affinity" in error_of(reply)["detail"]
        assert self.move_b(api, self.spare).status_code == 204

    def test_a_migration_holds_the_members_place_until_it_ends(self, api):
        migration = str(uuid4())
        swap = {
            migration: holding({self.host_a: {"VCPU": 1}}),
            self.a: holding({self.spare: {"VCPU": 1}}, 1),
        }
        assert api.post("/allocations", json=swap).status_code == 204
        assert self.move_b(api, self.host_a).status_code == 409
        assert self.move_b(api, self.spare).status_code == 409
        api.delete(f"/allocations/{migration}")
        assert self.move_b(api, self.host_a).status_code == 204


def test_links_and_locations_keep_the_prefix(api):
    reply = api.post("/placement/resource_providers", json={"name": "n"})
    path = f"/placement/resource_providers/{reply.json()['uuid']}"
    assert reply.headers["location"] == f"http://berth.test{path}"
    assert reply.json()["links"][0] == {"rel": "self", "href": path}
    assert api.get("/placement").json() == api.get("/").json()


def test_renaming_a_class_carries_inventory_and_allocations(api):
    api.post("/berth/v1/fleet", json={"hosts": [{"name": "n", "resources": {"CUSTOM_A": 2}}]})
    api.post("/berth/v1/servers", json={"name": "s", "resources": {"CUSTOM_A": 1}})
    old = {"OpenStack-API-Version": "placement 1.2"}
    assert api.put("/resource_classes/CUSTOM_A", json={"name": "CUSTOM_B"}, headers=old).is_success
    assert api.get("/berth/v1/servers/s").json()["allocations"] == {"n": {"CUSTOM_B": 1}}
    assert api.get("/berth/v1/hosts/n").json()["resources"].keys() == {"CUSTOM_B"}


def test_a_name_that_a_flavor_uses_cannot_be_deleted(api):
    flavor = {"name": "f", "resources": {"CUSTOM_A": 1}, "traits": ["CUSTOM_T"]}
    api.post("/berth/v1/fleet", json={"flavors": [flavor]}).raise_for_status()
    for path in "/resource_classes/CUSTOM_A", "/traits/CUSTOM_T":
        reply = api.delete(path)
        assert reply.status_code == 409
        assert "flavor f" in error_of(reply)["detail"]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        (f"resources=VCPU:{10**30}", 200),
        (f"resources1=VCPU:{10**30}&resources2=VCPU:1&group_policy=none", 200),
        (f"resources=VCPU:1&limit={'9' * 5000}", 200),
        (f"resources=VCPU:{'9' * 5000}", 400),
        ("resources=VCPU:1&limit=x&limit=1", 400),
        ("resources=VCPU:1&limit=1%0A", 400),
        ("resources=%ff", 400),
        ("&".join(f"resources{n}=VCPU:1" for n in range(1, 200)) + "&group_policy=none", 400),
        ("resources=VCPU:1" + "&required=HW_NUMA_ROOT" * 2000, 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_odd_queries_get_an_answer(api, query, status):
    add_hosts(api, 1)
    assert api.get(f"/allocation_candidates?{query}").status_code == status


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"\xff\xfe", 400),
        (b'{"name": "\\ud800"}', 400),
        (b'{"name": "\xff"}', 400),
        (b'{"name": 1e999}', 400),
        (b'{"name": ' + b"9" * 5000 + b"}", 400),
        (b"[" * 100_000, 400),
        (b"[" * 500 + b"]" * 500, 400),
        (b" " * (2 << 20), 413),
        (b'{"name": ""}', 400),
        (b'{"name": "a\\u0000<b>"}', 200),
    ],
    ids=lambda value: str(value)[:20],
)
def test_odd_bodies_get_an_answer(api, body, status):
    reply = api.post(
        "/resource_providers", content=body, headers={"Content-Type": "application/json"}
    )
    assert reply.status_code == status


def test_odd_amounts_change_nothing_or_count_as_integers(api):
    (host,) = add_hosts(api, 1)
    path = f"/allocations/{uuid4()}"
    assert api.put(path, json=holding({host: {"VCPU": 10**30}})).status_code == 409
    assert api.put(path, json=holding({host: {"VCPU": 1e300}})).status_code == 409
    assert api.put(path, json=holding({host: {"VCPU": 2.0}})).status_code == 204
    assert used(api, host) == 2
    inventory = {"resource_class": "DISK_GB", "total": 2**31 - 1, "allocation_ratio": 3e38}
    assert api.post(f"/resource_providers/{host}/inventories", json=inventory).status_code == 201
    assert api.get("/allocation_candidates?resources=DISK_GB:1").json()["allocation_requests"]


def test_an_error_page_shows_markup_as_text(api):
    reply = api.delete("/allocations/<img src=x>", headers={"Accept": "text/html"})
    assert "&lt;img src=x&gt;" in reply.text
    assert "<img" not in reply.text


@pytest.mark.parametrize(
    "text",
    [
        "resources=VCPU:1&required=HW_CPU_X86_AVX2",
        "https://cloud/placement/allocation_candidates?resources=VCPU%3A1&required=HW_CPU_X86_AVX2",
        'INFO 10.0.0.1 "GET /placement/allocation_candidates?limit=1000&required=HW_CPU_X86_AVX2'
        '&resources=VCPU%3A1" status: 200 len: 53 microversion: 1.36',
    ],
)
def test_explain_takes_a_query_a_url_or_a_log_line(api, text):
    add_hosts(api, 2)
    found = api.post("/berth/v1/placement/explain", json={"query": text}).json()
    assert found["cause"] == "required=HW_CPU_X86_AVX2"
    assert [step["hosts"] for step in found["steps"]] == [2, 0]


def test_explain_refuses_a_bad_query_and_a_tenant(api):
    reply = api.post("/berth/v1/placement/explain", json={"query": "resources=COWS:1"})
    assert (reply.status_code, reply.json()["error"]["message"]) == (
        400,
        "No such resource class COWS.",
    )
    tenant = {"X-Auth-Token": "user:project"}
    reply = api.post(
        "/berth/v1/placement/explain", json={"query": "resources=VCPU:1"}, headers=tenant
    )
    assert reply.status_code == 403
