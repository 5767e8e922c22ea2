"""`berth plan`."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer

from berth.cli.flags import WrongUsage, from_flags, usage, with_option_sets
from berth.cli.main import INTERRUPTED, NO_ROOM
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.cli.render.plan_output import searching, show_plan
from berth.client import Client
from berth.client.applier import Applier, how_to_go_on
from berth.client.hooks import Hook, command_hook, webhook
from berth.client.plans import Plans
from berth.model.errors import Conflict, Invalid
from berth.model.schema.plans import (
    AbortSpec,
    Batch,
    ConfirmSpec,
    Drain,
    Goal,
    Move,
    PlanSummary,
    PlanView,
    Rebalance,
    Repair,
    Seconds,
)
from berth.model.validation import checked, convert

app = typer.Typer()

_POLL_SECONDS = 0.1
_A_WEEK = 7 * 24 * 3600

PlanId = Annotated[str, typer.Argument(metavar="PLAN", help="A plan's id.")]
TimeLimit = Annotated[
    float,
    typer.Option("--time-limit", metavar="SECONDS", help="Ctrl-C ends the search sooner."),
]


@dataclass(frozen=True)
class MoveOptions:
    max_moves: Annotated[
        int | None,
        typer.Option(
            "--max-moves", metavar="N", help="Default: 100 for a rebalance, otherwise 10,000."
        ),
    ] = None
    pinned: Annotated[
        list[str] | None,
        typer.Option("--pin", metavar="SERVER", help="Leave this one where it is."),
    ] = None
    time_limit: TimeLimit = 30


@app.command()
@with_option_sets
def drain(
    names: Annotated[list[str], typer.Argument(metavar="NAME", help="Hosts, or domains.")],
    scope: Annotated[
        str, typer.Option("--scope", metavar="SCOPE", help="Such as affinity_zone, for racks.")
    ] = "host",
    *,
    limits: MoveOptions,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to empty hosts or domains. Exits with 3 if some servers must stay."""
    _make(from_flags(Drain, names=names, scope=scope, **vars(limits)), url, token, json)


