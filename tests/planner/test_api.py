"""Plans and capacity through the native API, with the real search process."""

import random
import time
from uuid import uuid4

import pytest

from berth.fleet.edits.moves import holder_id
from berth.model.records import PlanStatus, PlanText
from tests.support.server import InProcess

FLEET = {
    "hosts": [
        {"name": f"n{n}", "resources": {"VCPU": 8}, "labels": {"affinity_zone": f"rack-{n // 2}"}}
        for n in range(4)
    ],
    "flavors": [{"name": "small", "resources": {"VCPU": 2}}],
    "groups": [{"name": "web", "rules": [{"policy": "affinity", "scope": "affinity_zone"}]}],
}


class Cloud:
    def __init__(self, berth):
        self.http, self.placement = berth.http(), berth.http(prefix="/placement")
        self.placement.headers["OpenStack-API-Version"] = "placement 1.28"
        self.post("/fleet", **FLEET)

    def post(self, path, **body):
        response = self.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def book(self, name, host, vcpus=2, **fields):
        [server] = self.post("/servers", name=name, resources={"VCPU": vcpus}, **fields)["servers"]
        if server["host"] != host:
            self.post(f"/servers/{server['id']}/move", host=host)
        return server["id"]

    def plan(self, kind, *, stop=False, **goal):
        path = f"/plans/{self.post('/plans', kind=kind, **goal)['id']}"
        if stop:
            self.post(f"{path}/stop")
        while (view := self.http.get(path).json())["state"] == "planning":
            time.sleep(0.05)
        return path, view

    def claim(self, hosts):
        """One write as Nova's: each consumer gets 2 VCPU on its host, or nothing."""
        ids = {host["name"]: host["id"] for host in self.http.get("/hosts").json()["hosts"]}
        body = {}
        for consumer, host in hosts.items():
            held = self.placement.get(f"/allocations/{consumer}").json()
            body[consumer] = {
                "allocations": {ids[host]: {"resources": {"VCPU": 2}}} if host else {},
                "project_id": "p",
                "user_id": "u",
                "consumer_generation": held.get("consumer_generation"),
            }
        self.placement.post("/allocations", json=body).raise_for_status()

    def host(self, server):
        return self.http.get(f"/servers/{server}").json()["host"]

    def used(self):
        return [
            host["resources"]["VCPU"]["used"] for host in self.http.get("/hosts").json()["hosts"]
        ]


@pytest.fixture
def berth(tmp_path):
    with InProcess(tmp_path) as berth:
        yield berth


@pytest.fixture
def cloud(berth):
    return Cloud(berth)


def test_capacity_by_flavor_by_domain_and_after_a_failure(cloud):
    cloud.book("a", "n0", 4)
    [small] = cloud.http.get("/capacity?by=affinity_zone").json()["capacity"]
    assert (small["name"], small["fits"], small["limited_by"]) == ("small", 14, "VCPU")
    assert small["domains"] == [{"name": "rack-0", "fits": 6}, {"name": "rack-1", "fits": 8}]
    assert (
        cloud.post("/capacity", request={"name": "x", "flavor": "small", "group": "web"})["fits"]
        == 8
    )
    assert cloud.post("/capacity/failures")["survives"] is True


def test_a_move_is_booked_on_both_hosts_until_it_is_confirmed(cloud):
    server = cloud.book("a", "n0")
    path, view = cloud.plan("drain", names=["n0"])
    assert (view["state"], view["steps"], cloud.used()) == ("ready", 1, [2, 0, 0, 0])
    assert cloud.post(f"{path}/begin", step=1)["awaited"] == [server]
    assert (cloud.host("a"), cloud.used()) == ("n0", [2, 2, 0, 0])
    assert cloud.http.get("/hosts/n0").json()["enabled"] is False
    assert cloud.http.post("/servers/a/move").status_code == 409
    assert cloud.http.delete(path).status_code == 409
    assert "--resume" in cloud.http.post(f"{path}/begin", json={"step": 1}).text
    for _ in range(2):  # A repeat changes nothing.
        assert cloud.post(f"{path}/confirm", step=1, server=server)["state"] == "done"
    assert (cloud.host("a"), cloud.used()) == ("n1", [0, 2, 0, 0])
    event = cloud.http.get("/events").json()["events"][-1]
    assert (event["type"], event["former_host"], event["server"]["host"]) == ("moved", "n0", "n1")


def test_a_plan_made_stale_stops_at_the_first_step_that_no_longer_holds(cloud):
    cloud.book("a", "n0", 5), cloud.book("b", "n0", 3), cloud.book("c", "n3", 5)
    path, view = cloud.plan("drain", names=["rack-0"], scope="affinity_zone")
    first, second = (step["moves"][0] for step in view["plan"]["steps"])
    cloud.post(f"{path}/begin", step=1)
    cloud.post(f"{path}/confirm", step=1, server=first["server"])
    cloud.book("intruder", second["target"], 3)
    before = cloud.used()
    status = cloud.post(f"{path}/begin", step=2)
    assert (status["state"], status["done"], cloud.used()) == ("stale", 1, before)
    assert f"'b' cannot go to {second['target']}" in status["message"]
    assert "3 VCPU short" in status["message"]


