"""The architecture page names what the code has."""

import re
import tomllib

from tests.support.outside import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_the_table_of_layers_is_the_enforced_order():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    enforced = [re.findall(r"\w+", layer) for layer in contracts["contracts"][0]["layers"]]
    section = PAGE.split("## Layers")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert [re.findall(r"\w+", row) for row in rows] == enforced


def test_every_file_that_it_names_exists():
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert named
    assert [name for name in named if not (ROOT / "src/berth" / name).exists()] == []
