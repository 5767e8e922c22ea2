import re
import runpy
import shlex
import subprocess

import pytest
import typer

from berth.cli.main import app
from tests.support.outside import BIN, ROOT
from tests.support.server import Server

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [text for language, text in found if language in languages]


def commands(page):
    """The shell's lines, without the output shown between them."""
    for block in blocks(page, "sh", "console"):
        lines = [line.strip() for line in block.replace("\\\n", " ").splitlines()]
        prompted = [line[2:] for line in lines if line.startswith("$ ")]
        yield from prompted or lines


def test_the_site_builds_with_no_warning_and_no_dead_link(tmp_path):
    build = [BIN / "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize("page", PAGES[:2], ids=lambda page: page.name)
def test_links_from_outside_the_site_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_references_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/reference")["pages"]().items():
        assert path.read_text() == text, "Run .venv/bin/python scripts/reference."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_only_options_that_exist(page):
    for line in filter(lambda line: line.startswith("berth "), commands(page)):
        words = shlex.split(re.split(r" [|>&<]", line)[0], comments=True)[1:]
        command = typer.main.get_command(app)
        while hasattr(command, "commands") and not words[0].startswith("-"):
            _, command, words = command.resolve_command(typer.Context(command), words)
        command.make_parser(typer.Context(command)).parse_args(words)


def test_the_quick_start_runs_as_written(tmp_path):
    page = ROOT / "docs/index.md"
    (tmp_path / "fleet.yaml").write_text(blocks(page, "yaml")[0])
    lines = [line for line in commands(page) if line.startswith("berth ")]
    assert lines[0] == "berth serve"
    with Server(tmp_path, auth="token") as server:
        done = [
            server.run(*shlex.split(line, comments=True)[1:], cwd=tmp_path) for line in lines[1:]
        ]
    expected = [3 if "exit status 3" in line else 0 for line in lines[1:]]
    assert [result.returncode for result in done] == expected
    assert "1 lacks HW_CPU_X86_AVX2" in done[expected.index(3)].stdout
