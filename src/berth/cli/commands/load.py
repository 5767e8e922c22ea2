"""`berth load`."""

import os
import signal
import threading
import time
from contextlib import closing
from typing import Annotated

import typer

from berth.cli.flags import WrongUsage, usage, with_option_sets
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable
from berth.client.client import Client
from berth.client.load import LoadClient
from berth.integrations.prometheus import EXPORTERS, STEP, LoadReader, Prometheus, Query
from berth.model.errors import Invalid, NotFound, Unavailable, did_you_mean, quoted
from berth.model.schema.load import HOUR, KEPT_DAYS, MEASURED, LoadView

app = typer.Typer()


@app.command("list")
@with_option_sets
def list_hosts(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List each host's forecast load in percent, hottest first."""
    with Client(url, token) as client:
        load = LoadClient(client).of_fleet()
    headers = ["Host", "CPU now", "CPU peak", "Memory now", "Memory peak"]
    rows = [
        (host.name, *(when[name] for name in MEASURED for when in (host.now, host.peak)))
        for host in load.hosts
    ]
    form.show("hosts", load.hosts, ListTable(headers, rows, empty="No hosts."))
    if load.fresh < load.servers:
        output.note(
            f"Of {load.servers:,} running servers, {load.fresh:,} have fresh readings and "
            f"{load.stale:,} have older ones. The others are estimated."
        )


@app.command()
def host(name: str, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a host's load and forecast."""
    with Client(url, token) as client:
        _show(LoadClient(client).of_host(name), json)


@app.command()
def server(name: str, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a server's load and forecast."""
    with Client(url, token) as client:
        _show(LoadClient(client).of_server(name), json)


@app.command()
def prometheus(
    address: Annotated[str, typer.Argument(help="Such as http://localhost:9090.")],
    exporter: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="node, libvirt or ceilometer; repeatable. Default: all."),
    ] = None,
    query: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=PROMQL",
            help="A query of your own, whose series have a server or host label; repeatable.",
        ),
    ] = None,
    days: Annotated[
        int, typer.Option(metavar="N", min=0, max=KEPT_DAYS, help="Days of history to read first.")
    ] = 7,
    once: Annotated[bool, typer.Option("--once", help="Read up to now, and exit.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Copy readings from a Prometheus every five minutes. BERTH_PROMETHEUS_TOKEN is sent to it."""
    queries = _queries(exporter or [], query or [])
    with usage("ADDRESS"):
        source = Prometheus(address, os.environ.get("BERTH_PROMETHEUS_TOKEN"))
    with closing(source), Client(url, token) as client:
        reader = LoadReader(source, client, queries, time.time() - max(days * 24 * HOUR, STEP))
        if not once:
            _follow(reader)
        elif problem := reader.catch_up(time.time()):
            raise NotFound(problem)
        else:
            load = LoadClient(client).of_fleet()
            output.say(f"{load.fresh:,} of {load.servers:,} running servers have fresh readings.")


def _queries(exporters: list[str], own: list[str]) -> list[Query]:
    queries: list[Query] = []
    with usage("--exporter"):
        for name in exporters or ([] if own else EXPORTERS):
            if name.lower() not in EXPORTERS:
                advice = did_you_mean(name, EXPORTERS) or f" Choose from {', '.join(EXPORTERS)}."
                raise Invalid(f"There are no queries for {quoted(name)}.{advice}")
            queries += EXPORTERS[name.lower()]
    for text in own:
        name, _, promql = text.partition("=")
        resource = next((each for each in MEASURED if each == name.strip().upper()), None)
        if resource is None or not promql.strip():
            raise WrongUsage("Write --query as VCPU=PROMQL or MEMORY_MB=PROMQL.")
        queries.append(Query(resource, promql))
    return queries


def _follow(reader: LoadReader) -> None:
    """Outlasts an outage of either side, and then reads what it missed."""
    stop, said = threading.Event(), None
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    while not stop.is_set():
        try:
            state = reader.catch_up(time.time()) or "Readings are up to date."
        except Unavailable as error:
            state = str(error)
        if state != said:
            output.note(said := state)
        stop.wait(STEP - time.time() % STEP + 1)


def _show(load: LoadView, json: bool) -> None:
    if json:
        output.print_json(load)
        return
    output.details({"Name": load.name, "Last reading": load.heard_at or "none"})
    headers = ["Resource", ">Total", ">Latest", ">Next hour", ">Next day's peak", "Basis"]
    errors = [">Forecast error", ">Same as now"]
    rows = [
        (
            name,
            *map(_amount, (use.total, use.latest, use.forecast[1], max(use.forecast))),
            use.basis,
            *map(_amount, (use.forecast_error, use.same_as_now_error)),
        )
        for name, use in load.use.items()
    ]
    output.table(headers + errors, rows, optional=errors)


def _amount(value: float | None) -> str | None:
    return None if value is None else f"{value:,.2f}".rstrip("0").removesuffix(".")
