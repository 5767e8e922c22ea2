"""The examples in the manual run as they are written."""

import re
import shlex
from pathlib import Path

from tests.support.commands import Commands, use_environment
from tests.support.outside import ROOT
from tests.support.server import Server


def examples(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_files_commands_and_python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("fleet.yaml", "fleet.csv", "requests.json"):
        Path(name).write_text(examples("files.md", name.partition(".")[2])[0])
    berth = Commands(capsys)
    summary = berth.json("simulate fleet.yaml requests.json")
    assert (summary["placed"], summary["refused"], summary["deleted"]) == (3, 0, 1)
    with Server(tmp_path) as server:
        use_environment(monkeypatch, server.env)
        berth("fleet apply fleet.yaml")
        assert berth.json("fleet apply fleet.csv")["hosts"]["updated"] == 1
        for line in examples("own-tooling.md", "sh")[0].splitlines():
            berth("", *shlex.split(line)[1:])
        for code in examples("own-tooling.md", "python"):
            exec(code, {})
    booked, explained = capsys.readouterr().out.splitlines()
    assert booked.startswith("db n1 ")
    assert explained.startswith("n1 2 hosts: ")
