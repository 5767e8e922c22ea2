import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import launch
from tests.support.outside import program

WAIT_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield launch(playwright, path)


@pytest.fixture
def errors():
    """What the console reported. A test that expects some removes them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, errors):
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(WAIT_MS)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: errors.append(f"dialog: {dialog.message}"))
        yield page
