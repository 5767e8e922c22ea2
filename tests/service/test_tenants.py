import re

from berth.model import journal
from berth.store import commit
from tests.support.fleets import group
from tests.support.server import InProcess

REQUEST = {"name": "vm", "flavor": "small", "group": "mine"}


def test_a_project_sees_only_its_own(ann, bob, admin):
    group_id = ann.post("/groups", json=group("mine", ("anti-affinity", "rack"))).json()["id"]
    booked = ann.post("/servers", json=REQUEST).json()
    server_id = booked["servers"][0]["id"]
    for plural in "servers", "groups", "events", "decisions":
        assert ann.get(f"/{plural}").json()[plural]
        assert bob.get(f"/{plural}").json()[plural] == []
    for path in f"/servers/{server_id}", "/servers/vm", f"/groups/{group_id}", "/groups/mine":
        assert (bob.get(path).status_code, bob.delete(path).status_code) == (404, 404)
        assert admin.get(path).status_code == 200
    assert bob.get(f"/decisions/{booked['decision']}").status_code == 404
    assert bob.post(f"/servers/{server_id}/move").status_code == 404
    assert bob.post("/servers", json=REQUEST | {"group": group_id}).status_code == 400
    assert "mean" not in bob.get("/groups/mina").text
    assert bob.get("/servers?project=acme").status_code == 403


def test_tenants_never_see_the_names_of_hosts_or_racks(ann):
    ann.post("/groups", json=group("mine", ("anti-affinity", "rack"), ("anti-affinity", "host")))
    replies = [
        ann.post("/servers", json=REQUEST),
        ann.post("/servers", json=REQUEST | {"count": 3}),
        ann.post("/explain", json=REQUEST),
        ann.post("/explain", json=REQUEST | {"count": 3}),
        ann.post("/servers/vm/move"),
        *map(ann.get, ["/servers", "/servers/vm", "/groups/mine", "/events", "/decisions"]),
    ]
    assert [reply.status_code for reply in replies] == [201, 409, *[200] * 8]
    assert "6 are in racks that group mine already uses." in replies[1].text
    assert [re.findall(r"\br\d", reply.text) for reply in replies] == [[]] * len(replies)
    assert ann.get("/hosts").status_code == ann.get("/servers?host=r0h0").status_code == 403
    assert ann.post("/servers/vm/move", json={"host": "r0h0"}).status_code == 403


def test_opaque_ids_are_stable_within_a_project_and_differ_between_them(ann, bob, admin):
    for name in "r0h1", "r1h0", "r1h1", "r2h0", "r2h1":
        admin.post(f"/hosts/{name}/disable")
    request = {"name": "vm", "flavor": "small"}
    seen = [c.post("/servers", json=request).json()["servers"][0]["host"] for c in (ann, ann, bob)]
    assert seen[0] == seen[1] != seen[2]


def test_only_an_admin_can_make_a_label_a_scope(ann, admin):
    admin.post("/fleet", json={"hosts": [{"name": "r0h0", "labels": {"row": "a"}}]})
    wanted = group("g", ("affinity", "row"))
    assert "Unknown scope 'row'" in ann.post("/groups", json=wanted).text
    admin.post("/fleet", json={"scopes": ["row"]})
    assert ann.post("/groups", json=wanted).status_code == 201


def test_tokens_have_roles_are_stored_hashed_and_can_be_revoked(berth, admin, tmp_path):
    def token(role):
        body = {"name": role, "project": "acme", "role": role}
        return admin.post("/tokens", json=body).json()["secret"]

    secrets = {role: token(role) for role in ("member", "reader")}
    request = {"name": "vm", "flavor": "small"}
    with InProcess(tmp_path, db=berth.service.settings.db, auth="token") as guarded:
        member, reader = guarded.http(secrets["member"]), guarded.http(secrets["reader"])
        assert member.post("/servers", json=request).status_code == 201
        assert reader.post("/servers", json=request).status_code == 403
        assert reader.get("/servers/vm").json()["project"] == "acme"
        bearer = {"Authorization": f"Bearer {secrets['reader']}"}
        assert guarded.http(None).get("/servers", headers=bearer).status_code == 200
        assert guarded.http(None).get("/servers").status_code == 401
        assert guarded.http("admin").get("/servers").status_code == 401
        assert admin.delete("/tokens/member").status_code == 204
        assert member.get("/servers").status_code == 401
        with guarded.service.store.read() as fleet:
            assert secrets["reader"] not in repr(fleet.records()) + admin.get("/tokens").text


def test_a_private_flavor_does_not_exist_for_other_projects(berth, ann, admin):
    flavor = {"name": "secret", "vcpus": 1, "ram": 1, "disk": 0}
    flavor["os-flavor-access:is_public"] = False
    admin.post(admin.base_url.join("/v2.1/flavors"), json={"flavor": flavor}).raise_for_status()
    for path in "/servers", "/explain":
        assert "no flavor" in ann.post(path, json={"name": "vm", "flavor": "secret"}).text
        assert "secret" not in ann.post(path, json={"name": "vm", "flavor": "secre"}).text
        assert "secret" in admin.post(path, json={"name": "vm", "flavor": "secre"}).text


def test_a_busy_project_does_not_put_a_quiet_ones_follower_behind(ann, bob, monkeypatch):
    monkeypatch.setitem(journal.KEPT, journal.EVENTS, 3)
    monkeypatch.setattr(commit, "_PRUNE_EVERY", 1)
    request = {"name": "vm", "flavor": "small"}
    ann.post("/servers", json=request)
    bob.post("/servers", json=request | {"count": 6})
    assert ann.get("/events?after=1").json()["events"] == []
    assert "after=1" in ann.get("/events?after=0").json()["error"]["message"]
    ann.post("/servers", json=request)
    assert [event["number"] for event in ann.get("/events?after=1").json()["events"]] == [8]
    assert ann.get("/events?after=0").status_code == bob.get("/events?after=4").status_code == 409
