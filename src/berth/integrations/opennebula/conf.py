"""Reading OpenNebula's own configuration files: sched.conf (6.x) and rank.conf (7.x)."""

import re
from pathlib import Path

from berth.files.text import read_file
from berth.model.errors import Invalid, quoted

Value = str | dict[str, str]

_MAX_BYTES = 1 << 20
_TOKEN = re.compile(r'#[^\r\n]*|"(?:\\.|[^"\\])*"|[=\[\]"]|[^\s=\[\],"#]+')


def read_conf(path: Path) -> dict[str, list[Value]]:
    """Every value of each name, in order. Where OpenNebula wants one, it takes the first."""
    data, _ = read_file(path, _MAX_BYTES)
    return parse_conf(data.decode("utf-8-sig", errors="replace"), str(path))


def parse_conf(text: str, source: str) -> dict[str, list[Value]]:
    """Read `NAME = VALUE` and `NAME = [ NAME = VALUE, ... ]`, with `#` for comments."""
    tokens = [token for token in _TOKEN.findall(text) if not token.startswith("#")][::-1]

    def assignment() -> tuple[str, str]:
        name = tokens.pop()
        if tokens[-1:] != ["="] or not name.isidentifier():
            raise Invalid(f"{source}: Expected NAME = VALUE at {quoted(name)}.")
        tokens.pop()
        left_empty = tokens[-1:] in ([], ["]"]) or tokens[-2:-1] == ["="]
        return name.upper(), "" if left_empty else tokens.pop()

    found: dict[str, list[Value]] = {}
    while tokens:
        name, written = assignment()
        value: Value = written.strip('"')
        if written == "[":
            value = {}
            while tokens[-1:] != ["]"]:
                if not tokens:
                    raise Invalid(f"{source}: The [ of {name} is never closed.")
                key, item = assignment()
                value.setdefault(key, item.strip('"'))
            tokens.pop()
        found.setdefault(name, []).append(value)
    return found