def test_a_group_that_half_moved_is_booked_where_it_really_is_and_can_finish(cloud):
    a, b = cloud.book("a", "n0", group="web"), cloud.book("b", "n1", group="web")
    path, view = cloud.plan("drain", names=["rack-0"], scope="affinity_zone")
    assert [step["group"] for step in view["plan"]["steps"]] == ["web"]
    cloud.post(f"{path}/begin", step=1)
    assert sum(cloud.used()) == 8
    cloud.post(f"{path}/confirm", step=1, server=a)
    assert cloud.post(f"{path}/abort")["state"] == "failed"
    assert (sum(cloud.used()), cloud.host("b")) == (4, "n1")
    assert cloud.http.get("/groups/web").json()["in_breach"] is True
    assert cloud.post(f"{path}/begin", step=1)["awaited"] == [b]
    assert cloud.post(f"{path}/confirm", step=1, server=b)["state"] == "done"
    assert cloud.http.get("/groups/web").json()["in_breach"] is False


def test_no_member_joins_a_group_in_a_domain_that_it_may_be_leaving(cloud):
    a, b = cloud.book("a", "n0", 4, group="web"), cloud.book("b", "n1", 6, group="web")
    path, view = cloud.plan("drain", names=["n0"])
    assert [step["group"] for step in view["plan"]["steps"]] == ["web"]
    cloud.post(f"{path}/begin", step=1)
    late = {"name": "late", "flavor": "small", "group": "web"}
    assert cloud.http.post("/servers", json=late).json()["error"]["cause"] == "group"
    cloud.post(f"{path}/confirm", step=1, server=a)
    assert cloud.post("/servers", **late)["servers"][0]["host"] in ("n2", "n3")
    cloud.post(f"{path}/confirm", step=1, server=b)
    assert cloud.http.get("/groups/web").json()["in_breach"] is False


def test_a_move_whose_target_was_freed_by_hand_is_not_called_done(cloud):
    server = cloud.book("a", "n0")
    path, _ = cloud.plan("drain", names=["n0"])
    cloud.post(f"{path}/begin", step=1)
    cloud.placement.delete(f"/allocations/{holder_id(server)}").raise_for_status()
    reply = cloud.http.post(f"{path}/confirm", json={"step": 1, "server": server})
    assert (reply.status_code, cloud.host("a")) == (409, "n0")
    assert "berth plan abort" in reply.text


def test_deleting_a_moving_server_frees_both_ends(cloud):
    server = cloud.book("a", "n0")
    path, _ = cloud.plan("drain", names=["n0"])
    cloud.post(f"{path}/begin", step=1)
    cloud.http.delete("/servers/a")
    assert cloud.used() == [0, 0, 0, 0]
    assert cloud.post(f"{path}/confirm", step=1, server=server)["state"] == "done"


def test_a_drain_says_when_servers_arrived_after_it_was_planned(cloud):
    path, _ = cloud.plan("drain", names=["n0"])
    cloud.book("late", "n0")
    assert (
        cloud.post(f"{path}/begin", step=1)["message"] == "The drained hosts still hold 1 server."
    )


def test_a_batch_is_booked_whole_or_not_at_all(cloud):
    requests = [
        {"name": "a", "count": 3, "resources": {"VCPU": 5}},
        {"name": "b", "resources": {"VCPU": 3}},
    ]
    path, view = cloud.plan("batch", requests=requests)
    assert view["plan"]["figures"][0]["after"] == 3
    blocker = cloud.book("blocker", view["plan"]["steps"][0]["moves"][2]["target"], 8)
    assert cloud.post(f"{path}/begin", step=1)["state"] == "stale"
    assert sum(cloud.used()) == 8
    cloud.http.delete(f"/servers/{blocker}")
    assert cloud.post(f"{path}/begin", step=1)["state"] == "done"
    assert [s["name"] for s in cloud.http.get("/servers").json()["servers"]] == [
        "a-1",
        "a-2",
        "a-3",
        "b",
    ]
    assert cloud.http.post(f"{path}/begin", json={"step": 1}).status_code == 409

    path, view = cloud.plan("batch", requests=requests)
    assert (view["steps"], view["plan"]["left"][0]["name"]) == (0, "a")
    assert cloud.http.post(f"{path}/begin", json={"step": 1}).status_code == 409


def test_a_search_that_is_stopped_gives_its_best_plan_so_far(cloud):
    rng, classes = random.Random(0), ("MEMORY_MB", "DISK_GB", "PCPU")
    stock = dict.fromkeys(classes, 100)
    cloud.post("/fleet", hosts=[{"name": f"m{n}", "resources": stock} for n in range(200)])
    sizes = ({name: rng.randint(10, 50) for name in classes} for _ in range(300))
    requests = [{"name": "a", "resources": size} for size in sizes]
    _, view = cloud.plan("batch", stop=True, requests=requests, time_limit=600)
    assert (view["plan"]["ended"], len(view["plan"]["steps"][0]["moves"])) == ("interrupted", 300)


