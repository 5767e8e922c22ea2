"""Why was my server refused?"""

import pytest
from playwright.sync_api import expect

from tests.web.browsing import HOSTS, follow, visit


def test_trying_a_request_draws_its_funnel(page, cloud):
    visit(page, cloud, "why")
    page.get_by_label("Flavor").select_option("hpc.xlarge")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator(".decision")).to_contain_text("would fit")
    expect(page.locator(".funnel li").last).to_contain_text("Chosen")
    page.get_by_label("Resources").fill("MEMORY_MB=400000")
    page.keyboard.press("Enter")
    expect(page.locator(".decision li").last).to_contain_text("6,784 MB short")
    expect(page.locator(".funnel li strong")).to_have_text([str(HOSTS), "202", "95", "0"])
    page.get_by_label("Resources").fill("lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("NAME=VALUE")


def test_recent_decisions_page_and_narrow_to_refusals(page, cloud):
    visit(page, cloud, "why")
    follow(page, "Older →")
    expect(page.locator(".entry strong").last).to_have_text("db")
    page.locator(".entry").last.click()
    expect(page.locator(".decision summary strong")).to_have_text(["n1", "n4", "n7"])
    page.get_by_label("Server").fill("web")
    expect(page.locator(".entry strong")).to_have_text(["web"])
    expect(page.get_by_label("Server")).to_be_focused()
    page.get_by_label("Server").clear()
    expect(page.locator(".entry")).to_have_count(10)
    page.get_by_label("Outcome").select_option("refusals")
    expect(page.locator(".entry strong")).to_have_text(["vectors-b", "render"])
    page.get_by_label("Server").press_sequentially("render")
    expect(page.locator(".entry strong")).to_have_text(["render"])
    expect(page.locator(".asked")).to_contain_text("MEMORY_MB=400000")
    expect(page.locator(".decision")).to_contain_text("Nearest misses")


def test_an_operator_retries_the_refusal_of_another_project(page, cloud):
    visit(page, cloud, "why?refused=1")
    page.get_by_label("Project", exact=True).fill("research")
    expect(page.locator(".entry strong")).to_have_text(["vectors-b"])
    page.locator(".entry").click()
    expect(page.get_by_label("As project")).to_have_value("research")
    expect(page.get_by_label("Groups")).to_have_value("db")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator(".decision")).to_contain_text("would be refused")
    expect(page.locator(".funnel .last")).to_contain_text("group db already uses")
    shared = page.url.partition("#/")[2]

    # The operator has a group of the same name, with which the request would fit.
    page.get_by_label("As project").fill("admin")
    page.keyboard.press("Enter")
    expect(page.locator(".decision")).to_contain_text("would fit")

    visit(page, cloud, shared, "colleague")
    expect(page.locator("#who")).to_contain_text("operations")
    expect(page.locator(".funnel .last")).to_contain_text("group db already uses")


def test_the_refusal_that_a_search_shows_is_in_the_form(page, cloud):
    visit(page, cloud, "why?owner=research&refused=1")
    expect(page.locator(".decision h2")).to_have_text("vectors-b")
    expect(page.get_by_label("As project")).to_have_value("research")
    expect(page.get_by_label("Flavor")).to_have_value("gpu.2x")


def test_an_address_without_a_project_gains_it(page, cloud):
    visit(page, cloud, "why?flavor=db.large&count=1&group=db")
    assert page.url.endswith("&project=admin")


@pytest.mark.parametrize(
    "labels", ["site=New York", "generation=test:>= 4", "site = New York, generation=in:4,5"]
)
def test_labels_may_have_spaces_and_tests(page, cloud, labels):
    visit(page, cloud, "why")
    page.get_by_label("Labels", exact=True).fill(labels)
    page.keyboard.press("Enter")
    expect(page.locator(".decision")).to_contain_text("would fit")
    expect(page.locator(".chosen .remark")).to_have_text("n12")


def test_the_form_gives_back_every_field_of_a_request(page, cloud):
    request = {
        "name": "all of it",
        "count": 2,
        "flavor": "gpu.2x",
        "group": 'a, "b"',
        "groups": ["web"],
        "partition": "0",
        "host": "n12",
        "resources": {"VCPU": 0, "MEMORY_MB": 512},
        "traits": ["!CUSTOM_OLD", "in:CUSTOM_A,CUSTOM_B", "CUSTOM_C"],
        "labels": {"site": "New York", "odd key": 'x, y="z\\"', "generation": "test:s== 5"},
        "parts": [
            {"resources": {"PGPU": 1, "VCPU": 2}, "traits": ["CUSTOM_A", "!CUSTOM_B"]},
            {"resources": {"PGPU": 1}, "traits": []},
        ],
        "prefer": {"traits": ["CUSTOM_A"], "labels": {"row": "!in:a,b"}},
        "specs": {"hw:numa_cpus.0": "0,1", "capabilities:x": "== 4", "y": "<or> a <or> b"},
    }
    visit(page, cloud, "why")
    there_and_back = """async (request) => {
        const { requestOf, valuesAskedIn } = await import("./request.js");
        return requestOf(valuesAskedIn({ request, project: "p" }));
    }"""
    assert page.evaluate(there_and_back, request) == request
    assert page.evaluate(there_and_back, request | {"parts": []})["parts"] == []


def test_rarer_conditions_reach_the_scheduler_and_doubts_are_shown(page, cloud):
    visit(page, cloud, "why")
    page.get_by_text("More conditions").click()
    page.get_by_label("Parts").fill("PGPU=1; PGPU=1")
    page.get_by_label("Extra specs").fill("vendor:turbo=on")
    page.keyboard.press("Enter")
    expect(page.locator(".decision .badge")).to_contain_text("may fit")
    expect(page.locator(".decision .mild")).to_contain_text("vendor:turbo")
    expect(page.locator(".chosen .remark")).to_contain_text("r16-0")
