import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from berth import Client, home
from tests.support.commands import Commands, use_environment
from tests.support.outside import BIN
from tests.support.server import Server

FLEET = """\
hosts:
  - name: n1
    resources: {VCPU: {total: 8, allocation_ratio: 2}, MEMORY_MB: 8192}
    traits: [HW_CPU_X86_AVX2]
    labels: {affinity_zone: r1}
  - name: n2
    resources: {VCPU: 8, MEMORY_MB: 8192}
    labels: {affinity_zone: r2}
  - name: n3
    children:
      - {name: n3-0, resources: {VCPU: 4}, traits: [CUSTOM_FAST]}
      - {name: n3-1, resources: {VCPU: 4}}
flavors:
  - {name: small, resources: {VCPU: 2, MEMORY_MB: 2048}}
groups:
  - {name: db, rules: [{policy: anti-affinity, scope: affinity_zone}]}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), auth="token") as server:
        yield server


@pytest.fixture
def berth(server, monkeypatch, capsys, tmp_path):
    """The commands find the first start's admin token by themselves."""
    use_environment(monkeypatch, server.env)
    monkeypatch.chdir(tmp_path)
    Path("fleet.yaml").write_text(FLEET)
    commands = Commands(capsys)
    commands("fleet apply fleet.yaml")
    yield commands
    with Client(server.url) as client:
        for each, delete in [
            (client.servers, client.delete),
            (client.groups, client.delete_group),
            (client.flavors, client.delete_flavor),
            (client.hosts, client.delete_host),
        ]:
            for found in list(each()):
                delete(found.id)


def rows(text):
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("name", ["out.yaml", "out.json"])
def test_an_exported_fleet_applies_without_change(berth, name):
    berth("fleet export --out", name)
    assert Path(name).read_text() == berth("fleet export", *["--json"] * name.endswith("json"))
    assert rows(berth("fleet apply", name))[1:] == [
        ["hosts", "0", "0", "3"],
        ["flavors", "0", "0", "1"],
        ["groups", "0", "0", "1"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "where"),
    [
        (
            "bad.yaml",
            "hosts:\n- name: new\n- name: n1\n  traits:\n  - HW_CPU_X86_AVX_2",
            "line 5, hosts[1].traits[0]",
        ),
        ("bad.csv", "name,traits\nnew,\nn1,HW_CPU_X86_AVX_2", "line 3, traits"),
    ],
)
def test_what_only_the_server_finds_wrong_is_led_back_to_the_file(berth, name, text, where):
    before = berth("fleet export")
    Path(name).write_text(text)
    assert berth.fails("fleet apply", name) == (
        f"Error: {name}, {where}: Unknown trait 'HW_CPU_X86_AVX_2'. Did you mean HW_CPU_X86_AVX2?\n"
    )
    assert berth("fleet export") == before


def test_hosts_show_their_use_and_can_be_filtered(berth):
    berth("server place a -f small -t HW_CPU_X86_AVX2")
    assert rows(berth("host list")) == [
        ["NAME", "STATE", "SERVERS", "VCPU", "MEMORY_MB", "LABELS"],
        ["n1", "enabled", "1", "2/16", "2,048/8,192", "affinity_zone=r1"],
        ["n2", "enabled", "0", "0/8", "0/8,192", "affinity_zone=r2"],
        ["n3", "enabled", "0", "0/8", "-", "-"],
    ]
    found = berth.json("host list -l affinity_zone=!r1 -t !CUSTOM_FAST")["hosts"]
    assert [host["name"] for host in found] == ["n2"]
    found = berth.json("host list -l", "affinity_zone=test:s>= r2")["hosts"]
    assert [host["name"] for host in found] == ["n2"]
    assert "Did you mean CUSTOM_FAST?" in berth.fails("host list -t !CUSTOM_FSAT")
    assert "Did you mean affinity_zone?" in berth.fails("host list -l afinity_zone=r1")
    page = berth("host show n1")
    assert "8 in all, ratio 2" in page
    assert rows(page)[-1][:3] == ["a", "n1", "small"]