def test_a_search_whose_server_died_shows_as_failed(berth, cloud):
    def orphan(tx):
        tx.put(PlanText("7", '{"kind": "repair"}'))
        tx.put(PlanStatus("7", 7, "repair", "p", "u", "planning", updated_at=tx.now - 600))

    berth.service.store.write(orphan)
    assert cloud.http.get("/plans/7").json()["state"] == "failed"
    assert "Ask for the plan again" in cloud.http.post("/plans/7/begin", json={"step": 1}).text


def test_a_server_of_novas_is_watched_and_not_booked(cloud):
    instance, migration = str(uuid4()), str(uuid4())
    cloud.claim({instance: "n0"})
    path, _ = cloud.plan("drain", names=["n0"])
    cloud.post(f"{path}/begin", step=1)
    assert cloud.used() == [2, 0, 0, 0]
    # Between the hand-over and the claim of its target, the instance holds nothing.
    for write in {instance: "n0"}, {instance: None, migration: "n0"}, {instance: "n1"}:
        cloud.claim(write)
        assert cloud.post(f"{path}/confirm", step=1, server=instance)["awaited"] == [instance]
    cloud.placement.delete(f"/allocations/{migration}").raise_for_status()
    assert cloud.post(f"{path}/confirm", step=1, server=instance)["state"] == "done"


def test_a_like_instance_that_lands_on_the_source_is_not_taken_for_the_migration(cloud):
    instance, migration, newcomer = (str(uuid4()) for _ in range(3))
    cloud.claim({instance: "n0"})
    path, _ = cloud.plan("drain", names=["n0"])
    cloud.post(f"{path}/begin", step=1)
    for write in {instance: "n1", migration: "n0"}, {migration: None}, {newcomer: "n0"}:
        cloud.claim(write)
    assert cloud.post(f"{path}/confirm", step=1, server=instance)["state"] == "done"


def test_neither_end_of_a_migration_of_novas_is_planned_to_move(cloud):
    instance, migration = str(uuid4()), str(uuid4())
    cloud.claim({instance: "n0"})
    cloud.claim({instance: "n1", migration: "n0"})
    plan = cloud.plan("drain", names=["n0", "n1"])[1]["plan"]
    assert plan["steps"] == []
    assert ["under way" in left["reason"] for left in plan["left"]] == [True, True]


@pytest.mark.parametrize(
    ("goal", "status", "words"),
    [
        ({"kind": "drain", "names": ["m0"]}, 404, "There is no host 'm0'"),
        (
            {"kind": "drain", "names": ["rack0"], "scope": "affinity_zone"},
            404,
            "Did you mean rack-0",
        ),
        (
            {"kind": "drain", "names": ["a"], "scope": "affinity-zone"},
            400,
            "Did you mean affinity_zone",
        ),
        ({"kind": "drain", "names": ["rack-0"]}, 404, "Give the scope affinity_zone"),
        ({"kind": "drain", "names": []}, 400, "names"),
        ({"kind": "rebalance", "resources": ["VPCU"]}, 400, "Did you mean VCPU"),
        ({"kind": "rebalance", "time_limit": 1e9}, 400, "time_limit"),
        ({"kind": "rebalance", "pinned": ["nobody"]}, 404, "nobody"),
        ({"kind": "repair", "groups": ["wbe"]}, 404, "There is no group"),
        ({"kind": "repair", "command": "true"}, 400, "command"),
        (
            {"kind": "batch", "requests": [{"name": "a", "flavor": "smal"}]},
            400,
            "Did you mean small",
        ),
        ({"kind": "batch", "requests": [{"name": "a", "count": 1000}] * 11}, 413, "10,000"),
        ({"kind": "empty"}, 400, "kind"),
        ({}, 400, "kind"),
    ],
)
def test_a_wrong_goal_is_refused_at_once(cloud, goal, status, words):
    response = cloud.http.post("/plans", json=goal)
    assert (response.status_code, words in response.text) == (status, True), response.text
    assert cloud.http.get("/plans").json()["plans"] == []


def test_tenants_have_no_part_in_plans_or_capacity(berth, cloud):
    tenant = berth.http("alice:shop")
    for path in "/plans", "/plans/1", "/capacity":
        assert tenant.get(path).status_code == 403
    for path, body in [
        ("/plans", {"kind": "repair"}),
        ("/plans/1/stop", {}),
        ("/plans/1/begin", {"step": 1}),
        ("/plans/1/confirm", {"step": 1, "server": "a"}),
        ("/plans/1/abort", {}),
        ("/capacity", {"request": {"name": "x", "flavor": "small"}}),
        ("/capacity/failures", {}),
    ]:
        assert tenant.post(path, json=body).status_code == 403
