"""`berth audit`."""

from typing import Annotated

import typer

from berth.cli.flags import with_option_sets
from berth.cli.options import Limit, Token, Url
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client.client import Client, every
from berth.model.limits import PAGE_SIZE
from berth.model.schema.views import AuditView

_CHANGES_SHOWN = 3


@with_option_sets
def audit(
    project: Annotated[
        str | None,
        typer.Option("--project", metavar="PROJECT", help="Only this project's callers."),
    ] = None,
    before: Annotated[
        int | None, typer.Option("--before", metavar="N", min=1, help="Only entries older than N.")
    ] = None,
    limit: Limit = 20,
    url: Url = None,
    token: Token = None,
    *,
    form: Form,
) -> None:
    """List who changed what, newest first."""
    with Client(url, token) as client:
        query = {"project": project, "before": before, "limit": min(limit, PAGE_SIZE)}
        trail = fetched(every(client, "audit", AuditView, **query), limit)
    table = ListTable(
        [">Number", "Time", "User", "Project", "Request", "Changes"],
        [(str(e.number), e.at, e.user, e.project, e.request, _in_short(e)) for e in trail],
        empty="No changes.",
    )
    form.show("audit", trail, table)


def _in_short(entry: AuditView) -> str:
    shown = [
        f"{change.action} {change.kind.lower()} {change.name or change.id}"
        + (f" ({', '.join(change.fields)})" if change.fields else "")
        for change in entry.changes[:_CHANGES_SHOWN]
    ]
    more = entry.changed - len(shown)
    return "; ".join(shown + [f"{more:,} more"] * bool(more))
