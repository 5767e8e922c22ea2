import re
import time

import pytest
from playwright.sync_api import expect

from berth import Client
from berth.cli.commands import demo_cloud
from berth.model.schema.specs import TokenSpec
from berth.service.context.tokens import add_token
from tests.support.fleets import group, host
from tests.support.outside import ROOT
from tests.support.server import InProcess, Server

EVIL = "<script>alert(1)</script>"
LONG = "rack/" + "w" * 150
PAGES = ["fleet", "fleet/r16-01", "groups", "groups/etcd", "why", "why/1", "capacity"]


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    """The demo's cloud, plus a host, label, flavor, group and server with a hostile name."""
    folder = tmp_path_factory.mktemp("cloud")
    with InProcess(folder) as berth:
        specs = [TokenSpec("admin", "admin", "admin"), TokenSpec("member", "acme", "member")]
        admin, member = berth.service.store.write(lambda tx: [add_token(tx, s) for s in specs])
    with Server(folder, auth="token") as server, Client(server.url, admin.secret) as client:
        server.tokens = {"admin": admin.secret, "member": member.secret}
        demo = (ROOT / "src/berth/cli/demo.yaml").read_bytes()
        server.http(admin.secret).post("/fleet", content=demo).raise_for_status()
        client.place({"name": "db", "count": 3, "flavor": "db.large", "group": "db"})
        demo_cloud.grow(client)
        evil = host(EVIL, resources={"CUSTOM_ODD": 2}, affinity_zone=EVIL)
        flavor = {"name": EVIL, "resources": {"CUSTOM_ODD": 1}}
        client.apply({"hosts": [evil], "flavors": [flavor]})
        client.apply({"hosts": [{"name": "n12", "labels": {"affinity_zone": LONG}}]})
        client.apply({"hosts": [{"name": "n1", "resources": {"VCPU": 4}}]})
        with Client(server.url, member.secret) as tenant:
            tenant.create_group(group(EVIL, ("anti-affinity", "host")))
            tenant.place({"name": EVIL, "flavor": EVIL, "group": EVIL})
        while client.host("r10-14").state != "down":
            time.sleep(0.1)
        yield server


def visit(page, server, place, role="admin"):
    page.goto(f"{server.url}/ui/#/{place}{'&' if '?' in place else '?'}token={server.tokens[role]}")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_signing_in_and_out(page, cloud, errors):
    page.goto(f"{cloud.url}/ui")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or was revoked")
    assert "401" in errors.pop()
    page.get_by_label("Token").fill(cloud.tokens["admin"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Fleet")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_map_groups_colours_filters_and_can_be_shared(page, cloud):
    visit(page, cloud, "fleet?resource=MEMORY_MB")
    assert page.url.endswith("/ui/#/fleet?resource=MEMORY_MB")
    expect(page.locator("a.cell")).to_have_count(205)
    expect(page.locator("a.cell.disabled")).to_have_count(2)
    page.get_by_label("Group by").select_option("cpu")
    expect(page.locator(".domain h2")).to_have_text(["ivy", "rome", "sapphire", "No cpu"])
    page.get_by_label("Colour by").select_option("PGPU")
    expect(page.locator("a.cell:not(.none)")).to_have_count(8)
    page.get_by_label("With trait").select_option("HW_CPU_X86_AVX512F")
    expect(page.locator(".domain h2")).to_have_text(["sapphire"])
    page.reload()
    expect(page.locator(".domain h2")).to_have_text(["sapphire"])


def test_hosts_in_trouble_and_hosts_by_name_are_found(page, cloud):
    visit(page, cloud, "fleet")
    for trouble, label in (
        ("1 down", "r10-14: VCPU 0%, down"),
        ("1 over capacity", "n1: VCPU 200%"),
    ):
        follow(page, trouble)
        expect(page.locator("a.cell").first).to_have_attribute("aria-label", label)
        expect(page.locator("a.cell")).to_have_count(1)
    page.get_by_label("State").select_option("any")
    expect(page.locator("a.cell")).to_have_count(205)
    for text, hosts in ("rack-1", 3), ("R16-0", 9), ("nowhere", 0):
        page.get_by_label("Find").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("a.cell")).to_have_count(hosts)
        expect(page.get_by_label("Find")).to_be_focused()
    expect(page.locator(".empty")).to_contain_text("No host matches")


def test_a_host_opens_by_keyboard_to_its_tree_traits_and_servers(page, cloud):
    visit(page, cloud, "fleet")
    page.get_by_role("link", name="r16-01:").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tip")).to_have_text(re.compile(r"r16-02VCPU \d+ of 112"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("r16-02")
    expect(page.locator(".tree .tree li")).to_have_count(4)
    expect(page.locator(".host")).to_contain_text("HW_CPU_X86_AMXTILE")
    follow(page, "rack-16")
    expect(page.locator(".domain h2")).to_have_text(["rack-16"])


def test_breaches_come_first(page, cloud):
    visit(page, cloud, "groups")
    expect(page.locator(".group").first).to_contain_text("in breach")
    expect(page.locator(".seat.breach").first.locator(".member")).to_have_text(["etcd-1", "etcd-2"])
    page.get_by_label("Find").fill("kaf")
    page.keyboard.press("Enter")
    expect(page.locator(".group h2")).to_have_text(["kafka"])
    follow(page, "kafka")
    expect(page.get_by_role("heading", level=1)).to_have_text("kafka")
    expect(page.locator(".member")).to_have_count(9)


def test_trying_a_request_draws_its_funnel(page, cloud):
    visit(page, cloud, "why")
    page.get_by_label("Flavor").select_option("hpc.xlarge")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator(".decision")).to_contain_text("would fit")
    expect(page.locator(".funnel li").last).to_contain_text("Chosen")
    page.get_by_label("Resources").fill("MEMORY_MB=400000")
    page.keyboard.press("Enter")
    expect(page.locator(".decision li").last).to_contain_text("6,784 MB short")
    expect(page.locator(".funnel li strong")).to_have_text(["205", "202", "95", "0"])
    page.get_by_label("Resources").fill("lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("NAME=VALUE")


def test_recent_decisions_page_and_narrow_to_refusals(page, cloud):
    visit(page, cloud, "why")
    follow(page, "Older →")
    expect(page.locator(".entry strong").last).to_have_text("db")
    page.locator(".entry").last.click()
    expect(page.locator(".decision summary strong")).to_have_text(["n1", "n4", "n7"])
    follow(page, "Only refusals")
    expect(page.locator(".entry strong")).to_have_text(["render"])
    expect(page.locator(".decision")).to_contain_text("Nearest misses")


def test_capacity_by_domain(page, cloud):
    visit(page, cloud, "capacity")
    expect(page.locator(".total", has_text=EVIL)).to_contain_text("1 more")
    page.get_by_label("Split by").select_option("row")
    expect(page.get_by_role("table").first.locator("tbody th")).to_have_text(
        ["a", "b", "c", "No row"]
    )
    traits = page.get_by_role("table").last
    expect(traits.locator("thead th")).to_have_text(
        ["row", "AVX", "AESNI", "AVX2", "SHA", "AMXTILEAVX512F"]
    )
    expect(traits.locator("tbody tr").last.locator("td")).to_have_text(["12", "0", "10", "0", "0"])


def test_hostile_names_stay_text(page, cloud):
    visit(page, cloud, "fleet")
    page.get_by_role("link", name=f"{EVIL}:").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(EVIL)
    expect(page.locator("tbody th").first).to_have_text(EVIL)
    for name in "Groups", "Why", "Capacity":
        follow(page, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_role("link", name=EVIL).first).to_be_visible()
    assert page.locator("main script").count() == 0


def test_a_member_sees_only_its_own_and_no_host(page, cloud):
    visit(page, cloud, "", "member")
    expect(page.locator("nav a")).to_have_text(["Groups", "Why"])
    expect(page.locator(".seat strong")).to_have_text([re.compile("^[0-9a-f]{16}$")])
    follow(page, "Why")
    expect(page.locator(".entry")).to_have_count(1)
    expect(page.locator(".chosen .remark")).to_have_text(re.compile("^[0-9a-f]{16}$"))
    expect(page.locator(".decision a")).to_have_count(0)
    visit(page, cloud, "fleet", "member")
    expect(page.locator(".empty")).to_contain_text("service or admin")


def test_every_page_fits_a_phone_in_the_dark_theme(page, cloud):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, cloud, "why")
    page.get_by_role("button", name="Dark theme").click()
    for place in PAGES:
        page.goto("about:blank")
        visit(page, cloud, place)
        expect(page.locator(".problem, .empty")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, place
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 21, 27)")


