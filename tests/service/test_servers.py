import pytest

from berth.model import journal
from berth.service.servers import idempotency as receipts
from berth.store import commit


def create(client, key=None, **request):
    headers = {"Idempotency-Key": key} if key else {}
    return client.post(
        "/servers", json={"name": "vm", "flavor": "small"} | request, headers=headers
    )


def names(client, **query):
    return [server["name"] for server in client.get("/servers", params=query).json()["servers"]]


def test_place_list_move_and_delete(admin):
    reply = create(admin, name="db", count=3, group="db", metadata={"owner": "ops"})
    assert reply.status_code == 201
    first, *_ = servers = reply.json()["servers"]
    assert sorted(server["host"][:2] for server in servers) == ["r0", "r1", "r2"]
    assert first["allocations"] == {first["host"]: {"VCPU": 2}}
    assert (first["flavor"], first["group"], first["metadata"]) == ("small", "db", {"owner": "ops"})
    assert names(admin) == ["db-1", "db-2", "db-3"]
    assert names(admin, host=first["host"], group="db") == ["db-1"]

    moved = admin.post("/servers/db-1/move").json()
    assert moved["host"] != first["host"]
    assert moved["host"][:2] == first["host"][:2]
    barred = admin.post("/servers/db-1/move", json={"host": servers[1]["host"]})
    assert barred.json()["error"]["cause"] == "group"

    assert admin.delete(f"/servers/{first['id']}").status_code == 204
    assert admin.get("/servers/db-1").status_code == 404
    assert admin.get("/groups/db").json()["members"] == 2
    assert admin.get(f"/hosts/{moved['host']}").json()["resources"]["VCPU"]["used"] == 0


def test_a_refusal_books_nothing_and_can_be_looked_up(admin):
    reply = create(admin, count=4, group="db")
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["cause"]) == (409, "no_valid_host", "group")
    assert names(admin) == []
    logged = admin.get(f"/decisions/{error['decision']}").json()
    assert logged["refusal"]["message"] == error["message"]


def test_explain_decides_as_booking_would_and_books_nothing(admin):
    request = {"name": "db", "count": 3, "flavor": "small", "group": "db"}
    choices = admin.post("/explain", json=request).json()["choices"]
    assert names(admin) == []
    assert admin.get("/decisions").json()["decisions"] == []
    booked = admin.post("/servers", json=request).json()
    assert [choice["host"] for choice in choices] == [s["host"] for s in booked["servers"]]
    assert admin.get(f"/decisions/{booked['decision']}").json()["choices"] == choices


def test_inline_amounts_override_the_flavor_and_traits_add(admin):
    (server,) = create(admin, resources={"VCPU": 3}).json()["servers"]
    assert server["allocations"] == {server["host"]: {"VCPU": 3}}
    assert "required and forbidden" in create(admin, traits=["!HW_CPU_X86_AVX2"]).text


def test_names_may_repeat_differ_in_case_and_hold_slashes(admin):
    for name in "a", "a", "A", "a ", "x/y/move":
        create(admin, name=name)
    assert admin.get("/servers/a").status_code == 409
    assert admin.get("/servers/A").json()["name"] == "A"
    assert admin.post("/servers/x%2Fy%2Fmove/move").json()["name"] == "x/y/move"


def test_pages(admin):
    create(admin, count=5)
    found, url = [], "/servers?limit=2"
    while url:
        page = admin.get(url).json()
        found.append([server["name"] for server in page["servers"]])
        url = page["next"]
    assert found == [["vm-1", "vm-2"], ["vm-3", "vm-4"], ["vm-5"]]


def test_a_retry_books_once(admin, ann):
    first = create(admin, key="k")
    assert create(admin, key="k").json() == first.json()
    assert create(admin, key="k", count=2).status_code == 409
    assert create(ann, key="k").json()["servers"][0]["id"] != first.json()["servers"][0]["id"]
    assert len(names(admin)) == 2


def test_a_refused_request_may_be_retried_with_its_key(admin):
    create(admin, name="filler", resources={"VCPU": 8}, count=6)
    assert create(admin, key="k").status_code == 409
    admin.delete("/servers/filler-1")
    assert create(admin, key="k").status_code == 201


def test_old_idempotency_keys_are_pruned(admin, monkeypatch):
    monkeypatch.setattr(receipts, "KEPT", 2)
    monkeypatch.setattr(receipts, "_PRUNE_EVERY", 1)
    for key in "abcca":
        create(admin, key=key)
    assert len(names(admin)) == 4


