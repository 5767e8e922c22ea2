"""Signing in, the Fleet, Groups and Capacity pages, and what all pages have in common."""

import os
import re
import signal

import pytest
from playwright.sync_api import expect

from berth import Client
from tests.support.fleets import group, host
from tests.support.server import Server
from tests.web.browsing import EVIL, HOSTS, follow, settle, visit

PAGES = [
    *("overview", "fleet", "fleet?as=list", "fleet/r16-01", "fleet/r17-01", "servers/router-1"),
    *("groups", "groups/etcd", "why", "why/1", "capacity", "plans", "plans/1"),
]


def test_signing_in_and_out(page, cloud, errors):
    page.goto(f"{cloud.url}/ui")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or was revoked")
    assert "401" in errors.pop()
    page.get_by_label("Token").fill(cloud.tokens["admin"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()


def test_the_map_groups_colours_filters_and_can_be_shared(page, cloud):
    visit(page, cloud, "fleet?resource=MEMORY_MB")
    assert page.url.endswith("/ui/#/fleet?resource=MEMORY_MB")
    expect(page.locator("a.cell")).to_have_count(HOSTS)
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
    follow(page, "3 down")
    expect(page.locator("a.cell")).to_have_count(3)
    expect(page.get_by_role("link", name="n11: VCPU 0%, down and disabled")).to_have_class(
        re.compile("down")
    )
    follow(page, "1 over capacity")
    expect(page.locator("a.cell")).to_have_count(1)
    expect(page.locator("a.cell")).to_have_attribute("aria-label", "n1: VCPU 200%")
    page.get_by_label("State").select_option("any")
    expect(page.locator("a.cell")).to_have_count(HOSTS)
    for text, hosts in ("rack-1", 3), ("R16-0", 9), ("nowhere", 0):
        page.get_by_label("Find").clear()
        page.get_by_label("Find").press_sequentially(text)
        expect(page.locator("a.cell")).to_have_count(hosts)
        expect(page.get_by_label("Find")).to_be_focused()
    expect(page.locator(".empty")).to_contain_text("No host matches")


def test_shared_pools_count_towards_the_fleet(page, cloud):
    visit(page, cloud, "fleet")
    expect(page.locator(".total", has_text="DISK_GB")).to_contain_text("25%5 of 20 TiB")
    follow(page, "san")
    expect(page.locator(".heading").first).to_have_text("sanA shared pool")


def test_a_rack_has_totals_only_for_the_classes_that_it_has(page, cloud):
    visit(page, cloud, "fleet?find=rack-6")
    expect(page.locator(".total .title span")).to_have_text(["VCPU", "MEMORY_MB"])


def test_hosts_that_lack_a_trait_are_listed_and_sorted(page, cloud):
    visit(page, cloud, "fleet?find=n1")
    page.get_by_label("Without trait").select_option("HW_CPU_X86_AVX2")
    page.get_by_label("Show as").select_option("list")
    expect(page.locator("tbody th")).to_have_text(["n11", "n12"])
    page.get_by_label("Without trait").select_option("none")
    page.get_by_label("Sort by").select_option("emptiest")
    expect(page.locator("tbody th").last).to_have_text("n1")
    visit(page, cloud, "fleet?sort=fullest")
    expect(page.locator(".domain").first).to_be_visible()
    shares = re.findall(r"(\d+)%", " ".join(page.locator(".domain .title").all_text_contents()))
    assert len(set(shares)) > 5
    assert shares == sorted(shares, key=int, reverse=True)


def test_a_click_straight_after_typing_opens_the_host(page, cloud):
    visit(page, cloud, "fleet")
    page.get_by_label("Find").fill("r16-0")
    expect(page.locator("a.cell")).to_have_count(9)
    page.get_by_role("link", name="r16-01:").hover()
    page.keyboard.type("1")
    page.mouse.down()
    page.wait_for_timeout(300)  # Long enough for the page to be drawn again under the pointer.
    page.mouse.up()
    expect(page.get_by_role("heading", level=1)).to_have_text("r16-01")


def test_going_back_keeps_the_filters_and_the_place(page, cloud):
    page.set_viewport_size({"width": 375, "height": 500})
    visit(page, cloud, "fleet?trait=HW_CPU_X86_AVX2")
    square = page.get_by_role("link", name="r15-08:")
    square.scroll_into_view_if_needed()
    for go_back in page.go_back, lambda: follow(page, "← Fleet"):
        square.click()
        expect(page.get_by_role("heading", level=1)).to_have_text("r15-08")
        assert page.evaluate("scrollY") == 0
        go_back()
        expect(page.get_by_label("With trait")).to_have_value("HW_CPU_X86_AVX2")
        expect(square).to_be_in_viewport()


@pytest.mark.parametrize("then", ["filter", "wait"])
def test_a_revoked_token_ends_an_open_page(page, cloud, errors, then):
    with Client(cloud.url, cloud.tokens["admin"]) as client:
        token = client.create_token(then, project="admin", role="service")
        cloud.tokens[then] = token.secret
        page.clock.install()
        visit(page, cloud, "fleet", then)
        client.revoke_token(token.id)
    if then == "filter":
        page.get_by_label("Group by").select_option("cpu")
    else:
        page.clock.fast_forward(10_000)
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.locator(".cell")).to_have_count(0)
    assert all("401" in error for error in errors)
    errors.clear()


def test_a_hung_server_is_reported_until_it_answers_again(page, cloud):
    page.clock.install()
    visit(page, cloud, "fleet")
    os.killpg(cloud.process.pid, signal.SIGSTOP)
    try:
        with page.expect_request("**/me"):
            page.clock.fast_forward(10_000)
        page.clock.fast_forward(15_000)
        expect(page.get_by_role("status")).to_contain_text("may be hung")
        with page.expect_request("**/me"):
            follow(page, "Groups")
        page.clock.fast_forward(15_000)
        expect(page.get_by_role("alert")).to_contain_text("has not answered for 15 seconds")
    finally:
        os.killpg(cloud.process.pid, signal.SIGCONT)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Groups")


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
    expect(page.locator(".seat.breach").first.locator(".member")).to_have_text(
        [re.compile(rf"etcd-{n} on r\d\d-\d\d") for n in (1, 2)]
    )
    expect(page.locator(".group").first).to_contain_text("An admin can")
    page.get_by_label("Find").fill("kaf")
    expect(page.locator(".group h2")).to_have_text(["kafka"])
    follow(page, "kafka")
    expect(page.get_by_role("heading", level=1)).to_have_text("kafka")
    expect(page.locator(".member")).to_have_count(9)
    member = page.locator(".member", has_text="kafka-1")
    host_name = member.get_by_role("link").last.inner_text()
    follow(page, "kafka-1")
    expect(page.get_by_role("heading", level=1)).to_have_text("kafka-1")
    follow(page, host_name)
    expect(page.get_by_role("heading", level=1)).to_have_text(host_name)


def test_a_soft_rule_that_is_not_met_is_marked_but_is_no_breach(page, cloud):
    visit(page, cloud, "groups/web")
    expect(page.locator(".rule .badge")).to_contain_text("not met")
    expect(page.locator(".breach")).to_have_count(0)


def test_capacity_by_domain(page, cloud):
    visit(page, cloud, "capacity")
    expect(page.locator(".total", has_text="nfv.pinned")).to_contain_text("Limited by NUMA nodes")
    expect(page.locator(".total", has_text=EVIL)).to_contain_text("1 more")
    page.get_by_label("Split by").select_option("row")
    expect(page.get_by_role("table").first.locator("tbody th")).to_have_text(
        ["a", "b", "c", "No row"]
    )
    traits = page.get_by_role("table").last
    expect(traits.locator("thead th")).to_have_text(
        ["row", "AVX", "AESNI", "AVX2", "SHA", "AMXTILEAVX512F", "HYPERTHREADING"]
    )
    expect(traits.locator("tbody tr").last.locator("td")).to_have_text(
        ["14", "2", "12", "2", "0", "2"]
    )
    page.get_by_label("Split by").select_option("host")
    expect(traits.locator("tbody th")).to_have_count(50)
    expect(traits.locator("tbody th").nth(1)).to_have_text("n1")


def test_a_long_rack_name_leaves_room_for_capacity_on_a_phone(page, cloud):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, cloud, "capacity")
    figure = page.locator(".matrix td").first.bounding_box()
    assert figure["x"] + figure["width"] < 375


