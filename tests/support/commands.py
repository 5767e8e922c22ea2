"""Running `berth` commands in this process, which is far quicker than starting one each time."""

import json
import os

import pytest

from berth.cli.main import main


def use_environment(monkeypatch, env):
    """Leave only these BERTH_* variables, so that no test can reach the user's own server."""
    for key in [key for key in os.environ if key.startswith("BERTH_")]:
        monkeypatch.delenv(key)
    for key in [key for key in env if key.startswith("BERTH_")]:
        monkeypatch.setenv(key, str(env[key]))


class Commands:
    """`berth("host list")` returns stdout and keeps stderr in `errors`. Only `line` is split."""

    def __init__(self, capsys):
        self.capsys = capsys
        self.errors = ""

    def __call__(self, line, *more, status=0):
        with pytest.raises(SystemExit) as end:
            main([*line.split(), *map(str, more)])
        out, self.errors = self.capsys.readouterr()
        assert end.value.code == status, self.errors
        return out

    def json(self, line, *more, status=0):
        return json.loads(self(line, *more, "--json", status=status))

    def fails(self, line, *more, status=1):
        """Return the message of a command that must fail and print no result."""
        assert self(line, *more, status=status) == ""
        return self.errors