@app.command()
@with_option_sets
def rebalance(
    aim: Annotated[
        Literal["even", "pack"],
        typer.Option("--aim", help="even evens out load; pack frees hosts."),
    ] = "even",
    resource: Annotated[
        list[str] | None,
        typer.Option(
            "--resource",
            "-r",
            metavar="CLASS",
            help="What counts as load. Default: CPU and memory.",
        ),
    ] = None,
    *,
    limits: MoveOptions,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to even out load, or to free as many hosts as possible."""
    classes = [name.strip() for item in resource or () for name in item.split(",")]
    _make(from_flags(Rebalance, aim=aim, resources=classes, **vars(limits)), url, token, json)


@app.command()
@with_option_sets
def repair(
    groups: Annotated[
        list[str] | None, typer.Argument(metavar="GROUP", help="Default: all in breach.")
    ] = None,
    *,
    limits: MoveOptions,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to bring groups back within their rules. Exits with 3 if some stay in breach."""
    _make(from_flags(Repair, groups=groups, **vars(limits)), url, token, json)


@app.command()
def batch(
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines or CSV.")],
    time_limit: TimeLimit = 30,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Plan to place a file of requests together. Exits with 3 unless all fit."""
    from berth.files.requests import JSON_SUFFIXES, read_requests

    with usage("--time-limit"):
        convert(time_limit, Seconds)
    labels: set[str] = set()
    with output.progress("Reading"):
        if requests.suffix.lower() not in JSON_SUFFIXES:
            # In a table, only the fleet's label keys tell a condition from metadata.
            with Client(url, token) as client:
                labels.update(key for host in client.hosts() for key in host.labels)
        file = read_requests(requests, sorted(labels))
    try:
        _make(checked(Batch(file.batch(), time_limit=time_limit), Batch), url, token, json)
    except Invalid as error:
        match error.field:
            case ("requests", int(index), *rest):
                with file.located(index):
                    raise Invalid(error.message, field=tuple(rest)) from None
        raise


@app.command("list")
@with_option_sets
def list_plans(url: Url = None, token: Token = None, *, form: Form) -> None:
    """List recent plans."""
    with Client(url, token) as client:
        plans = fetched(Plans(client).all())
    table = ListTable(
        ["Id", "Kind", "State", "Steps", "Done", "Created", "Note"],
        [(p.id, p.kind, p.state, p.steps, p.done, p.created_at, p.message) for p in plans],
        empty="No plans.",
        optional=("Note",),
    )
    form.show("plans", plans, table)


@app.command()
def show(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show a plan: its moves, its figures and what it leaves."""
    with Client(url, token) as client:
        (output.print_json if json else show_plan)(Plans(client).show(plan))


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
        raise WrongUsage("Give only one of --command, --webhook and --book-only.")
    hook: Hook | None = None
    if command is not None:
        with usage("--command"):
            hook = command_hook(command, timeout)
    elif hook_url is not None:
        with usage("--webhook"):
            hook = webhook(hook_url, os.environ.get("BERTH_WEBHOOK_TOKEN"), timeout)

    def on_move(step: int, move: Move) -> None:
        output.note(f"Step {step} of {view.steps}: {move.name}, {move.source} to {move.target}")

    with Client(url, token) as client:
        view = Plans(client).show(plan)
        if view.kind == "batch" and hook:
            raise WrongUsage("A batch only books servers, so it runs no command or webhook.")
        if view.kind != "batch" and view.done < view.steps and not (hook or book_only):
            raise WrongUsage("Say how machines move: --command, --webhook or --book-only.")
        try:
            status = Applier(Plans(client), view, hook, timeout, on_move).run(resume=resume)
        except KeyboardInterrupt:
            if Plans(client).show(plan).awaited:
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
        spec = ConfirmSpec(Plans(client).show(plan).done + 1, client.server(server).id)
        status = Plans(client).confirm(plan, spec)
    if spec.server in status.awaited:
        raise Conflict("Nova has not finished moving its allocations.")
    _tell(status, f"{status.done} of {status.steps} steps are done.", json)


@app.command()
def abort(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Roll back the step that is under way. Its machines must not have moved."""
    with Client(url, token) as client:
        status = Plans(client).abort(plan, AbortSpec())
    _tell(status, status.message, json)


@app.command()
def stop(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """End a search now, and show its best plan."""
    with Client(url, token) as client:
        Plans(client).stop(plan)
        (output.print_json if json else show_plan)(_wait(Plans(client), plan, None))


@app.command()
def delete(plan: PlanId, url: Url = None, token: Token = None) -> None:
    """Forget a plan. The steps that were applied stay."""
    with Client(url, token) as client:
        Plans(client).delete(plan)
    output.say(f"Deleted plan {plan}.")


def _tell(status: PlanSummary, text: str, json: bool) -> None:
    if json:
        output.print_json(status)
    else:
        output.say(text)


def _make(goal: Goal, url: Url, token: Token, json: bool) -> None:
    with Client(url, token) as client:
        plans = Plans(client)
        view = _wait(plans, plans.create(goal).id, goal.time_limit)
    (output.print_json if json else show_plan)(view)
    if view.plan and view.plan.left and view.kind != "rebalance":
        raise typer.Exit(NO_ROOM)


def _wait(plans: Plans, id_: str, seconds: float | None) -> PlanView:
    interrupted: list[bool] = []
    with searching(seconds, lambda: interrupted.append(True)) as show_best:
        while (view := plans.show(id_)).state == "planning":
            show_best(view.message)
            if interrupted and interrupted.pop():
                plans.stop(id_)
            time.sleep(_POLL_SECONDS)
    if view.plan is None:
        raise Conflict(f"Plan {id_} failed. {view.message}")
    return view