def test_events_follow_bookings_moves_and_deletions(admin):
    create(admin)
    admin.post("/servers/vm/move")
    admin.delete("/servers/vm")
    booked, moved, deleted = admin.get("/events?after=0").json()["events"]
    assert [e["type"] for e in (booked, moved, deleted)] == ["booked", "moved", "deleted"]
    assert moved["former_host"] == booked["server"]["host"] != deleted["server"]["host"]
    assert admin.get(f"/events?after={moved['number']}").json()["events"] == [deleted]


def test_a_follower_is_told_when_events_were_pruned(admin, monkeypatch):
    monkeypatch.setitem(journal.KEPT, journal.EVENTS, 3)
    monkeypatch.setattr(commit, "_PRUNE_EVERY", 1)
    create(admin, count=6)
    assert "after=3" in admin.get("/events?after=2").json()["error"]["message"]
    assert [event["number"] for event in admin.get("/events?after=3").json()["events"]] == [4, 5, 6]


def test_deleting_a_group_or_flavor_leaves_servers_movable(admin):
    create(admin, group="db")
    assert (
        admin.delete("/groups/db").status_code == admin.delete("/flavors/small").status_code == 204
    )
    moved = admin.post("/servers/vm/move").json()
    assert (moved["group"], moved["allocations"]) == (None, {moved["host"]: {"VCPU": 2}})


def test_hosts_are_disabled_enabled_and_deleted_when_empty(admin):
    host = create(admin).json()["servers"][0]["host"]
    assert admin.delete(f"/hosts/{host}").status_code == 409
    disabled = admin.post(f"/hosts/{host}/disable", json={"reason": "fan"}).json()
    assert (disabled["enabled"], disabled["disabled_reason"]) == (False, "fan")
    assert host not in {server["host"] for server in create(admin, count=20).json()["servers"]}
    assert admin.post(f"/hosts/{host}/enable").json()["disabled_reason"] is None
    admin.delete("/servers/vm")
    assert admin.delete(f"/hosts/{host}").status_code == 204
    assert len(admin.get("/hosts").json()["hosts"]) == 5


@pytest.mark.parametrize(
    ("request_", "field", "words"),
    [
        ({"flavor": "smal"}, ["flavor"], "Did you mean small?"),
        ({"group": "dbb"}, ["group"], "Did you mean db?"),
        ({"traits": ["HW_CPU_X86_AVX_2"]}, ["traits", 0], "Did you mean HW_CPU_X86_AVX2?"),
        ({"labels": {"rak": "!r0"}}, ["labels", "rak"], "Did you mean rack?"),
        ({"partition": "0"}, ["partition"], "Name the group"),
        ({"count": 1001}, ["count"], "1,000"),
        ({"parts": [{"resources": {"VCPU": 1}}] * 65}, ["parts"], "64"),
        ({"parts": [{"resources": {"VCPU": 0}}]}, ["parts", 0, "resources"], "above 0"),
    ],
)
def test_a_wrong_request_names_its_field(admin, request_, field, words):
    reply = create(admin, **request_)
    assert (reply.status_code, reply.json()["error"]["field"]) == (400, field)
    assert words in reply.json()["error"]["message"]


def test_bodies_past_the_limits_are_refused(admin):
    assert admin.post("/servers", content=b" " * (2 << 20)).status_code == 413
    assert "nested" in admin.post("/servers", content=b"[" * 100_000).text


def test_a_name_that_ends_in_a_slash_is_not_taken_for_another(admin):
    [kept] = create(admin, name="a").json()["servers"]
    create(admin, name="a/")
    assert admin.delete("/servers/a%2F").status_code == 204
    assert names(admin) == ["a"]
    assert admin.get(f"/servers/{kept['id']}/").json() == kept
    assert admin.get("/servers/").json()["servers"] == [kept]
    assert admin.post("/servers/a/move/").status_code == 200


@pytest.mark.parametrize("key", ["host", "rakc"])
def test_a_condition_on_a_label_that_no_host_has_is_refused(admin, key):
    labels = {key: "!r0h0"}
    for reply in create(admin, labels=labels), admin.post("/cpu-baseline", json={"labels": labels}):
        assert (reply.status_code, reply.json()["error"]["field"]) == (400, ["labels", key])
