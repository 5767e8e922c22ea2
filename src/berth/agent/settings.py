"""What the agent was asked to do, and the part of that which nova.conf can say."""

import configparser
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import replace

from berth.cpu.guest import Mode
from berth.files.text import decode_text, read_file
from berth.model.errors import Invalid, did_you_mean, quoted
from berth.model.limits import MAX_BODY_BYTES

Sections = dict[str, dict[str, str]]


class AgentSettings(Struct, frozen=True, kw_only=True):
    """One field per option of `berth agent`. `options` are for drivers from other packages."""

    name: str
    drivers: tuple[str, ...] = ("linux",)
    options: Mapping[str, str] = {}

    custom_traits: bool = False
    numa: bool = False
    resource_class: str | None = None
    reserved: Mapping[str, int] = {}
    ratios: Mapping[str, float] = {}
    disk_path: Path | None = None
    beside_nova: bool | None = None

    connect: str | None = None
    virt_type: str | None = None
    cpu_mode: Mode | None = None
    cpu_models: tuple[str, ...] = ()
    extra_flags: tuple[str, ...] = ()

    root: Path = Path("/")
    file: Path | None = None
    command: str | None = None


def read_nova_conf(paths: Iterable[Path]) -> Sections:
    """Later files override earlier ones, as they do for Nova."""
    sections: Sections = {}
    for path in paths:
        # oslo.config has no inheritance from [DEFAULT], and lets a section or option repeat.
        parser = configparser.RawConfigParser(strict=False, default_section="\n")
        try:
            parser.read_string(decode_text(*read_file(path, MAX_BODY_BYTES)))
        except configparser.Error as error:
            # Its own message quotes the line, which may hold a password.
            line = getattr(error, "lineno", None) or getattr(error, "errors", [("?",)])[0][0]
            raise Invalid(
                f"{path}, line {line}: Expected a [section], or `name = value` inside one."
            ) from None
        for section in parser.sections():
            values = {key: _unquoted(value) for key, value in parser.items(section)}
            sections.setdefault(section.strip().lower(), {}).update(values)
    return sections


def with_nova_conf(settings: AgentSettings, nova: Sections) -> AgentSettings:
    """Fill in what the command line left open from the [libvirt] section."""
    section = nova.get("libvirt", {})
    found: dict[str, Any] = {
        "connect": section.get("connection_uri"),
        "virt_type": section.get("virt_type"),
        "extra_flags": listed([section.get("cpu_model_extra_flags", "")]),
    }
    if not (settings.cpu_mode or settings.cpu_models):
        found["cpu_mode"] = cpu_mode(section.get("cpu_mode"))
    if settings.cpu_mode in (None, "custom"):
        found["cpu_models"] = listed([section.get("cpu_models") or section.get("cpu_model", "")])
    return replace(settings, **{k: v for k, v in found.items() if v and not getattr(settings, k)})


def cpu_mode(text: str | None) -> Mode | None:
    modes: tuple[Mode, ...] = get_args(Mode)
    mode = next((mode for mode in modes if mode == (text or "").lower()), None)
    if text and mode is None:
        advice = did_you_mean(text, modes) or f" Choose from {', '.join(modes)}."
        raise Invalid(f"Unknown CPU mode {quoted(text)}.{advice}")
    return mode


def listed(values: Iterable[str]) -> tuple[str, ...]:
    """Flatten values that may each hold several names, separated by commas or spaces."""
    return tuple(",".join(values).replace(",", " ").split())


def _unquoted(value: str) -> str:
    value = value.strip()
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value
