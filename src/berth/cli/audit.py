"""`berth audit`."""

from typing import Annotated

import typer
from msgspec import Struct

from berth.cli import output
from berth.cli.options import Json, Token, Url
from berth.client import Client
from berth.model.limits import PAGE_SIZE
from berth.model.views import AuditView

_CHANGES_SHOWN = 3


class _Trail(Struct):
    audit: list[AuditView]


def audit(
    project: Annotated[
        str | None,
        typer.Option("--project", metavar="PROJECT", help="Only this project's callers."),
    ] = None,
    before: Annotated[
        int | None, typer.Option("--before", metavar="N", min=1, help="Only entries older than N.")
    ] = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=1, max=PAGE_SIZE)] = 20,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """List who changed what, newest first."""
    with Client(url, token) as client:
        params = {"project": project, "before": before, "limit": limit}
        trail = client.request("GET", "audit", into=_Trail, params=params)
    if json:
        output.print_json(trail)
        return
    output.table(
        [">Number", "Time", "User", "Project", "Request", "Changes"],
        [(str(e.number), e.at, e.user, e.project, e.request, _in_short(e)) for e in trail.audit],
        empty="No changes.",
    )


def _in_short(entry: AuditView) -> str:
    shown = [
        f"{change.action} {change.kind.lower()} {change.name or change.id}"
        + (f" ({', '.join(change.fields)})" if change.fields else "")
        for change in entry.changes[:_CHANGES_SHOWN]
    ]
    more = entry.changed - len(shown)
    return "; ".join(shown + [f"{more:,} more"] * bool(more))
