"""How long the dashboard takes to show a large cloud, from the click to the painted page.

python -m benchmarks.dashboard [--hosts 10000] [--rounds 5]

It needs `chromium` on the PATH. The peer is the same browser painting one bare square for each
host, with no data to fetch and no names, links or groups. The dashboard can beat it, since it
makes only the squares that are near the window.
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
from tests.support.browser import launch
from tests.support.server import Server

_PEER = "bare squares (the peer)"
_PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
_DRAWN = f"""
    while (document.querySelector("main").ariaBusy !== "false") {{
      await new Promise((done) => setTimeout(done));
    }}
    const problem = document.querySelector(".problem");
    if (problem) throw new Error(problem.textContent);
    {_PAINTED}"""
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
        "A host": "fleet/host-1",
        "Groups": "groups",
        "Why, with a request": "why?flavor=size-2&count=1",
        "Capacity": "capacity",
    }.items():
        yield action, page.evaluate(_GO, place)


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
