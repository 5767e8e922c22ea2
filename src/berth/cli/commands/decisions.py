"""`berth decision`, and how any decision is shown."""

from typing import Annotated

import msgspec
import typer

from berth.cli.flags import with_option_sets
from berth.cli.options import Json, Limit, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client import Client
from berth.client.client import every
from berth.model.schema.decisions import Choice, Consultation, Refusal
from berth.model.schema.views import DecisionView

app = typer.Typer()

_CHOICES_IN_FULL = 10
_HOSTS_IN_A_LIST = 5


@app.command("list")
@with_option_sets
def list_decisions(
    refused: Annotated[bool, typer.Option("--refused", help="Only refusals.")] = False,
    project: Annotated[
        str | None, typer.Option("--project", metavar="PROJECT", help="Only this project's.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Only for servers of this name.")
    ] = None,
    limit: Limit = 20,
    url: Url = None,
    token: Token = None,
    *,
    form: Form,
) -> None:
    """List recent decisions, newest first."""
    with Client(url, token) as client:
        filters = {"project": project, "name": name, "refused": refused or None}
        decisions = fetched(every(client, "decisions", DecisionView, **filters), limit)
    table = ListTable(
        ["Id", "Time", "Project", "Action", "Name", "Outcome"],
        [(d.id, d.at, d.project, d.action, d.name, _in_short(d)) for d in decisions],
        empty="No recent refusals." if refused else "No recent decisions.",
    )
    form.show("decisions", decisions, table)


@app.command()
def show(
    id_: Annotated[str, typer.Argument(metavar="DECISION", help="A decision's id.")],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Show why a decision went as it did."""
    with Client(url, token) as client:
        decision = client.decision(id_)
    if json:
        output.print_json(decision)
        return
    output.details(
        {
            "Id": decision.id,
            "Time": decision.at,
            "Project": decision.project,
            "Action": decision.action,
            "Request": decision.request and msgspec.json.encode(decision.request).decode(),
            "Strategy": decision.strategy,
            "External scheduler": decision.external and _consulted(decision.external),
        }
    )
    output.say()
    show_outcome(decision)


def show_outcome(decision: DecisionView) -> None:
    if decision.refusal is not None:
        _show_refusal(decision.name, decision.refusal)
        return
    count = max(len(decision.choices), len(decision.servers))
    several = count > 1
    named = [
        (f"{decision.name}-{number}" if several else decision.name, choice)
        for number, choice in enumerate(decision.choices, 1)
    ]
    if len(named) > _CHOICES_IN_FULL:
        rows = [(name, choice.host, _fitting(choice)) for name, choice in named]
        output.table(["Name", "Host", "Hosts that fit"], rows)
        if count > len(named):
            output.say(f"The log keeps the first {len(named)} of these {count:,} choices.")
        return
    for index, (name, choice) in enumerate(named):
        if index:
            output.say()
        verb = "would go" if decision.action == "explain" else "went"
        output.say(f"{name} {verb} to ", output.styled(choice.host, "bold green"), ".")
        _show_choice(choice)


def _show_choice(choice: Choice) -> None:
    booked = (f"{output.plain(held)} on {name}" for name, held in choice.allocations.items())
    output.details(
        {
            "  Takes": "; ".join(booked),
            "  Hosts that fit": f"{_fitting(choice):,} of {choice.hosts:,}",
            "  Ruled out": [reason.message for reason in choice.reasons],
            "  Best scores": [f"{score.host} {score.score:.4g}" for score in choice.scores],
        }
    )


def _show_refusal(name: str, refusal: Refusal) -> None:
    output.say(output.styled(f"No room for {name}.", "bold red"), " ", refusal.message)
    left, rows = refusal.hosts, []
    for reason in refusal.reasons:
        left -= reason.removed
        rows.append((reason.filter, left, reason.message))
    if rows:
        output.say()
        output.table(["Filter", "Hosts left", "Why"], rows)
    if refusal.nearest:
        output.say()
        output.table(
            ["Nearest", "Why not"], [(miss.host, miss.message) for miss in refusal.nearest]
        )


def _consulted(consultation: Consultation) -> str:
    outcomes = {"followed": "Followed.", "fell_back": "Berth chose.", "refused": "Berth refused."}
    lapses = (
        f"{lapse.message} ({lapse.fault}: {lapse.servers:,})" for lapse in consultation.lapses
    )
    return " ".join([outcomes[consultation.outcome], *lapses])


def _fitting(choice: Choice) -> int:
    return choice.hosts - sum(reason.removed for reason in choice.reasons)


def _in_short(decision: DecisionView) -> object:
    if decision.refusal is not None:
        return output.styled(f"refused: {decision.refusal.cause}", "red")
    hosts = [choice.host for choice in decision.choices]
    more = len(decision.servers) - _HOSTS_IN_A_LIST
    return hosts[:_HOSTS_IN_A_LIST] + [f"{more:,} more"] * (more > 0)
