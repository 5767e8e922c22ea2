"""Putting findings into words and commands."""

import shlex
from collections.abc import Iterable

from berth.model.prose import some_of
from berth.model.records import Provider, Server
from berth.model.schema.report import ReportFinding, Section

_MOST_NAMED = 5


def section(
    name: str, title: str, findings: list[ReportFinding], *, ok: str, problem: str
) -> Section:
    """The summary is `problem` if there are findings, or else `ok`."""
    if findings:
        return Section(name, title, "problem", problem, findings)
    return Section(name, title, "ok", ok, findings)


def command(fixed: str, *arguments: str) -> str:
    """A line for a shell, in which users' names stay text."""
    return f"{fixed} {shlex.join(arguments)}".rstrip()


def host_argument(host: Provider) -> str:
    """Its name, unless that would be taken for an option."""
    return host.id if host.name.startswith("-") else host.name


def name_of(server: Server) -> str:
    return server.name or server.id


def some(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    return some_of(sorted(names), _MOST_NAMED)
