"""Getting about the dashboard."""

from playwright.sync_api import expect

EVIL = "<script>alert(1)</script>"
HOSTS = 207  # In the `cloud` fixture.


def visit(page, server, place, role="admin"):
    page.goto(f"{server.url}/ui/#/{place}{'&' if '?' in place else '?'}token={server.tokens[role]}")
    page.wait_for_url(lambda url: "token=" not in url)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def settle(page):
    """Wait for the parts of a page that come after it."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
