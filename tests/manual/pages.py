"""Reading the manual's code blocks.

Every block of commands or Python is run, unless the line above it is `<!-- Not run: why. -->`.
"""

import re
import textwrap
from typing import NamedTuple

from tests.support.outside import ROOT

SITE = sorted((ROOT / "docs").rglob("*.md"))
OUTSIDE_THE_SITE = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
SHELL = ("sh", "console")

_BLOCK = re.compile(
    r"^(?P<mark> *<!-- Not run: [^\n]+ -->\n)? *```(?P<language>\w*)\n(?P<text>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)


class Command(NamedTuple):
    line: str
    shown: list[str]  # Its output, as far as the page gives it.


class Block(NamedTuple):
    language: str
    text: str
    runs: bool

    def commands(self):
        """A `console` block shows output after each prompt, and Python in `# Prints:` comments."""
        if self.language == "python":
            return [Command(self.text, re.findall(r"# Prints: (.*)", self.text))]
        text = self.text.replace("\\\n", " ")
        if self.language == "sh":
            return [Command(line, []) for line in text.splitlines() if line]
        parts = (part.strip().splitlines() for part in re.split(r"^\$ ", text, flags=re.M)[1:])
        return [Command(line, shown) for line, *shown in parts]


def blocks(page, *languages):
    """Those in any of these languages, or else all. `page` may be relative to the checkout."""
    return [
        Block(found["language"], textwrap.dedent(found["text"]), not found["mark"])
        for found in _BLOCK.finditer((ROOT / page).read_text())
        if not languages or found["language"] in languages
    ]


def is_shown(shown, printed):
    """Whether output is as a page shows it. `...` is any text, and ids and timings may differ."""

    def steady(lines):
        text = "\n".join(line.rstrip() for line in lines).strip()
        return re.sub(r"[0-9a-f]{8}(-[0-9a-f]+){4}|\(\d+\.\d+ s\)", "?", text)

    pattern = ".*".join(re.escape(part) for part in re.split(r"\n?\.\.\.", steady(shown)))
    return bool(re.fullmatch(pattern, steady(printed.splitlines()), re.DOTALL))
