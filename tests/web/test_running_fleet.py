"""The pages about a fleet that runs: Overview, Plans, load and NUMA."""

import re

import pytest
from playwright.sync_api import expect

from berth import Client
from berth.client.plans import Plans
from berth.model.schema.plans import BeginSpec, ConfirmSpec
from tests.support.fleets import racks
from tests.support.server import Server
from tests.web.browsing import EVIL, follow, settle, visit


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A server whose fleet the tests may change. One guest has a need that Berth cannot check."""
    guest = {"host": "r0h0", "resources": {"VCPU": 2}}
    servers = [
        {"name": EVIL, **guest},
        {"name": "odd", "specs": {"vendor:turbo": "on"}, **guest},
    ]
    with Server(tmp_path_factory.mktemp("small")) as server, Client(server.url, "admin") as client:
        client.apply({"hosts": racks(2, 2), "servers": servers})
        server.tokens, server.client = {"admin": "admin"}, client
        yield server


def test_the_overview_puts_the_worst_first_and_leads_to_it(page, cloud):
    visit(page, cloud, "overview")
    settle(page)
    verdicts = [text[2:] for text in page.locator(".section .badge").all_text_contents()]
    assert {"problem", "fine"} <= set(verdicts)
    assert verdicts == sorted(verdicts, key=["problem", "not known", "fine"].index)
    down = page.locator(".section").first
    expect(down).to_contain_text("berth plan evacuate")
    down.get_by_role("link").first.click()
    follow(page, "Plan an evacuation")
    expect(page.get_by_label("Kind")).to_have_value("evacuate")
    follow(page, "Overview")
    follow(page, "etcd (project admin)")
    expect(page.locator(".group h2")).to_have_text(["etcd"])
    follow(page, "Plan a repair")
    expect(page.get_by_label("Kind")).to_have_value("repair")


def test_a_plan_is_made_from_a_rack_and_watched_as_it_is_applied(page, small):
    visit(page, small, "fleet?by=rack")
    follow(page, "r0")
    follow(page, "Plan a drain")
    expect(page.get_by_label("Names")).to_have_value("r0")
    plans = Plans(small.client)
    assert list(plans.all()) == []
    page.get_by_role("button", name="Make the plan").click()
    expect(page.locator(".status")).to_contain_text("berth plan apply 1")
    assert {server.host for server in small.client.servers()} == {"r0h0"}
    expect(page.locator(".section", has_text="Not checked")).to_contain_text("vendor:turbo")
    expect(page.get_by_role("link", name="r0h0: fullest class, before 50%")).to_be_visible()
    expect(page.get_by_role("link", name="r0h0: fullest class, after 0%")).to_be_visible()
    expect(page.get_by_role("link", name=EVIL)).to_be_visible()

    states = page.locator("tbody td:last-child")
    expect(states).to_have_text(["\N{EN DASH}"] * 2)
    for step in 1, 2:
        [server] = plans.begin("1", BeginSpec(step)).awaited
        expect(states.nth(step - 1)).to_contain_text("under way")
        plans.confirm("1", ConfirmSpec(step, server))
        expect(states.nth(step - 1)).to_contain_text("done")
    expect(page.locator(".status")).to_contain_text("2 of 2 steps done")


@pytest.mark.parametrize(
    ("place", "goal"),
    [
        ("kind=rebalance&aim=measured&max_moves=3", {"by": "measured", "max_moves": 3}),
        ("kind=repair&soft=1&avoid=r0h1, r1h1", {"soft": True, "avoid": ["r0h1", "r1h1"]}),
        ("kind=rolling&scope=rack", {"scope": "rack"}),
        ("kind=evacuate&names=r0h1", {"scope": "host", "names": ["r0h1"]}),
    ],
)
def test_the_form_sends_its_goal_and_shows_a_refusal(page, small, errors, place, goal):
    busy = {"error": {"message": "Plans 1 and 2 are still being made."}}
    visit(page, small, f"plans?{place}")
    page.route("**/v1/plans", lambda route: route.fulfill(status=409, json=busy))
    with page.expect_request("**/v1/plans") as sent:
        page.get_by_role("button", name="Make the plan").click()
    assert sent.value.post_data_json == {"kind": page.get_by_label("Kind").input_value(), **goal}
    expect(page.get_by_role("alert")).to_contain_text("still being made")
    assert "409" in errors.pop()


def test_a_stale_picture_is_the_first_thing_on_the_overview(page, small):
    small.client.request("POST", "sources/openstack", {"age": 3 * 86_400}, into=object)
    visit(page, small, "overview")
    expect(page.locator("main .problem").first).to_contain_text("openstack is 3 days old")
    small.client.request("POST", "sources/openstack", {}, into=object)
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator(".badge", has_text="fresh")).to_be_visible()


def test_the_autopilot_says_what_it_advised_and_why(page, cloud):
    visit(page, cloud, "plans", "colleague")
    expect(page.get_by_role("button", name="Make the plan")).to_be_disabled()
    repair = page.locator(".log > li", has_text="In breach of a hard rule: etcd")
    expect(repair).to_contain_text("advised")
    repair.get_by_role("link", name="Plan").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("repair")


def test_the_map_shows_measured_load(page, cloud):
    visit(page, cloud, "fleet?sort=fullest")
    page.get_by_label("Colour by").select_option("CPU peak")
    expect(page.locator(".domain h2").first).to_have_text("rack-6")
    with cloud.http(cloud.tokens["admin"]) as http:
        peak = max(host["peak"]["VCPU"] for host in http.get("/load").json()["hosts"])
    label = page.locator("a.cell").first.get_attribute("aria-label")
    assert int(re.search(r"CPU peak (\d+)%", label)[1]) == pytest.approx(peak, abs=2)


def test_the_forecast_is_kept_between_pages_until_a_refresh(page, cloud):
    asked = []
    page.on("request", lambda request: request.url.endswith("/v1/load") and asked.append(request))
    visit(page, cloud, "fleet?resource=peak:VCPU")
    page.get_by_role("link", name="r16-01:").click()
    follow(page, "← Fleet")
    expect(page.locator(".legend")).to_contain_text("CPU peak")
    assert len(asked) == 1
    with page.expect_request("**/v1/load"):
        page.get_by_role("button", name="Refresh").click()


def test_without_readings_the_map_does_not_pass_bookings_off_as_load(page, small):
    visit(page, small, "fleet?resource=load:VCPU")
    expect(page.locator("main")).to_contain_text("No server has fresh readings of VCPU")
    expect(page.locator("a.cell.none")).to_have_count(4)


def test_a_host_plots_its_load_and_draws_its_numa_nodes(page, cloud):
    with Client(cloud.url, cloud.tokens["admin"]) as client:
        router = client.server("router-1")
    visit(page, cloud, f"fleet/{router.host}")
    plot = page.locator(".plot").first
    assert plot.locator(".history").get_attribute("d").count("L") >= 70
    assert plot.locator(".forecast").get_attribute("d").count("L") >= 23
    expect(page.locator(".node h3")).to_have_text(["Node 0", "Node 1"])
    expect(page.locator(".node .thread")).to_have_count(48)
    threads = page.get_by_role("link", name=re.compile(r"Thread \d+: router-1"))
    assert sorted(map(int, threads.all_text_contents())) == sorted(router.numa[0].cpus)
    threads.first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("router-1")
    expect(page.locator(".plot")).to_have_count(2)
