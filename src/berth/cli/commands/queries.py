"""`berth explain` for one of Placement's query strings."""

import typer

from berth.cli.main import NO_ROOM
from berth.cli.render import output
from berth.client import Client
from berth.model.schema.queries import QueryExplanation


def explain_query(text: str, url: str | None, token: str | None, json: bool) -> None:
    with Client(url, token) as client:
        found = client.request("POST", "placement/explain", {"query": text}, into=QueryExplanation)
    if json:
        output.print_json(found)
    else:
        output.say(output.styled(found.message, "bold red" if found.cause else "bold"))
        rows = [(step.condition, step.hosts) for step in found.steps]
        output.table(["Condition", "Hosts left"], [("(all hosts)", found.hosts), *rows])
    if found.cause:
        raise typer.Exit(NO_ROOM)
