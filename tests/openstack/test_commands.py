"""`berth follow openstack`, `plan apply --openstack` and `doctor`, on a stand-in cloud."""

import signal
import subprocess
import time

import pytest

from berth import Client
from berth.client.follower import Follower
from berth.client.mover import Immovable, MoveRequest, MoveUncertain
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.credentials import from_cloud
from berth.integrations.openstack.mover import NovaMover
from berth.integrations.openstack.source import OpenStackFollower
from tests.support.commands import use_environment
from tests.support.openstack import Refusal
from tests.support.outside import BIN
from tests.support.server import Server

FOLLOW = "follow openstack --os-cloud fake --once"


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """Each test's first picture replaces the last test's cloud."""
    with Server(tmp_path_factory.mktemp("berth"), "--workers", 1) as server:
        yield server


@pytest.fixture(autouse=True)
def server(shared_server, no_other_cloud, monkeypatch):
    use_environment(monkeypatch, shared_server.env)


@pytest.fixture
def client():
    with Client() as opened:
        yield opened


@pytest.fixture
def cloud(fake):
    with OpenStackCloud(from_cloud("fake")) as opened:
        yield opened


def hosts(client):
    return {server.name: server.host for server in client.servers()}


def plan_and_apply(berth, goal):
    plan = berth.json(f"plan {goal}")
    berth(f"plan apply {plan['id']} --openstack --os-cloud fake")
    return [move for step in plan["plan"]["steps"] for move in step["moves"]]


def state(fake, id_):
    return fake.instances[id_]["OS-EXT-STS:vm_state"]


def test_a_drain_disables_the_service_and_keeps_each_state(fake, berth, client):
    ids = {name: fake.boot(name, "a", "small") for name in ("active", "paused", "stopped")}
    for name, id_ in ids.items():
        fake.change(id_, state=name)
    berth(FOLLOW)
    moves = plan_and_apply(berth, "drain a.cloud")
    assert {move["name"]: move["how"] for move in moves} == {
        "active": "live",
        "paused": "live",
        "stopped": "cold",
    }
    assert fake.services["a"]["status"] == "disabled"
    assert {name: state(fake, id_) for name, id_ in ids.items()} == {name: name for name in ids}
    assert hosts(client) == {name: f"{fake.host_of(id_)}.cloud" for name, id_ in ids.items()}
    assert "a.cloud" not in hosts(client).values()


def test_an_evacuation_outlives_a_refusal_which_later_plans_remember(fake, berth, client):
    fake.change(id_ := fake.boot("vm", "a", "small"), state="paused")
    fake.services["a"]["forced_down"] = True
    berth(FOLLOW)
    plan = berth.json("plan evacuate a.cloud")
    first = plan["plan"]["steps"][0]["moves"][0]["target"]
    fake.refused.add((id_, first.removesuffix(".cloud")))
    berth(f"plan apply {plan['id']} --os-cloud fake")
    assert hosts(client)["vm"] not in ("a.cloud", first)
    assert state(fake, id_) == "paused"

    checkup = berth.json("doctor", status=1)
    assert any(f"refused to move it to {first}" in note for note in checkup["notes"])
    assert [check["name"] for check in checkup["checks"] if check["count"]] == ["cloud"]
    (other,) = {"b.cloud", "c.cloud", "d.cloud"} - {first, hosts(client)["vm"]}
    drain = berth.json(f"plan drain {hosts(client)['vm']} --avoid {other}", status=3)
    assert "refused for it by openstack" in drain["plan"]["left"][0]["reason"]


def request(id_, **more):
    place = {"source": "a.cloud", "target": "b.cloud", "allocations": {}, "origin": "placement"}
    step = {"plan": "1", "step": 1, "group": None, "resumed": False}
    return MoveRequest(server=id_, name="vm", **place | step | more)


def test_a_move_that_outlasts_its_time_is_taken_over_and_not_sent_again(fake, berth, cloud, client):
    id_ = fake.boot("vm", "a", "small")
    berth(FOLLOW)
    migration = fake.begin_migration(id_, "b")
    mover = NovaMover(cloud, client, timeout=0.1)
    with pytest.raises(MoveUncertain, match="still busy"):
        mover.move(request(id_, resumed=True))
    fake.end_migration(migration)
    mover.move(request(id_, resumed=True))
    assert (hosts(client), len(fake.migrations)) == ({"vm": "b.cloud"}, 1)


