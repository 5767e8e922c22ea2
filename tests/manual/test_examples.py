"""Each page's commands run in order, as they are written, and print what the page shows."""

import json
import shutil

import pytest

from berth import Scheduler
from tests.manual.pages import OUTSIDE_THE_SITE, SHELL, SITE, blocks, is_shown
from tests.manual.terminal import Terminal
from tests.support.commands import Commands, use_environment
from tests.support.outside import ROOT, shared

# Their commands are the tests and the benchmarks themselves.
FOR_DEVELOPERS = {"CONTRIBUTING.md", "performance.md"}
PAGES = [
    page
    for page in (*OUTSIDE_THE_SITE, *SITE)
    if page.name not in FOR_DEVELOPERS and any(b.runs for b in blocks(page, *SHELL, "python"))
]

SERVE = ["berth serve", "berth fleet apply fleet.yaml"]
CLOUD = ["berth clouds-yaml > clouds.yaml", "export OS_CLOUD=berth"]
TOKEN = [
    "export BERTH_URL=http://127.0.0.1:8778",
    "export BERTH_TOKEN=$(berth token create reader --project admin --role admin)",
]
# What each page takes its reader to have done.
DONE_BEFORE = {
    "agent.md": ["berth serve"],
    "autopilot.md": ["berth serve", *TOKEN],
    "capacity.md": [*SERVE, "berth server place db --count 2 --flavor db.large --group db"],
    "cpu-traits.md": SERVE,
    "failure-domains.md": SERVE + CLOUD,
    "load.md": ["berth serve", *TOKEN],
    "mogan.md": SERVE + TOKEN,
    "numa.md": SERVE,
    "openstack.md": SERVE,
    "operations.md": SERVE,
    "own-tooling.md": [*SERVE, *TOKEN, "echo 0 > last-event"],
    "placement.md": SERVE,
    "plans.md": [
        *SERVE,
        "berth host disable n2 n3 n4 n5",
        "berth group create web --rule affinity:host",
        "berth server place db-1 --flavor db.large --group db",
        "berth server place web --count 2 --resource VCPU=2 --group web",
        "berth server place license --resource VCPU=2 --metadata pinned=true",
        "berth host enable n2 n3 n4 n5",
    ],
    "strategies.md": SERVE,
    "tenants.md": ["berth serve"],
}
CPU_SAMPLES = {
    "zen3.cpuinfo": "amd-zen3.cpuinfo",
    "ivybridge.cpuinfo": "intel-ivybridge.cpuinfo",
    "skylake.xml": "intel-skylake.capabilities.xml",
}
AVX = ["HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"]
ROOMY = {"VCPU": 32, "MEMORY_MB": 65_536, "DISK_GB": 500}


def fleet_for(page):
    match page.name:
        case "mogan.md" | "failure-domains.md" | "numa.md" | "load.md" | "autopilot.md":
            return blocks(page, "yaml")[0].text
        case "openstack.md" | "cpu-traits.md":
            return json.dumps({"hosts": [{"name": "n1", "resources": ROOMY, "traits": AVX}]})
        case "placement.md":
            kinds = [ROOMY] * 28 + [{"VCPU": 4}] * 8 + [{"VCPU": 2}] * 4
            hosts = [{"name": f"n{n}", "resources": kind} for n, kind in enumerate(kinds)]
            return json.dumps({"hosts": hosts})
    return blocks("docs/index.md", "yaml")[0].text


def prepare(page, terminal, berth):
    folder = terminal.folder
    (folder / "fleet.yaml").write_text(fleet_for(page))
    (folder / "requests.jsonl").write_text('{"name": "db", "count": 9, "flavor": "db.large"}\n')
    (folder / "migrate").symlink_to(shutil.which("true"))
    (folder / "examples").symlink_to(ROOT / "examples")
    if page.name == "cpu-traits.md":
        for name, sample in CPU_SAMPLES.items():
            (folder / name).symlink_to(shared(f"data/cpu/samples/{sample}"))
    for line in DONE_BEFORE.get(page.name, []):
        if line == "berth serve" or line.startswith("export ") or ">" in line:
            terminal.type(line)
        else:
            berth(line.removeprefix("berth "))  # In this process, which is quicker.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_as_written(page, tmp_path, monkeypatch, capsys):
    with Terminal(tmp_path) as terminal:
        monkeypatch.chdir(tmp_path)
        use_environment(monkeypatch, terminal.env)
        prepare(page, terminal, Commands(capsys))
        for block in filter(lambda block: block.runs, blocks(page, *SHELL, "python")):
            run = terminal.python if block.language == "python" else terminal.type
            for line, shown in block.commands():
                printed = run(line)
                assert not shown or is_shown(shown, printed), f"$ {line}\n{printed}"


def test_the_sample_files_work_together(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("fleet.yaml", "fleet.csv", "requests.json"):
        (tmp_path / name).write_text(blocks("docs/files.md", name.partition(".")[2])[0].text)
    summary = Commands(capsys).json("simulate fleet.yaml requests.json")
    assert (summary["placed"], summary["refused"], summary["deleted"]) == (3, 0, 1)
    assert Scheduler("fleet.yaml").apply("fleet.csv").hosts.updated == 1


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        (["a", "...", "d"], "a\nb\nc\nd\n", True),
        (["Done (1.45 s)."], "Done (0.02 s).", True),
        (["a", "d"], "a\nb\nd", False),
        (["a", "..."], "b\na", False),
        (["3 moves."], "2 moves.", False),
    ],
)
def test_only_dots_ids_and_timings_excuse_a_difference(shown, printed, same):
    assert is_shown(shown, printed) == same
