import re
import runpy
import shlex
import subprocess
from itertools import dropwhile, takewhile

import pytest
import typer

from berth.cli.main import app
from tests.manual.pages import OUTSIDE_THE_SITE, SHELL, SITE, blocks
from tests.support.outside import BIN, ROOT


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Each page as HTML. A warning, such as for a dead link or anchor, fails the build."""
    site = tmp_path_factory.mktemp("site")
    build = [BIN / "mkdocs", "build", "--strict", "--no-directory-urls", "--site-dir", site]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    paths = {page: site / page.relative_to(ROOT / "docs").with_suffix(".html") for page in SITE}
    return {page: path.read_text() for page, path in paths.items()}


def test_the_site_builds_with_every_code_block_as_a_block(built):
    drawn = {page.name: html.count("<pre") for page, html in built.items()}
    assert drawn == {page.name: len(blocks(page)) for page in SITE}


@pytest.mark.parametrize("page", OUTSIDE_THE_SITE, ids=lambda page: page.name)
def test_links_from_outside_the_site_lead_somewhere(page, built):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text())
    assert links
    for target, anchor in links:
        assert (ROOT / target).exists()
        assert not anchor or f'id="{anchor}"' in built[ROOT / target], f"{target}#{anchor}"


def test_the_references_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/reference")["pages"]().items():
        assert path.read_text() == text, "Run .venv/bin/python scripts/reference."


def commands_shown(page):
    """Those in blocks, which may be marked as not run, and those in the text."""
    lines = [line for block in blocks(page, *SHELL) for line, _ in block.commands()]
    lines += re.findall(r"(?<!`)`(berth [^`]+)`", page.read_text())
    lines += re.findall(r"[(;] ?(berth [^)]+)\)", "\n".join(lines))
    for line in lines:
        words = shlex.split(line, comments=True)
        words = list(dropwhile(lambda word: "=" in word, words))
        if words[:1] == ["berth"]:
            yield list(takewhile(lambda word: word not in ("|", ">", "<", "&"), words[1:]))


@pytest.mark.parametrize("page", [*OUTSIDE_THE_SITE, *SITE], ids=lambda page: page.name)
def test_every_command_shown_exists_with_its_options(page):
    for words in commands_shown(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            _, command, words = command.resolve_command(typer.Context(command), words)
        known = {
            name
            for param in command.get_params(typer.Context(command))
            for name in param.opts + param.secondary_opts
        }
        assert {word for word in words if word.startswith("--")} <= known, command.name
