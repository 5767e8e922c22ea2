"""`berth simulate`."""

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
from berth.scheduler.strategies import strategy_named
from berth.simulation.replay import load_fleet, read_steps, replay
from berth.simulation.results import Summary, summarise


def simulate(
    fleet: Annotated[Path, typer.Argument(metavar="FLEET", help="YAML, JSON or CSV.")],
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines or CSV.")],
    strategy: Annotated[
        str, typer.Option("--strategy", metavar="NAME", help="balanced, pack or spread.")
    ] = "balanced",
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write one line of JSON for each server."),
    ] = None,
    json: Json = False,
) -> None:
    """Replay requests through the scheduler, with no server and no database."""
    ranking = strategy_named(strategy)
    if out is not None:
        check_writable(out, inputs=(fleet, requests))
    with output.progress("Reading"):
        loaded = load_fleet(read_fleet(fleet))
        steps = read_steps(loaded, read_requests(requests, loaded.labels.keys()))
    with output.progress("Placing", len(steps)) as advance:
        results, seconds = replay(loaded, steps, ranking, advance)
    if out is not None:
        write_file(out, msgspec.json.Encoder().encode_lines(results))
    summary = summarise(loaded, results, strategy, seconds)
    if json:
        output.print_json(summary)
    else:
        show_summary(summary)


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