@pytest.mark.parametrize("place", ["fleet?as=list", "plans/1"])
def test_the_state_of_each_host_and_move_is_in_view_on_a_phone(page, cloud, place):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, cloud, place)
    heading = page.get_by_role("columnheader", name="State").bounding_box()
    assert heading["x"] + heading["width"] < 375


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
    expect(page.locator(".decision a")).to_have_text(["Try it again now"])
    visit(page, cloud, "fleet", "member")
    expect(page.locator(".empty")).to_contain_text("service or admin")


def test_a_member_is_told_that_a_repair_takes_an_admin(page, tmp_path):
    with Server(tmp_path) as server, Client(server.url, "admin") as client:
        guest = {"host": "n1", "project": "acme", "resources": {"VCPU": 1}, "groups": ["db"]}
        client.apply(
            {
                "hosts": [host("n1", resources={"VCPU": 4})],
                "groups": [group("db", ("anti-affinity", "host")) | {"project": "acme"}],
                "servers": [{"name": name, **guest} for name in ("db-1", "db-2")],
            }
        )
        server.tokens = {"member": "acme"}  # Under noauth2, a token names its project.
        visit(page, server, "groups", "member")
        expect(page.locator(".group.breach")).to_contain_text("Mending it takes an admin")
        expect(page.get_by_role("link", name="Plan a repair")).to_have_count(0)
        page.context.close()


def test_every_page_fits_a_phone_in_the_dark_theme(page, cloud):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, cloud, "why")
    page.get_by_role("button", name="Dark theme").click()
    for place in PAGES:
        page.goto("about:blank")
        visit(page, cloud, place)
        settle(page)
        expect(page.locator("main .problem, .empty")).to_have_count(0)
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
        ("plans/99", "There is no plan"),
        ("servers/nothing", "There is no server"),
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
            ("Overview", "No hosts"),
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