def test_hosts_are_disabled_enabled_and_deleted(berth):
    assert "There is no host 'n9'" in berth.fails("host disable n1 n9")
    assert berth.json("host list --disabled") == {"hosts": []}
    berth("host disable n1 n2 --reason", "new firmware")
    assert "new firmware" in berth("host show n2")
    assert "2 are disabled" in berth.fails("server place a -f small", status=3)
    berth("host enable n2")
    assert berth.json("server place a -f small")["servers"][0]["host"] == "n2"
    berth.fails("host delete n1 n2")
    berth("host delete n1")
    assert [row[0] for row in rows(berth("host list"))] == ["NAME", "n2", "n3"]


def test_a_flavor_with_parts_is_made_used_and_deleted(berth):
    berth("flavor create numa --part VCPU=3,CUSTOM_FAST --part VCPU=1")
    assert "VCPU=3 CUSTOM_FAST + VCPU=1" in berth("flavor list")
    berth("server place a -f numa -m owner=ops")
    assert rows(berth("server show a"))[-2:] == [["n3-0", "VCPU=3"], ["n3-1", "VCPU=1"]]
    berth("flavor delete numa")
    assert "There is no flavor" in berth.fails("flavor show numa")
    assert berth.json("server show a")["metadata"] == {"owner": "ops"}


def test_a_group_shows_its_domains_and_a_breach(berth):
    berth("group create g --rule anti-affinity:affinity_zone,max=2 --rule soft-affinity")
    assert "anti-affinity:affinity_zone,max=2 soft-affinity:host" in berth("group list")
    berth("server place db -n 3 -r VCPU=1 -g db")
    page = berth("group show db")
    assert "anti-affinity:affinity_zone: holds" in page
    assert [row[0] for row in rows(page)[-3:]] == ["r1", "r2", "(no"]
    assert len(berth.json("server list -g db")["servers"]) == 3
    Path("move.csv").write_text("name,affinity_zone\nn2,r1")
    berth("fleet apply move.csv")
    assert "anti-affinity:affinity_zone: broken" in berth("group show db")
    assert "in breach" in berth("group list")
    assert "Group 'db' exists" in berth.fails("group create db --rule affinity")
    berth("group delete db")
    wrong = berth.fails("group create h --rule antiaffinity", status=2)
    assert "Did you mean anti-affinity?" in wrong


def test_a_refusal_exits_with_3_and_can_be_looked_up(berth):
    error = berth.json("server place big -r MEMORY_MB=10240", status=3)["error"]
    assert berth.errors == f"No room: {error['message']}\n"
    assert (error["code"], error["cause"]) == ("no_valid_host", "capacity")
    assert "n1 is 2,048 MB short" in berth("decision show", error["decision"])
    [_, latest] = rows(berth("decision list --refused --limit 1"))
    assert (latest[0], latest[-1]) == (error["decision"], "capacity")


def test_explain_books_nothing(berth):
    assert "server would go to n1." in berth("explain -f small -t HW_CPU_X86_AVX2")
    assert "No room for db." in berth("explain db -n 4 -r VCPU=1 -g db", status=3)
    assert len(rows(berth("explain -n 12 -r VCPU=1"))) == 13
    assert berth.json("server list") == {"servers": []}


def test_events_follow_a_booking_through_a_move_to_its_end(berth):
    last = max([0, *(event["number"] for event in berth.json("events")["events"])])
    place = "server place a -f small -l affinity_zone=in:r1,r2 --idempotency-key once"
    [booked] = berth.json(place)["servers"]
    assert berth.json(place)["servers"] == [booked]
    other = {"n1": "n2", "n2": "n1"}[booked["host"]]
    assert berth("server move a") == f"Moved a from {booked['host']} to {other}.\n"
    berth.fails("server move a --host n3", status=3)
    berth.fails("server delete a typo")
    berth("server delete a")
    events = rows(berth("events --after", last))[1:]
    assert [row[3] for row in events] == ["booked", "moved", "deleted"]