def test_a_request_whose_reply_is_lost_is_followed_and_not_repeated(fake, berth, cloud, client):
    id_ = fake.boot("vm", "a", "small")

    def lose_the_reply(method, path):
        if path.endswith("/action"):
            fake.end_migration(fake.begin_migration(id_, "b"))
            raise Refusal(504)

    berth(FOLLOW)
    fake.meddle = lose_the_reply
    NovaMover(cloud, client, timeout=60).move(request(id_))
    assert (hosts(client), len(fake.migrations)) == ({"vm": "b.cloud"}, 1)


def test_nothing_is_reset_for_an_evacuation_from_a_host_that_nova_hears(fake, berth, cloud, client):
    fake.change(id_ := fake.boot("vm", "a", "small"), state="paused")
    berth(FOLLOW)
    with pytest.raises(Immovable, match="set --down a "):
        NovaMover(cloud, client, timeout=60).move(request(id_, how="restart"))
    assert state(fake, id_) == "paused"


def test_only_what_berth_disabled_is_enabled_again(fake, berth, cloud, client):
    fake.services["b"] |= {"status": "disabled", "disabled_reason": "fan"}
    berth(FOLLOW)
    mover = NovaMover(cloud, client, timeout=60)
    for host in "a.cloud", "b.cloud":
        mover.disable_host(host, "Maintenance.")
        mover.enable_host(host)
    assert [fake.services[host]["status"] for host in "ab"] == ["enabled", "disabled"]


def test_a_plan_is_not_applied_to_another_cloud(fake, berth):
    fake.boot("vm", "a", "small")
    berth(FOLLOW)
    plan = berth.json("plan drain a.cloud")
    fake.providers.clear()
    fake.consumers.clear()
    fake.add_host("a")
    assert "none of Berth's hosts" in berth.fails(f"plan apply {plan['id']} --os-cloud fake")
    assert fake.services["a"]["status"] == "enabled"


def test_two_followers_never_put_an_older_picture_over_a_newer(fake, cloud, client):
    id_ = fake.boot("vm", "a", "small")
    slow, quick = OpenStackFollower(cloud, client), OpenStackFollower(cloud, client)
    slow.catch_up()
    older = slow.read()
    fake.end_migration(fake.begin_migration(id_, "b"))
    fake.boot("new", "c", "small")
    quick.catch_up()
    slow.hand_over(older)
    assert hosts(client) == {"vm": "b.cloud", "new": "c.cloud"}
    fake.delete(id_)
    slow.catch_up()
    assert hosts(client) == {"new": "c.cloud"}


def test_answers_say_how_old_the_picture_is(fake, berth, cloud, client):
    picture = OpenStackFollower(cloud, client).read()
    follower = Follower(client, "openstack")
    for began in time.monotonic(), time.monotonic() - 7200:
        follower.hand_over(picture, began)
    (doubt,) = berth.json("capacity --flavor small")["unverified"]
    assert "Berth last read openstack at" in doubt
    assert "The picture of openstack is 2 hours old." in berth.errors
    assert "berth follow openstack" in berth("doctor", status=1)
    refusal = client.explain({"name": "vm", "resources": {"VCPU": 9_999}}).refusal
    assert "Berth last read openstack at" in refusal.message


def test_the_follower_outlives_an_outage_and_stops_when_told(fake, client):
    def refuse(*_):
        raise Refusal(400, "Out of order")

    command = [BIN / "berth", "follow", "openstack", "--os-cloud", "fake", "--interval", "1"]
    fake.boot("vm", "a", "small")
    with subprocess.Popen(command, stdout=-1, stderr=subprocess.STDOUT, text=True) as follower:
        try:
            assert "In step" in follower.stdout.readline()
            fake.meddle = refuse
            assert "Keeping the last picture" in follower.stdout.readline()
            assert hosts(client) == {"vm": "a.cloud"}
            fake.boot("new", "b", "small")
            fake.meddle = lambda *_: None
            assert "1 created" in next(line for line in follower.stdout if "In step" in line)
        finally:
            follower.send_signal(signal.SIGTERM)
    assert follower.returncode == 0


def test_sync_copies_an_aggregate_that_berth_itself_would_refuse(fake, berth):
    fake.aggregates["affinity_zone-r1"]["metadata"] |= {f"k{n}": "v" for n in range(200)}
    fake.aggregates["affinity_zone-r2"]["metadata"]["host"] = "x"
    synced = berth.json("nova sync --os-cloud fake --dry-run")
    (warning,) = synced["warnings"]
    assert (synced["aggregates"], "'host'" in warning) == (2, True)
