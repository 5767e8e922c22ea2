"""`berth plan`."""

import os
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from berth.cli import output
from berth.cli.main import INTERRUPTED, NO_ROOM
from berth.cli.options import Json, Token, Url
from berth.cli.plan_output import searching, show_plan
from berth.client import Client
from berth.client.applier import Applier, how_to_go_on
from berth.client.client import path_of
from berth.client.hooks import Hook, command_hook, webhook
from berth.model.errors import Conflict, Invalid
from berth.model.plans import AbortSpec, ConfirmSpec, Move, PlanSummary, PlanView

app = typer.Typer()

_POLL_SECONDS = 0.1
_A_WEEK = 7 * 24 * 3600

PlanId = Annotated[str, typer.Argument(metavar="PLAN", help="A plan's id.")]
TimeLimit = Annotated[
    float,
    typer.Option("--time-limit", metavar="SECONDS", help="Ctrl-C ends the search sooner."),
]
MaxMoves = Annotated[int | None, typer.Option("--max-moves", metavar="N", help="Move N at most.")]
Pinned = Annotated[
    list[str] | None, typer.Option("--pin", metavar="SERVER", help="Leave this one where it is.")
]


@app.command()
def drain(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Hosts, or domains.")],
    scope: Annotated[
        str, typer.Option("--scope", metavar="KEY", help="Such as affinity_zone, for racks.")
    ] = "host",
    max_moves: MaxMoves = None,
    pin: Pinned = None,
    time_limit: TimeLimit = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to empty hosts or domains. Exits with 3 if some servers must stay."""
    goal = {"kind": "drain", "names": names, "scope": scope, "max_moves": max_moves, "pinned": pin}
    _make(goal, time_limit, url, token, json)


@app.command()
def rebalance(
    aim: Annotated[
        str, typer.Option("--aim", metavar="AIM", help="even evens out load; pack frees hosts.")
    ] = "even",
    resource: Annotated[
        list[str] | None,
        typer.Option("--resource", "-r", metavar="CLASS", help="Load. Default: CPU and memory."),
    ] = None,
    max_moves: MaxMoves = 100,
    pin: Pinned = None,
    time_limit: TimeLimit = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to even out load, or to free as many hosts as possible."""
    goal = {"kind": "rebalance", "aim": aim, "resources": resource, "max_moves": max_moves}
    _make(goal | {"pinned": pin}, time_limit, url, token, json)


@app.command()
def repair(
    groups: Annotated[
        list[str] | None, typer.Argument(metavar="[GROUP]...", help="Default: all in breach.")
    ] = None,
    max_moves: MaxMoves = None,
    pin: Pinned = None,
    time_limit: TimeLimit = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to bring groups back within their rules. Exits with 3 if some stay in breach."""
    goal = {"kind": "repair", "groups": groups, "max_moves": max_moves, "pinned": pin}
    _make(goal, time_limit, url, token, json)


@app.command()
def batch(
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines or CSV.")],
    time_limit: TimeLimit = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to place a file of requests together. Exits with 3 unless all fit."""
    from berth.files.requests import read_requests

    labels: set[str] = set()
    if requests.suffix.lower() not in (".json", ".jsonl"):
        # In a table, only the fleet's label keys tell a condition from metadata.
        with Client(url, token) as client:
            labels.update(key for host in client.hosts() for key in host.labels)
    file = read_requests(requests, sorted(labels))
    try:
        _make({"kind": "batch", "requests": file.batch()}, time_limit, url, token, json)
    except Invalid as error:
        match error.field:
            case ("requests", int(index), *rest):
                with file.located(index):
                    raise Invalid(error.message, field=tuple(rest)) from None
        raise


@app.command("list")
def list_(url: Url = None, token: Token = None, json: Json = False) -> None:
    """List recent plans."""
    with Client(url, token) as client:
        plans = list(client.plans())
    if json:
        output.print_json(plans)
        return
    rows = (
        (p.id, p.kind, p.state, f"{p.done} of {p.steps}", p.created_at, p.message) for p in plans
    )
    output.table(("id", "kind", "state", "steps done", "made", "note"), rows, empty="No plans.")


@app.command()
def show(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a plan: its moves, its figures and what it leaves."""
    with Client(url, token) as client:
        (output.print_json if json else show_plan)(client.plan(plan))


@app.command()
def apply(
    plan: PlanId,
    command: Annotated[
        str | None,
        typer.Option("--command", metavar="COMMAND", help="Moves one machine; see BERTH_MOVE_*."),
    ] = None,
    hook_url: Annotated[
        str | None,
        typer.Option("--webhook", metavar="URL", help="Gets a POST for each move."),
    ] = None,
    book_only: Annotated[
        bool, typer.Option("--book-only", help="Move the bookings, and no machine.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Take over the step that another run left.")
    ] = False,
    timeout: Annotated[
        int, typer.Option("--timeout", metavar="SECONDS", min=1, max=_A_WEEK, help="For one move.")
    ] = 3600,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Carry a plan out, checking each step again first."""
    if (command is not None) + (hook_url is not None) + book_only > 1:
        raise typer.BadParameter("give only one of --command, --webhook and --book-only.")
    hook: Hook | None = None
    if command is not None:
        hook = command_hook(command, timeout)
    elif hook_url is not None:
        hook = webhook(hook_url, os.environ.get("BERTH_WEBHOOK_TOKEN"), timeout)

    def on_move(step: int, move: Move) -> None:
        output.note(f"Step {step} of {view.steps}: {move.name}, {move.source} to {move.target}")

    with Client(url, token) as client:
        view = client.plan(plan)
        if view.kind == "batch" and hook:
            raise typer.BadParameter(
                "a batch only books servers, so it runs no command or webhook."
            )
        if view.kind != "batch" and view.done < view.steps and not (hook or book_only):
            raise typer.BadParameter("say how machines move: --command, --webhook or --book-only.")
        try:
            status = Applier(client, view, hook, timeout, on_move).run(resume=resume)
        except KeyboardInterrupt:
            if client.plan(plan).awaited:
                output.problem("Interrupted", how_to_go_on(view.id))
            raise typer.Exit(INTERRUPTED) from None
    _tell(status, f"Plan {status.id} is applied. {status.message}".strip(), json)
    if status.message:
        raise typer.Exit(NO_ROOM)


@app.command()
def confirm(
    plan: PlanId,
    server: Annotated[str, typer.Argument(metavar="SERVER", help="A name or an id.")],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Say that a machine of the step under way has moved, when the applier could not tell."""
    with Client(url, token) as client:
        spec = ConfirmSpec(client.plan(plan).done + 1, client.server(server).id)
        status = client.request("POST", path_of("plans", plan, "confirm"), spec, into=PlanSummary)
    if spec.server in status.awaited:
        raise Conflict("Nova has not finished moving its allocations.")
    _tell(status, f"{status.done} of {status.steps} steps are done.", json)


@app.command()
def abort(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Roll back the step that is under way. Its machines must not have moved."""
    with Client(url, token) as client:
        path = path_of("plans", plan, "abort")
        status = client.request("POST", path, AbortSpec(), into=PlanSummary)
    _tell(status, status.message, json)


@app.command()
def stop(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """End a search now, and show its best plan."""
    with Client(url, token) as client:
        client.stop_plan(plan)
        (output.print_json if json else show_plan)(_wait(client, plan, None))


@app.command()
def delete(plan: PlanId, url: Url = None, token: Token = None) -> None:
    """Forget a plan. The steps that were applied stay."""
    with Client(url, token) as client:
        client.request("DELETE", path_of("plans", plan), into=object)
    output.note(f"Deleted plan {plan}.")


def _tell(status: PlanSummary, text: str, json: bool) -> None:
    if json:
        output.print_json(status)
    else:
        output.say(text)


def _make(fields: dict[str, Any], seconds: float, url: Url, token: Token, json: bool) -> None:
    given = {name: value for name, value in fields.items() if value is not None}
    with Client(url, token) as client:
        view = _wait(client, client.create_plan(given | {"time_limit": seconds}).id, seconds)
    (output.print_json if json else show_plan)(view)
    if view.plan and view.plan.left and view.kind != "rebalance":
        raise typer.Exit(NO_ROOM)


def _wait(client: Client, id_: str, seconds: float | None) -> PlanView:
    interrupted: list[bool] = []
    with searching(seconds, lambda: interrupted.append(True)) as show_best:
        while (view := client.plan(id_)).state == "planning":
            show_best(view.message)
            if interrupted and interrupted.pop():
                client.stop_plan(id_)
            time.sleep(_POLL_SECONDS)
    if view.plan is None:
        raise Conflict(f"Plan {id_} failed. {view.message}")
    return view
