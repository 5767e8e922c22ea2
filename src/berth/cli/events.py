"""`berth events`."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from berth.cli import output
from berth.cli.options import Token, Url
from berth.client import Client
from berth.model.errors import Unavailable
from berth.model.views import EventView

_POLL_SECONDS = 1


def events(
    after: Annotated[
        int | None,
        typer.Option("--after", metavar="N", min=0, help="The last number that you handled."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep waiting, through restarts too.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Annotated[
        bool, typer.Option("--json", help="Print JSON; with --follow, one event a line.")
    ] = False,
) -> None:
    """List bookings, moves and deletions, oldest first."""
    with Client(url, token) as client:
        if follow:
            for event in _following(client, after):
                if json:
                    output.print_json_line(event)
                else:
                    output.say("  ".join(map(output.plain, _row(event))))
        elif json:
            output.print_json({"events": list(client.events(after=after))})
        else:
            headers = [">Number", "Time", "Event", "Server", "Host", "Id"]
            output.table(headers, map(_row, client.events(after=after)), empty="No events.")


def _following(client: Client, after: int | None) -> Iterator[EventView]:
    reached = away = False
    while True:
        try:
            for event in client.events(after=after):
                yield event
                after = event.number
            reached, away = True, False
        except Unavailable as error:
            if not reached:
                raise
            if not away:
                output.note(f"Waiting for the server. {error}")
            away = True
        time.sleep(_POLL_SECONDS)


def _row(event: EventView) -> tuple[object, ...]:
    server = event.server
    host = f"{event.former_host} -> {server.host}" if event.former_host else server.host
    return str(event.number), event.at, event.type, server.name, host, server.id
