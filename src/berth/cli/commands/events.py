"""`berth events`."""

import time
from collections.abc import Iterator
from typing import Annotated

import typer

from berth.cli.flags import with_option_sets
from berth.cli.options import Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.model.errors import Unavailable
from berth.model.schema.views import EventView

_POLL_SECONDS = 1


@with_option_sets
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
    *,
    form: Form,
) -> None:
    """List bookings, moves and deletions, oldest first.

    With --follow, --json prints one event a line.
    """
    if follow and form.csv:
        raise typer.BadParameter("CSV is for a whole list. Use --json.", param_hint="--follow")
    with Client(url, token) as client:
        if not follow:
            found = fetched(client.events(after=after))
            headers = [">Number", "Time", "Event", "Server", "Host", "Former host", "Id"]
            table = ListTable(headers, list(map(_row, found)), "No events.", ("Former host",))
            form.show("events", found, table)
            return
        for event in _following(client, after):
            if form.json:
                output.print_json_line(event)
            else:
                output.say("  ".join(map(output.plain, _row(event))))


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
    number, former = str(event.number), event.former_host
    return number, event.at, event.type, server.name, server.host, former, server.id