def test_following_events_prints_each_as_it_comes_until_interrupted(berth, server):
    last = max([0, *(event["number"] for event in berth.json("events")["events"])])
    command = [BIN / "berth", "events", "--follow", "--json", "--after", str(last)]
    with subprocess.Popen(
        command,
        env=server.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background would otherwise hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as follower:
        try:
            for name in "ab":
                berth("server place -f small", name)
                assert json.loads(follower.stdout.readline())["server"]["name"] == name
        finally:
            follower.send_signal(signal.SIGINT)
        assert (follower.wait(), follower.stderr.read()) == (130, b"")


def test_a_members_token_hides_hosts_until_it_is_revoked(berth):
    secret = berth("token create ci --project shop").strip()
    assert secret not in berth("token list")
    berth("server place theirs -f small")
    [mine] = berth.json("server place mine -f small --token", secret)["servers"]
    assert mine["host"] not in ("n1", "n2")
    assert [row[0] for row in rows(berth("server list --token", secret))] == ["NAME", "mine"]
    assert "PROJECT" in berth("server list")
    berth.fails("host list --token", secret)
    berth("token revoke ci")
    assert "revoked" in berth.fails("server list --token", secret)
    assert "needs a token" in berth.fails("server list --token", "")


def test_running_client_commands_imports_nothing_heavy(berth, server):
    code = """
import sys
from berth.cli.main import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as end:
        assert not end.code, line
assert not {"numpy", "sqlalchemy", "ortools"} & set(sys.modules)
"""
    lines = ["--help", "fleet apply fleet.yaml", "fleet export", "host list --csv", "doctor"]
    lines += ["server place a -f small", "explain -f small", "capacity", "plan list", "events"]
    subprocess.run([sys.executable, "-c", code, *lines], env=server.env, check=True)


def records(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.parametrize(
    ("line", "plural"),
    [(f"{noun} list", f"{noun}s") for noun in ("flavor", "group", "server", "token", "decision")]
    + [("plan list", "plans"), ("events", "events"), ("audit", "audit")],
)
def test_every_list_comes_as_json_under_its_name_and_as_csv(berth, line, plural):
    berth("server place a -f small")
    text = berth(line, "--csv")
    assert text.endswith("\r\n")
    assert len(records(text)) == len(berth.json(line)[plural])


def test_csv_has_numbers_to_add_up_and_no_formulas(berth):
    berth("server place -r VCPU=1,MEMORY_MB=2048 --", "=1+1")
    [row] = records(berth("server list --csv"))
    assert (row["name"], row["project"], row["flavor"]) == ("'=1+1", "admin", "")
    assert (row["booked.VCPU"], row["booked.MEMORY_MB"]) == ("1", "2048")


def test_hosts_as_csv_load_again_as_the_same_fleet(berth):
    odd = {"name": "@é", "labels": {"Row": "-1", "note": "'=a;+b, c", "VCPU": "many"}}
    odd["resources"] = {"VCPU": {"total": 9, "reserved": 1, "allocation_ratio": 1.5, "max_unit": 4}}
    Path("odd.json").write_text(json.dumps({"hosts": [odd]}))
    berth("fleet apply odd.json")
    berth("server place a -f small -t HW_CPU_X86_AVX2")
    Path("hosts.csv").write_text(text := berth("host list --csv"))
    assert [(row["name"], row["VCPU"], row["VCPU.used"]) for row in records(text)] == [
        ("n1", "8", "2"),
        ("n2", "8", "0"),
        ("n3", "", ""),
        ("n3-0", "4", "0"),
        ("n3-1", "4", "0"),
        ("'@é", "9", "0"),
    ]
    before = berth.json("fleet export")["hosts"]
    assert before[0]["resources"]["VCPU"] == {"total": 8, "allocation_ratio": 2}
    berth("server delete a")
    berth("host delete n1 n2 n3 @é")
    berth("fleet apply hosts.csv")
    assert berth.json("fleet export")["hosts"] == before


def test_hosts_as_csv_leave_a_label_with_two_values_alone(berth, server):
    with server.http(home.local_token(server.url), "/v2.1") as nova:
        for tier in "ab":
            made = nova.post("/os-aggregates", json={"aggregate": {"name": tier}}).json()
            path = f"/os-aggregates/{made['aggregate']['id']}/action"
            nova.post(path, json={"set_metadata": {"metadata": {"tier": tier}}})
            nova.post(path, json={"add_host": {"host": "n1"}})
    Path("hosts.csv").write_text(text := berth("host list --csv"))
    assert records(text)[0]["label:tier"] == "a,b"
    assert berth.json("fleet apply hosts.csv")["hosts"]["unchanged"] == 3


@pytest.mark.parametrize("name", ["[red]x[/]", "a/b?c#d %41", "..", "é :smile:", "x/move"])
def test_any_name_is_found_and_shown_as_it_is(berth, name):
    assert name in berth("server place -f small", name)
    assert berth.json("server show", name)["name"] == name
    assert berth("server delete", name) == f"Deleted {name}.\n"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("server place a", 2, "Error: Say what it needs with --flavor"),
        ("explain small", 2, "Say what it needs with --flavor"),
        ("flavor create a -t CUSTOM_FAST", 2, "Say what it needs with --resource"),
        ("server place a -f smal", 1, "Did you mean small?"),
        ("server place a -r VCPU", 2, "Write KEY=VALUE"),
        ("server place a -r VCPU=1,VCPU=2", 2, "given twice"),
        ("server place a -r VCPU=four", 2, "--resource: VCPU: Expected a whole number"),
        ("server place a -f small -n 0", 2, "--count: Expected a whole number from 1 up to 1,000"),
        ("server place a -f small --partition 1", 2, "--partition: It needs --group"),
        ("server place a -f small --idempotency-key é", 2, "--idempotency-key"),
        ("server place a\udcff -f small", 2, "NAME: The text is not valid Unicode"),
        ("server list --url localhost:1", 2, "--url: 'localhost:1' is not a server's URL"),
        ("group create g --rule affinity,max=0", 2, "--rule: max: Expected a whole number"),
        ("token create t --project=", 2, "--project: This cannot be empty"),
        ("host disable n1 --reason=\a", 2, "--reason"),
        ("capacity --by=", 2, "--by: This cannot be empty"),
        ("capacity --time-limit 3", 2, "It needs --if-lost"),
        ("capacity --if-lost host --time-limit 0", 2, "--time-limit: Expected a number above 0"),
        ("plan drain n1 --max-moves -1", 2, "--max-moves: Expected a whole number"),
        ("plan repair --time-limit nan", 2, "--time-limit"),
        ("plan batch none.jsonl --time-limit 601", 2, "--time-limit"),
        ("plan rebalance --aim evn", 2, "--aim"),
        ("plan apply 1 --command ./none", 2, "--command: There is no program"),
        ("plan apply 1 --webhook mover", 2, "--webhook: 'mover' is not a URL"),
        ("host list --json --csv", 2, "only one of --json and --csv"),
        ("events --follow --csv", 2, "--follow"),
        ("--json host list", 2, "Put --json after"),
        ("fleet export --out f.csv", 2, "berth host list --csv"),
        ("server show a\udcff", 1, "There is no server"),
        ("server list --host a\udcff", 1, "cannot be sent"),
        ("token create t --project p --role boss", 2, "boss"),
        ("fleet export --out missing/f.yaml", 1, "There is no folder"),
    ],
    ids=ascii,
)
def test_bad_arguments_get_a_message(berth, line, status, message):
    assert message in berth.fails(line, status=status)
