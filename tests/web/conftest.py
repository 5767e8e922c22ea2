import time

import pytest
from playwright.sync_api import expect, sync_playwright

from berth import Client
from berth.cli.commands import demo_activity, demo_cloud
from berth.model.schema.specs import TokenSpec
from berth.service.context.tokens import add_token
from tests.support.browser import launch
from tests.support.fleets import group, host
from tests.support.outside import ROOT, program
from tests.support.server import InProcess, Server
from tests.web.browsing import EVIL

WAIT_MS = 60_000
LONG = "rack/" + "w" * 150


@pytest.fixture(scope="package")
def browser():
    path = program("chromium", "chromium")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield launch(playwright, path)


@pytest.fixture(scope="package")
def cloud(tmp_path_factory):
    """The demo's cloud, plus a host, label, flavor, group and server with a hostile name."""
    folder = tmp_path_factory.mktemp("cloud")
    with InProcess(folder) as berth:
        specs = [TokenSpec("admin", "admin", "admin"), TokenSpec("member", "acme", "member")]
        specs.append(TokenSpec("colleague", "operations", "service"))
        tokens = berth.service.store.write(lambda tx: [add_token(tx, spec) for spec in specs])
    secrets = {token.name: token.secret for token in tokens}
    with Server(folder, auth="token") as server, Client(server.url, secrets["admin"]) as client:
        server.tokens = secrets
        client.apply(ROOT / "src/berth/cli/commands/demo.yaml")
        client.place({"name": "db", "count": 3, "flavor": "db.large", "group": "db"})
        demo_cloud.grow(client)
        while client.host("r10-14").state != "down":
            time.sleep(0.1)
        demo_activity.send_readings(client, hours=72)
        demo_activity.make_plans(client)
        evil = host(EVIL, resources={"CUSTOM_ODD": 2}, affinity_zone=EVIL)
        flavor = {"name": EVIL, "resources": {"CUSTOM_ODD": 1}}
        client.apply({"hosts": [evil], "flavors": [flavor]})
        labels = {"affinity_zone": LONG, "site": "New York", "generation": "5"}
        client.apply({"hosts": [{"name": "n12", "labels": labels}]})
        client.apply({"hosts": [{"name": "n1", "resources": {"VCPU": 4}}]})
        client.disable_host("n11")
        client.mark_down("n11")
        client.place({"name": "latest", "flavor": "web.small", "host": "n2"})
        with Client(server.url, secrets["member"]) as tenant:
            tenant.create_group(group(EVIL, ("anti-affinity", "host")))
            tenant.place({"name": EVIL, "flavor": EVIL, "group": EVIL})
        yield server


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