def test_a_large_fleet_is_shown_whole_and_refreshed_on_demand(page, tmp_path):
    hosts = [host(f"n{n}", resources={"VCPU": 4}, affinity_zone=f"z{n % 60}") for n in range(2000)]
    groups = [group(f"g{n}", ("anti-affinity", "host")) for n in range(1001)]
    flavors = [{"name": "small", "resources": {"VCPU": 1}}]
    with Server(tmp_path) as server, Client(server.url, "admin") as client:
        client.apply({"hosts": hosts, "groups": groups, "flavors": flavors})
        server.tokens = {"admin": "admin"}
        visit(page, server, "fleet?by=*")
        page.locator("a.cell").first.focus()
        for _ in range(9):
            page.keyboard.press("ArrowDown")
        expect(page.locator(".tip strong")).to_have_text("n540")
        page.keyboard.press("End")
        expect(page.get_by_role("link", name="n1999:")).to_be_attached()
        client.disable_host("n540")
        page.get_by_role("button", name="Refresh").click()
        expect(page.locator("a.cell.disabled")).to_have_count(1)
        for name, items, first, then in (
            ("Groups", ".group", 12, 24),
            ("Capacity", "tbody tr", 50, 60),
        ):
            follow(page, name)
            expect(page.locator(items)).to_have_count(first)
            page.get_by_role("button", name="Show more").click()
            expect(page.locator(items)).to_have_count(then)
        visit(page, server, "groups?find=g1000")
        expect(page.locator(".group h2")).to_have_text(["g1000"])


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("fleet/50%", "There is no host '50%'"),
        ("groups/nothing", "There is no group"),
        ("why/99999", "There is no decision"),
        ("why?count=1&flavor=typo", "typo"),
        ("capacity?by=rak", "No host has the label"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(page, cloud, errors, place, words):
    visit(page, cloud, place)
    expect(page.get_by_role("alert")).to_contain_text(words)
    assert "status of 4" in errors.pop()


def test_empty_and_error_states(page, tmp_path, errors):
    with Server(tmp_path) as server:
        server.tokens = {"admin": "admin"}
        visit(page, server, "fleet")
        for name, words in (
            ("Capacity", "No hosts"),
            ("Groups", "No groups"),
            ("Why", "No decisions"),
        ):
            follow(page, name)
            expect(page.locator(".empty")).to_contain_text(words)
    follow(page, "Fleet")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.close()  # The browser also asks for the icon again, in its own time.
    assert all("net::ERR_" in error for error in errors)
    errors.clear()
