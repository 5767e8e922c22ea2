"""Nova's configuration files, read by oslo.config as Nova reads them."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from berth.files.text import decode_text, read_file
from berth.model.errors import Invalid
from berth.model.limits import MAX_BODY_BYTES

_DEFAULT = "DEFAULT"

_Sections = dict[str, dict[str, list[str]]]


class NovaConf:
    """The options in some files, of which later ones override earlier ones.

    A folder stands for its `*.conf` files, and `nova.conf.d` is read after the `nova.conf` beside
    it. Values have `$name`, `${section.name}` and `$$` replaced.
    """

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._sections: _Sections = {_DEFAULT: {"host": [socket.gethostname()]}}
        for path in _files(paths):
            for section, options in _parse(path).items():
                merged = self._sections.setdefault(_normalized(section), {})
                for name, values in options.items():
                    merged.setdefault(name, []).extend(values)

    def get(self, section: str, name: str) -> str | None:
        values = self._sections.get(_normalized(section), {}).get(name)
        return self._substituted(section, name, values[-1]) if values else None

    def every(self, section: str, name: str) -> list[str]:
        """Each value of an option that may be repeated, such as `[pci] alias`."""
        values = self._sections.get(_normalized(section), {}).get(name, [])
        return [self._substituted(section, name, value) for value in values]

    def items(self, section: str, name: str) -> list[str] | None:
        """An option whose value is a list with commas."""
        from oslo_config import types

        text = self.get(section, name)
        return None if text is None else list(types.List()(text))

    def flag(self, section: str, name: str) -> bool | None:
        from oslo_config import types

        text = self.get(section, name)
        try:
            return None if text is None else bool(types.Boolean()(text))
        except ValueError:
            raise Invalid(f"nova.conf: [{section}] {name} must be true or false.") from None

    def section(self, section: str) -> dict[str, str]:
        names = self._sections.get(_normalized(section), ())
        return {name: self.get(section, name) or "" for name in names}

    @cached_property
    def _conf(self) -> Any:
        """oslo.config substitutes only options that it knows, so it is told of all that are set."""
        from oslo_config import cfg

        conf = cfg.ConfigOpts()
        for section, options in self._sections.items():
            for name, values in options.items():
                with suppress(ValueError, cfg.DuplicateOptError):  # No option has such a name.
                    conf.register_opt(cfg.StrOpt(name, default=values[-1]), _group(section))
        return conf

    def _substituted(self, section: str, name: str, text: str) -> str:
        if "$" not in text:
            return text
        from oslo_config import cfg

        option, group = cfg.StrOpt("the value", default=text), _group(_normalized(section))
        where = f"nova.conf: [{section}] {name}"
        self._conf.register_opt(option, group)
        try:
            return str((self._conf[group] if group else self._conf)[option.dest])
        except cfg.Error:
            # The name is not quoted: it may be a piece of a password.
            fix = "Set that option (my_ip, for one) in [DEFAULT], or write $$ for a dollar sign."
            raise Invalid(f"{where} has a $name that the files do not set. {fix}") from None
        except RecursionError:
            raise Invalid(f"{where} refers to itself.") from None
        finally:
            self._conf.unregister_opt(option, group)


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    given = list(paths)
    for path in given:
        folder = path if path.is_dir() else Path(f"{path}.d")
        if folder != path:
            yield path
        if folder == path or folder not in given:
            yield from sorted(folder.glob("*.conf"))


def _parse(path: Path) -> _Sections:
    from oslo_config import cfg, iniparser

    sections: _Sections = {}
    lines = decode_text(*read_file(path, MAX_BODY_BYTES)).split("\n")
    try:
        # The base class takes lines, where ConfigParser would open the file, of any size, itself.
        iniparser.BaseParser.parse(cfg.ConfigParser(str(path), sections), lines)
    except iniparser.ParseError as error:
        # Its own message quotes the line, which may hold a password.
        problem = "Expected a [section], or `name = value` inside one."
        raise Invalid(f"{path}, line {error.lineno}: {problem}") from None
    return sections


def _normalized(section: str) -> str:
    return section if section == _DEFAULT else section.lower()


def _group(section: str) -> str | None:
    return None if section == _DEFAULT else section
