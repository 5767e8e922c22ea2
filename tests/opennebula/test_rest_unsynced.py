"""POST /opennebula with no set-up: Berth knows only the request."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from berth.integrations.opennebula.cloud import Vm
from berth.integrations.opennebula.external.dispatch import DispatchLimits, Waiting
from berth.integrations.opennebula.external.unsynced import spread
from tests.support.server import InProcess, Server


@pytest.fixture
def http(tmp_path):
    with InProcess(tmp_path) as berth, berth.http(None, "") as client:
        yield client


def pending(number, hosts, **more):
    capacity = {"CPU": 0.10000000149011612, "DISK_SIZE": 2048, "MEMORY": 1048576}
    return {"CAPACITY": capacity, "HOST_IDS": list(hosts), "ID": number, "STATE": "PENDING", **more}


def ask(http, *vms, **options):
    reply = http.post("/opennebula", json={"VMS": vms}, **options)
    assert reply.status_code == 200, reply.text
    return {entry["ID"]: entry["HOST_ID"] for entry in reply.json()["VMS"]}


def test_the_manuals_example_on_a_real_server(tmp_path):
    spelt = {"CAPACITY": {"CPU": 1.5, "MEMORY": 131072, "DISK": 1024}, "ATTRIBUTES": {"A": "b"}}
    vms = [pending(32, [3, 4, 5], **spelt), pending(33, [3, 4, 5], **spelt)]
    vms.append(pending(34, [4, 5], STATE="RUNNING", HOST_ID=3, **spelt))
    with Server(tmp_path) as server, server.http(None, "") as http:
        reply = http.post("/opennebula", json={"VMS": vms})
    hosts = {entry["ID"]: entry["HOST_ID"] for entry in reply.json()["VMS"]}
    assert sorted(hosts.values()) == [3, 4, 5]
    assert hosts[34] != 3
    assert int(reply.headers["Content-Length"]) == len(reply.content)
    assert reply.text == json.dumps(reply.json(), separators=(",", ":"))


def test_the_best_ranked_host_goes_first_and_the_batch_is_spread(http):
    hosts = ask(http, *(pending(n, [7, 0, 4]) for n in range(7)))
    assert [hosts[n] for n in range(3)] == [4, 0, 7]
    assert sorted(Counter(hosts.values()).values()) == [2, 2, 3]


def test_a_vm_is_never_sent_to_the_host_it_must_leave(http):
    assert ask(http, pending(1, [4, 3], HOST_ID=3), pending(2, [3], HOST_ID=3)) == {1: 4}


def test_a_proxy_may_hide_the_port_it_was_called_from(http):
    assert ask(http, pending(1, [4]), headers={"Forwarded": 'for="[::1]:_hidden"'}) == {1: 4}


def test_vms_without_hosts_are_left_out(http):
    assert ask(http) == ask(http, pending(1, [])) == {}


def test_one_absurd_vm_does_not_sink_the_request(http):
    absurd = pending(1, [], CAPACITY={"CPU": 1e308, "MEMORY": 2**63 - 1, "DISK_SIZE": None})
    assert ask(http, absurd, pending(2, [4])) == {2: 4}


def test_no_more_than_max_dispatch_by_priority(http):
    vms = [pending(n, range(50)) for n in range(50)]
    vms[49]["VM_ATTRIBUTES"] = {"USER_PRIORITY": "9"}
    assert sorted(ask(http, *vms)) == [*range(29), 49]


@pytest.mark.parametrize(("hop", "limit"), [("127.0.0.1", 16_000), ("192.0.2.7", 1_250)])
def test_the_reply_comes_in_one_piece(tmp_path, hop, limit):
    vms = [pending(10**6 + n, [n, n + 1]) for n in range(2_000)]
    with InProcess(tmp_path, opennebula_max_dispatch=0) as berth, berth.http(None, "") as http:
        reply = http.post("/opennebula", json={"VMS": vms}, headers={"X-Forwarded-For": hop})
    assert 0.8 * limit < len(reply.content) < limit


def test_workers_remember_each_others_answers(tmp_path):
    with InProcess(tmp_path) as one, InProcess(tmp_path) as other:
        first, second = one.http(None, ""), other.http(None, "")
        assert ask(first, pending(1, [3, 4, 5])) == {1: 5}
        for _ in range(3):
            assert ask(second, pending(1, [5, 4, 3])) == {1: 5}
        assert ask(second, pending(2, [3, 4, 5]), pending(3, [3, 4, 5])) == {2: 4, 3: 3}
        assert ask(first, pending(4, [3, 4, 5])) == {4: 5}
        assert ask(first, pending(1, [3, 4])) == {1: 4}


def test_a_rule_that_needs_a_sync_is_counted_once(http):
    strict = pending(1, [3], VM_ATTRIBUTES={"BERTH_TRAITS": "avx2"})
    for _ in range(2):
        assert ask(http, strict, pending(2, [4])) == {1: 3, 2: 4}
    status = http.get("/opennebula").json()
    assert (status["sync"], status["missed"]) == (None, 1)
    assert "berth_opennebula_rules_missed 1.0" in http.get("/metrics").text
    assert "--opennebula-url" in status["misses"][0]["reason"]


def test_a_token_is_needed_unless_noauth2(tmp_path):
    with InProcess(tmp_path) as berth, berth.http() as admin:
        tokens = {
            role: admin.post("/tokens", json={"name": role, "project": "p", "role": role}).json()
            for role in ("service", "member")
        }
    service, member = tokens["service"]["secret"], tokens["member"]["secret"]
    with InProcess(tmp_path, auth="token") as berth, berth.http(None, "") as http:
        for options, status in [
            ({}, 401),
            ({"auth": ("berth", "wrong")}, 401),
            ({"headers": {"Authorization": "Basic ???="}}, 401),
            ({"auth": ("berth", member)}, 403),
            ({"auth": ("berth", service)}, 200),
            ({"headers": {"X-Auth-Token": service}}, 200),
        ]:
            assert http.post("/opennebula", json={"VMS": []}, **options).status_code == status
            assert http.get("/opennebula", **options).status_code == status


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "it is empty"),
        ('{"VMS": [', "not valid JSON"),
        ('<!DOCTYPE A [<!ENTITY e "x">]><A>&e;</A>', "not valid JSON"),
        ("[" * 10_000, "nested"),
        ("{}", "VMS"),
        ('{"VMS": [{"ID": "one", "HOST_IDS": []}]}', "VMS[0].ID"),
        ('{"VMS": [{"ID": 1, "HOST_IDS": [1e99]}]}', "VMS[0].HOST_IDS[0]"),
        ('{"VMS": [{"ID": 1, "HOST_IDS": [1], "CAPACITY": {"CPU": -1}}]}', "CAPACITY.CPU"),
        ('{"VMS": [{"ID": 1, "HOST_IDS": [1], "ATTRIBUTES": {"GPU": []}}]}', "ATTRIBUTES.GPU"),
        ('{"VMS": [{"ID": 1, "HOST_IDS": [1]}, {"ID": 1, "HOST_IDS": [2]}]}', "listed twice"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_request_is_refused_with_its_cause(http, body, cause):
    reply = http.post("/opennebula", content=body)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]["message"]


def most_dispatchable(offers, room):
    if not offers:
        return 0
    first, *rest = offers
    tries = [1 + most_dispatchable(rest, room - Counter([host])) for host in first if room[host]]
    return max([most_dispatchable(rest, room), *tries])


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=3), max_size=7), st.integers(1, 2))
def test_as_many_vms_are_dispatched_as_any_answer_could_achieve(offers, per_host):
    waiting = [Waiting(Vm(n), hosts, False) for n, hosts in enumerate(offers)]
    proposals = spread(waiting, DispatchLimits(per_host, 30, 500), {}, "")
    assert all(proposal.host in offers[proposal.vm] for proposal in proposals)
    room = Counter(dict.fromkeys(range(4), per_host))
    dispatched = Counter(proposal.host for proposal in proposals) & room
    assert dispatched.total() == most_dispatchable(offers, room)


STOCK_SCHED_CONF = """
# MAX_VM: Maximum number of Virtual Machines scheduled in each scheduling action.
MAX_VM       = 5000
MAX_DISPATCH = 30   # Deploys
MAX_HOST     = 1
DEFAULT_SCHED = [
    POLICY = 1
]
#EXTERNAL_SCHEDULER = [ SERVER = "http://localhost:4567" ]
"""


def test_config_checks_the_real_file(command, monkeypatch, tmp_path):
    monkeypatch.setenv("BERTH_HOME", str(tmp_path))
    lines, path = command("config")[1], tmp_path / "sched.conf"

    def check(text):
        path.write_text(text)
        status, printed, log = command("config", "--check", path)
        return status, printed + log

    assert check(lines + STOCK_SCHED_CONF) == (0, f"{path} has all that Berth needs.\n")
    assert check(STOCK_SCHED_CONF + lines) == (
        1,
        "MAX_VM is '5000', but must be 1 to 499. A later line is ignored: the first counts.\n",
    )
    assert "EXTERNAL_SCHEDULER is missing.\nVM_ATTRIBUTE = " in check(STOCK_SCHED_CONF)[1]
    assert "TIMEOUT of EXTERNAL" in check(lines.replace("TIMEOUT = 30", "TIMEOUT = 5"))[1]
    assert "MAX_HOST is '4', but" in check(lines.replace("MAX_HOST = 1", 'max_host="4"'))[1]
    assert "The [ of LOG is never closed." in check("LOG = [ SYSTEM = file")[1]


def test_config_prints_lines_that_match_the_settings(command, monkeypatch, tmp_path):
    monkeypatch.setenv("BERTH_HOME", str(tmp_path))
    monkeypatch.setenv("BERTH_OPENNEBULA_MAX_HOST", "4")
    status, printed, _ = command("config", "--url", "https://berth.test/", "--token", "a/b")
    assert status == 0
    assert 'SERVER = "https://berth:a%2Fb@berth.test/opennebula", TIMEOUT = 30' in printed
    assert 'VM_ATTRIBUTE = "/VM/USER_TEMPLATE/BERTH_GROUP"\n' in printed
    assert "MAX_HOST = 4\nMAX_DISPATCH = 30\n" in printed
    assert printed.endswith("MAX_VM = 38\n")
