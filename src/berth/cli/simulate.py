"""`berth simulate`."""

import math
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from berth.cli import output
from berth.cli.options import Json
from berth.cli.usage import USE_HEADERS, use_row
from berth.files.fleet import read_fleet
from berth.files.requests import read_requests
from berth.files.writing import check_writable, write_file
from berth.fleet.fleet import Fleet
from berth.scheduler.place import Order
from berth.scheduler.strategies import strategy_named
from berth.simulation.replay import Step, load_fleet, read_steps, replay
from berth.simulation.results import Result, Summary, summarise


def simulate(
    fleet: Annotated[Path, typer.Argument(metavar="FLEET", help="YAML, JSON or CSV.")],
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines or CSV.")],
    strategy: Annotated[
        str, typer.Option("--strategy", metavar="NAME", help="balanced, pack or spread.")
    ] = "balanced",
    batch: Annotated[
        bool, typer.Option("--batch", help="See all requests at once, and use the fewest hosts.")
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option("--time-limit", metavar="SECONDS", help="For --batch. Default: 10."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write one line of JSON for each server."),
    ] = None,
    json: Json = False,
) -> None:
    """Replay requests through the scheduler, with no server and no database."""
    ranking = strategy_named(strategy)
    if time_limit is not None and not (batch and 0 < time_limit < math.inf):
        raise typer.BadParameter(
            "it needs --batch, and must be above 0.", param_hint="--time-limit"
        )
    if out is not None:
        check_writable(out, inputs=(fleet, requests))
    with output.progress("Reading"):
        loaded = load_fleet(read_fleet(fleet))
        file = read_requests(requests, loaded.labels.keys())
        if batch:
            file.batch()
        steps = read_steps(loaded, file)
    if batch:
        strategy, (results, seconds) = "batch", _together(loaded, steps, time_limit or 10)
    else:
        with output.progress("Placing", len(steps)) as advance:
            results, seconds = replay(loaded, steps, ranking, advance)
    if out is not None:
        write_file(out, msgspec.json.Encoder().encode_lines(results))
    summary = summarise(loaded, results, strategy, seconds)
    if json:
        output.print_json(summary)
    else:
        show_summary(summary)


def _together(fleet: Fleet, steps: list[Step], seconds: float) -> tuple[list[Result], float]:
    from berth.cli.plan_output import searching
    from berth.planner.effort import Effort
    from berth.simulation.batch import place_together

    effort = Effort(seconds, lambda progress: show_best(progress.best))
    with searching(seconds, effort.stop) as show_best:
        results, hosts = place_together(fleet, [s for s in steps if isinstance(s, Order)], effort)
    output.note(f"These servers need at least {hosts.bound:,} hosts.")
    return results, effort.spent


def show_summary(summary: Summary) -> None:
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
