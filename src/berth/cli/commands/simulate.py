"""`berth simulate`."""

import math
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from berth.cli.flags import usage, with_option_sets
from berth.cli.fleet_files import FileOptions, show_warnings
from berth.cli.options import Json, check_strategy
from berth.cli.render import output
from berth.cli.render.usage import USE_HEADERS, use_row
from berth.files.requests import read_requests
from berth.files.writing import check_writable, write_file
from berth.fleet.fleet import Fleet
from berth.scheduler.request import ResolvedRequest
from berth.scheduler.scoring import STRATEGIES, Strategy, strategy_named
from berth.simulation.course import Course
from berth.simulation.plot import Curve, check_installed, draw, image_format
from berth.simulation.replay import Step, read_steps, replay
from berth.simulation.results import Result, Summary, as_table, summarise
from berth.simulation.scheduler import apply_file

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _check_out(out: Path | None) -> Path | None:
    if out and out.suffix.lower() in (".xlsx", ".xls"):
        raise typer.BadParameter("Name a .csv file, which spreadsheets open.")
    return out


@with_option_sets
def simulate(
    fleet: Annotated[Path, typer.Argument(metavar="FLEET", help="YAML, JSON, CSV or .xlsx.")],
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines, CSV or .xlsx.")],
    strategy: Annotated[
        str | None,
        typer.Option("--strategy", metavar="NAME", help="balanced (the default), pack or spread."),
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Run every strategy, and show them side by side.")
    ] = False,
    plot: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw refusals and use: .png, .svg or .pdf."),
    ] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="See all requests at once, and use the fewest hosts.")
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option("--time-limit", metavar="SECONDS", help="For --batch. Default: 10."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            callback=_check_out,
            metavar="FILE",
            help="Write a line for each server: JSON, or a table if it is named .csv or .tsv.",
        ),
    ] = None,
    *,
    reading: FileOptions,
    json: Json = False,
) -> None:
    """Replay requests through the scheduler, with no server and no database."""
    check_strategy(strategy)
    chosen = strategy_named(strategy or "balanced")
    if compare and (strategy or batch or out):
        raise typer.BadParameter(
            "It runs every strategy in turn, so leave out --strategy, --batch and --out.",
            param_hint="--compare",
        )
    if plot and (batch or (out and out.resolve() == plot.resolve())):
        raise typer.BadParameter(
            "It draws requests as they come, so leave out --batch."
            if batch
            else "It names the same file as --out.",
            param_hint="--plot",
        )
    if time_limit is not None and not (batch and 0 < time_limit < math.inf):
        raise typer.BadParameter(
            "It needs --batch, and must be above 0.", param_hint="--time-limit"
        )
    for path in filter(None, (out, plot)):
        check_writable(path, inputs=(fleet, requests))
    plot_format = _plot_format(plot) if plot else ""
    with output.progress("Reading"):
        loaded = Fleet()
        warnings = apply_file(loaded, reading.read([fleet])).warnings
        file = read_requests(requests, loaded.labels.keys())
        if batch:
            file.batch()
        steps = read_steps(loaded, file)
    show_warnings(warnings)
    summaries, curves, running = [], [], len(loaded.servers)
    if batch:
        results, seconds = _together(loaded, steps, time_limit or 10)
        summaries.append(summarise(loaded, results, "batch", seconds, running))
    else:
        for ranking in STRATEGIES.values() if compare else [chosen]:
            own = Fleet(loaded.records()) if compare else loaded
            curve, seconds = _in_turn(own, steps, ranking, spell_out=bool(out or plot))
            results = curve.results
            curves.append(curve)
            summaries.append(summarise(own, results, ranking.name, seconds, running))
    if out is not None:
        write_file(out, _as_file(results, out.suffix.lower()))
    if plot is not None:
        title = output.plain(f"{requests.name} on {fleet.name}")
        write_file(plot, draw(curves, title, plot_format))
    if json:
        output.print_json({"summaries": summaries} if compare else summaries[0])
    elif compare:
        _show_comparison(summaries)
    else:
        _show_summary(summaries[0])


def _as_file(results: list[Result], suffix: str) -> bytes:
    if suffix in _SEPARATORS:
        return output.as_csv(*as_table(results), _SEPARATORS[suffix])
    return msgspec.json.Encoder().encode_lines(results)


def _plot_format(plot: Path) -> str:
    with usage("--plot"):
        name = image_format(plot)
    check_installed()
    return name


def _in_turn(
    fleet: Fleet, steps: list[Step], strategy: Strategy, *, spell_out: bool
) -> tuple[Curve, float]:
    course = Course(fleet, steps)
    with output.progress(f"Placing by {strategy.name}", len(steps)) as show:

        def advance(done: int) -> None:
            course.advance()
            show(done)

        results, seconds = replay(fleet, steps, strategy, advance, spell_out=spell_out)
    return Curve(strategy.name, results, course), seconds


def _together(fleet: Fleet, steps: list[Step], seconds: float) -> tuple[list[Result], float]:
    from berth.cli.render.plan_output import searching
    from berth.planner.deadline import Deadline
    from berth.simulation.batch import place_together

    deadline = Deadline(seconds, lambda progress: show_best(progress.best))
    with searching(seconds, deadline.stop) as show_best:
        results, hosts = place_together(
            fleet, [s for s in steps if isinstance(s, ResolvedRequest)], deadline
        )
    output.note(f"These servers need at least {hosts.bound:,} hosts.")
    return results, deadline.spent


def _show_summary(summary: Summary) -> None:
    causes = ", ".join(f"{cause} {count:,}" for cause, count in summary.refused_by_cause.items())
    output.details(
        {
            "Strategy": summary.strategy,
            "Placed": f"{summary.placed:,} of {summary.placed + summary.refused:,}",
            "Refused": f"{summary.refused:,} ({causes})" if causes else 0,
            "Deleted": summary.deleted or None,
            "Hosts in use": f"{summary.hosts_used:,} of {summary.hosts:,}",
            "Speed": f"{summary.decisions_per_second:,.0f} decisions a second",
        }
    )
    if summary.resources:
        output.say()
        output.table(USE_HEADERS, (use_row(*item) for item in summary.resources.items()))
    if first := summary.first_refusal:
        output.say()
        output.say(f"First refusal: {first.name}, after {summary.placed_before_first_refusal:,}.")
        output.say("  ", first.message or "")


def _show_comparison(summaries: list[Summary]) -> None:
    causes = dict.fromkeys(cause for summary in summaries for cause in summary.refused_by_cause)
    columns = [
        {
            "Placed": summary.placed,
            "Refused": summary.refused,
            **{f"  for {cause}": summary.refused_by_cause.get(cause, 0) for cause in causes},
            "Placed before the first refusal": summary.placed_before_first_refusal,
            f"Hosts in use, of {summary.hosts:,}": summary.hosts_used,
            **{f"{name} in use": use_row(name, use)[-1] for name, use in summary.resources.items()},
            "Decisions a second": round(summary.decisions_per_second),
        }
        for summary in summaries
    ]
    output.table(
        ["Strategy", *(f">{summary.strategy}" for summary in summaries)],
        ([label, *(column[label] for column in columns)] for label in columns[0]),
    )
