"""How long the dashboard takes to show a large cloud, from the click to the painted page.

python -m benchmarks.dashboard [--hosts 10000] [--rounds 5]

It needs `chromium` on the PATH. The peer is the same browser painting one bare square for each
host, with no data to fetch and no names, links or groups. The dashboard can beat it, since it
makes only the squares that are near the window. Overview's findings come after the page, and
are timed apart.
"""

import argparse
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks import cloud
from berth import Client
from berth.client.load import LoadClient
from berth.client.plans import Plans
from berth.model.schema.load import HOUR, Measured, Series
from berth.model.schema.plans import Drain
from tests.support.browser import launch
from tests.support.server import Server

_PEER = "bare squares (the peer)"
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
_CHECKED = f"""
    const problem = document.querySelector("[role=alert]");
    if (problem) throw new Error(problem.textContent);
    {_PAINTED}"""
_DRAWN = f"""
    while (document.querySelector("main").ariaBusy !== "false") {{
      await new Promise((done) => setTimeout(done));
    }}
    {_CHECKED}"""
_FINISHED = f"""async () => {{
    const began = performance.now();
    while (document.querySelector("[aria-busy=true]")) {{
      await new Promise((done) => setTimeout(done, 50));
    }}
    {_CHECKED}
    return performance.now() - began;
}}"""
_LOADED = f"async () => {{ {_DRAWN} return performance.now(); }}"
_GO = f"""async (place) => {{
    const began = performance.now();
    location.hash = `#/${{place}}`;
    await new Promise((done) => addEventListener("hashchange", done, {{ once: true }}));
    {_DRAWN}
    return performance.now() - began;
}}"""
_SQUARES = f"""async (count) => {{
    const began = performance.now();
    for (let n = 0; n < count; n++) document.body.append(document.createElement("i"));
    {_PAINTED}
    return performance.now() - began;
}}"""
_SQUARE_STYLE = """
    body { display: grid; grid-template-columns: repeat(60, 20px); gap: 2px }
    i { height: 20px; background: gray }"""


def one_round(page: Page, url: str, hosts: int) -> Iterator[tuple[str, float]]:
    page.set_content(f"<style>{_SQUARE_STYLE}</style>")
    page.evaluate(_SQUARES, 1)  # A new page's first paint also starts its renderer.
    yield _PEER, page.evaluate(_SQUARES, hosts)
    page.goto(f"{url}/ui/#/fleet?token=admin")
    yield "Fleet: first load", page.evaluate(_LOADED)
    for action, place in {
        "Fleet: recolour": "fleet?resource=MEMORY_MB",
        "Fleet: filter by trait": f"fleet?trait={cloud.AVX2}",
        "Fleet: regroup as one": "fleet?by=*",
        "Fleet: regroup by rack": "fleet?by=affinity_zone",
        "Fleet: fullest first": "fleet?sort=fullest",
        "Fleet: as a list": "fleet?as=list",
        "Fleet: by measured load": "fleet?resource=peak:VCPU",
        "A host": "fleet/host-1",
        "A server": "servers/vm-1",
        "Groups": "groups",
        "Why, with a request": "why?flavor=size-2&count=1",
        "Capacity": "capacity",
        "Plans": "plans",
        "A plan that drains a rack": "plans/1",
        "Overview": "overview",
    }.items():
        yield action, page.evaluate(_GO, place)
    yield "Overview: its findings", page.evaluate(_FINISHED)


def add_load_and_plan(url: str) -> None:
    """A day of readings for every server, and the plan that a round opens."""
    use: dict[Measured, list[float | None]] = {"VCPU": [0.5] * 24}
    with Client(url, "admin") as client:
        LoadClient(client).send(Series(use, server.id, step=HOUR) for server in client.servers())
        plans = Plans(client)
        plans.wait(plans.create(Drain(names=["rack-1"], scope="affinity_zone")).id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    chromium = shutil.which("chromium") or parser.error("Install chromium first.")
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        cloud.build(str(Path(folder) / "berth.db"), options.hosts)
        with Server(folder) as server, launch(playwright, chromium) as browser:
            add_load_and_plan(server.url)
            for _ in range(options.rounds):
                with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
                    for action, took in one_round(context.new_page(), server.url, options.hosts):
                        times[action].append(took)
    print(f"{options.hosts:,} hosts, {options.hosts * cloud.SERVERS_A_HOST:,} servers")
    print(f"{'':26}{'median ms':>10}{'worst ms':>10}{'x peer':>8}")
    peer = statistics.median(times[_PEER])
    for action, found in times.items():
        median = statistics.median(found)
        print(f"{action:26}{median:10,.0f}{max(found):10,.0f}{median / peer:8.1f}")


if __name__ == "__main__":
    main()
