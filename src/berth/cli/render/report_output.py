"""A report for the terminal, or as one HTML file that needs nothing else."""

import textwrap
from importlib.resources import files

from berth.cli.render import output
from berth.model.prose import counted
from berth.model.schema.capacity import Capacity
from berth.model.schema.report import FleetReport, Section

_MOST_SHOWN = 5
_MOST_FLAVORS = 20
_WIDTH = 100
_MARKS = {
    "ok": ("ok", "green"),
    "problem": ("PROBLEM", "bold red"),
    "unknown": ("unknown", "yellow"),
}
_INDENT = " " * 9


def show_report(report: FleetReport) -> None:
    """One page: the first few findings of each section."""
    output.say(output.styled(_headline(report), "bold"))
    for section in report.sections:
        _show_section(section)
    if report.room:
        output.say()
        scarcest = sorted(report.room, key=lambda each: each.fits)[:_MOST_FLAVORS]
        rows = ((each.name, _room(each), each.limited_by) for each in scarcest)
        output.table(("flavor", ">room for", "limited by"), rows)
        _say_more(len(report.room) - len(scarcest), "")


def report_page(report: FleetReport) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    return template.render(report=report, headline=_headline(report), room=_room)


def _headline(report: FleetReport) -> str:
    problems = sum(section.verdict == "problem" for section in report.sections)
    size = f"{counted(report.hosts, 'host')} and {counted(report.servers, 'server')}"
    return f"{size}: {problems} of {len(report.sections)} checks found a problem."


def _room(answer: Capacity) -> str:
    if answer.unverified:
        return f"perhaps {answer.fits:,}"
    return f"{answer.fits:,}" if answer.exact else f"at least {answer.fits:,}"


def _show_section(section: Section) -> None:
    word, style = _MARKS[section.verdict]
    output.say()
    padding = _INDENT[len(word) :]
    output.say(output.styled(word, style), padding, output.styled(section.title, "bold"))
    _say_wrapped(section.summary, "")
    for finding in section.findings[:_MOST_SHOWN]:
        _say_wrapped(f"{finding.subject}: {finding.problem}", "- ")
        if finding.command:
            output.say(f"{_INDENT}  ", output.styled(f"$ {finding.command}", "cyan"))
    _say_more(len(section.findings) - _MOST_SHOWN, _INDENT)


def _say_wrapped(text: str, bullet: str) -> None:
    first, rest = _INDENT + bullet, _INDENT + " " * len(bullet)
    for line in textwrap.wrap(
        output.plain(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    ):
        output.say(line)


def _say_more(count: int, indent: str) -> None:
    if count > 0:
        output.say(f"{indent}And {count:,} more, which --html and --json list.")
