"""`berth plan`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import typer
from msgspec.structs import asdict

from berth.cli.flags import WrongUsage, from_flags, usage, with_option_sets
from berth.cli.main import INTERRUPTED, NO_ROOM
from berth.cli.mover_options import MoverOptions
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.cli.render.plan_output import searching, show_leftovers, show_plan
from berth.cli.target import Target
from berth.client import Client
from berth.client.applier import Applier
from berth.client.hooks import MaintenanceCommand
from berth.client.mover import MoveFailed
from berth.client.plan_run import how_to_go_on
from berth.client.plans import Plans
from berth.model.errors import Conflict, Invalid
from berth.model.schema.plans import (
    AbortSpec,
    Batch,
    ConfirmSpec,
    Drain,
    Evacuate,
    Goal,
    MovingGoal,
    PlanSummary,
    PlanView,
    Rebalance,
    Repair,
    Rolling,
    Seconds,
)
from berth.model.validation import checked, convert

app = typer.Typer()

PlanId = Annotated[str, typer.Argument(metavar="PLAN", help="A plan's id.")]
TimeLimit = Annotated[
    float,
    typer.Option("--time-limit", metavar="SECONDS", help="Ctrl-C ends the search sooner."),
]
ScopeOption = Annotated[
    str, typer.Option("--scope", metavar="SCOPE", help="Such as affinity_zone, for racks.")
]
HostNames = Annotated[list[str], typer.Argument(metavar="NAME", help="Hosts, or domains.")]


@dataclass(frozen=True)
class MoveOptions:
    """The flags of every goal that moves servers."""

    max_moves: Annotated[
        int | None,
        typer.Option(
            "--max-moves", metavar="N", help="Default: 100 for a rebalance, otherwise 10,000."
        ),
    ] = None
    pinned: Annotated[
        list[str] | None,
        typer.Option("--pin", "--pinned", metavar="SERVER", help="Leave this one where it is."),
    ] = None
    within: Annotated[
        list[str] | None,
        typer.Option(
            "--within",
            metavar="LABEL",
            help="Moves keep this label's value. Default: availability_zone; '' for none.",
        ),
    ] = None
    avoid: Annotated[
        list[str] | None, typer.Option("--avoid", metavar="HOST", help="This one takes nothing.")
    ] = None
    staging: Annotated[
        bool, typer.Option("--staging", help="Let a server move more than once.")
    ] = False
    time_limit: TimeLimit = 30

    def goal(self, kind: type[MovingGoal], **fields: object) -> MovingGoal:
        within = None if self.within is None else _items(self.within)
        return from_flags(kind, **vars(self) | {"within": within} | fields)


def _items(values: list[str] | None) -> list[str]:
    """The values of a flag that may repeat, and may hold several between commas."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


@app.command()
@with_option_sets
def drain(
    names: HostNames,
    scope: ScopeOption = "host",
    allow_breach: Annotated[
        list[str] | None,
        typer.Option("--allow-breach", metavar="GROUP", help="Waive this group's hard rules."),
    ] = None,
    *,
    limits: MoveOptions,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to empty hosts or domains. Exits with 3 if some servers must stay."""
    _make(limits.goal(Drain, names=names, scope=scope, allow_breach=allow_breach), target, json)


@app.command()
@with_option_sets
def evacuate(
    names: HostNames,
    scope: ScopeOption = "host",
    *,
    limits: MoveOptions,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to restart the servers of dead hosts elsewhere. Exits with 3 if some find no host."""
    _make(limits.goal(Evacuate, names=names, scope=scope), target, json)


@app.command()
@with_option_sets
def rolling(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="Hosts, or domains. Default: all hosts."),
    ] = None,
    scope: ScopeOption = "host",
    *,
    limits: MoveOptions,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to empty hosts in turn for maintenance. Exits with 3 if some cannot be emptied."""
    _make(limits.goal(Rolling, names=names, scope=scope), target, json)


@app.command()
@with_option_sets
def rebalance(
    aim: Annotated[
        Literal["even", "pack", "room"],
        typer.Option("--aim", help="even evens out load; pack frees hosts; room needs --flavor."),
    ] = "even",
    resource: Annotated[
        list[str] | None,
        typer.Option(
            "--resource",
            "--resources",
            "-r",
            metavar="CLASS",
            help="What counts as load. Default: CPU and memory.",
        ),
    ] = None,
    by: Annotated[
        Literal["booked", "measured"], typer.Option("--by", help="Which load to even out.")
    ] = "booked",
    tolerance: Annotated[
        float | None,
        typer.Option("--tolerance", metavar="POINTS", help="A gap in load not worth a move."),
    ] = None,
    above: Annotated[
        float | None,
        typer.Option(
            "--above", metavar="PERCENT", help="By measured: relieve only hosts above this."
        ),
    ] = None,
    allow_overcommit: Annotated[
        bool,
        typer.Option(
            "--allow-overcommit", help="Let a host go past its capacity to relieve a fuller one."
        ),
    ] = False,
    flavor: Annotated[
        str | None, typer.Option("--flavor", metavar="FLAVOR", help="What to make room for.")
    ] = None,
    *,
    limits: MoveOptions,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to even out load, to free hosts, or to make room for a flavor."""
    goal = limits.goal(
        Rebalance,
        aim=None if aim == "even" else aim,
        resources=_items(resource),
        by=None if by == "booked" else by,
        tolerance=tolerance,
        above=above,
        allow_overcommit=allow_overcommit,
        flavor=flavor,
    )
    _make(goal, target, json)


@app.command()
@with_option_sets
def repair(
    groups: Annotated[
        list[str] | None, typer.Argument(metavar="GROUP", help="Default: all in breach.")
    ] = None,
    soft: Annotated[bool, typer.Option("--soft", help="Restore soft rules too.")] = False,
    *,
    limits: MoveOptions,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to bring groups back within their rules. Exits with 3 if some stay in breach."""
    _make(limits.goal(Repair, groups=groups, soft=soft), target, json)


@app.command()
@with_option_sets
def batch(
    requests: Annotated[Path, typer.Argument(metavar="REQUESTS", help="JSON lines or CSV.")],
    time_limit: TimeLimit = 30,
    *,
    target: Target,
    json: Json = False,
) -> None:
    """Plan to place a file of requests together. Exits with 3 unless all fit."""
    from berth.files.requests import JSON_SUFFIXES, read_requests

    with usage("--time-limit"):
        convert(time_limit, Seconds)
    labels: set[str] = set()
    with target.connect() as client:
        with output.progress("Reading"):
            if requests.suffix.lower() not in JSON_SUFFIXES:
                # In a table, only the fleet's label keys tell a condition from metadata.
                labels.update(key for host in client.hosts() for key in host.labels)
            file = read_requests(requests, sorted(labels))
        try:
            view = _search(client, checked(Batch(file.batch(), time_limit=time_limit), Batch))
        except Invalid as error:
            match error.field:
                case ("requests", int(index), *rest):
                    with file.located(index):
                        raise Invalid(error.message, field=tuple(rest)) from None
            raise
    _present(view, target, json)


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
@with_option_sets
def apply(
    plan: PlanId,
    *,
    moving: MoverOptions,
    host_command: Annotated[
        str | None,
        typer.Option(
            "--host-command",
            metavar="COMMAND",
            help="Maintains a host that a rolling plan emptied.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Take over the steps that another run left.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Carry a plan out, checking each step again first."""
    with usage("--host-command"):
        maintain = (
            None if host_command is None else MaintenanceCommand(host_command, moving.timeout)
        )
    with Client(url, token) as client:
        plans, mover = Plans(client), moving.open(client)
        status = plans.status(plan)
        if status.kind == "batch" and mover:
            raise WrongUsage("A batch only books servers, so it runs no command or webhook.")
        if status.kind != "batch" and status.done < status.steps:
            moving.require()
        if status.kind != "rolling" and maintain:
            raise WrongUsage("Only a rolling plan runs a --host-command.")
        if status.kind == "rolling" and mover and not maintain:
            raise WrongUsage("Say what to do with each emptied host: --host-command.")
        applier = Applier(plans, mover, moving.limits(), moving.timeout, output.note, maintain)
        try:
            applied = applier.run(plan, resume=resume)
        except KeyboardInterrupt:
            for each in plans.all():
                if each.awaited and int(each.id) >= int(plan):
                    output.problem("Interrupted", how_to_go_on(each.id))
            raise typer.Exit(INTERRUPTED) from None
    status = applied.status
    if applied.left:
        if json:
            output.print_json(asdict(status) | {"left": applied.left})
        else:
            show_leftovers(applied.left)
        raise MoveFailed(f"Plan {plan} is not fully applied. {len(applied.left):,} left.")
    _tell(status, f"Plan {status.id} is applied. {status.message}".strip(), json)
    if status.message:
        raise typer.Exit(NO_ROOM)


@app.command()
def confirm(
    plan: PlanId,
    server: Annotated[str, typer.Argument(metavar="SERVER", help="A name or an id; or a host.")],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Say that a machine has moved, or a host's maintenance is over, if the applier cannot tell."""
    with Client(url, token) as client:
        view = Plans(client).show(plan)
        subject = server if server in view.awaited else client.server(server).id
        awaited = [subject] if subject in view.awaited else []
        steps = view.plan.under_way(view.done, view.ahead, awaited) if view.plan else []
        spec = ConfirmSpec(steps[0] if steps else view.done + 1, subject)
        status = Plans(client).confirm(plan, spec)
    if spec.server in status.awaited:
        raise Conflict("Nova has not finished moving its allocations.")
    _tell(status, f"{status.done + len(status.ahead)} of {status.steps} steps are done.", json)


@app.command()
def abort(plan: PlanId, url: Url = None, token: Token = None, json: Json = False) -> None:
    """Roll back the steps that are under way. Their machines must not have moved."""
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


def _make(goal: Goal, target: Target, json: bool) -> None:
    with target.connect() as client:
        view = _search(client, goal)
    _present(view, target, json)


def _search(client: Client, goal: Goal) -> PlanView:
    return _wait(Plans(client), Plans(client).create(goal).id, goal.time_limit)


def _present(view: PlanView, target: Target, json: bool) -> None:
    if json:
        output.print_json(view)
    else:
        show_plan(view, is_kept=not target.offline)
    if view.plan and view.plan.left and view.kind != "rebalance":
        raise typer.Exit(NO_ROOM)


def _wait(plans: Plans, id_: str, seconds: float | None) -> PlanView:
    interrupted: list[bool] = []

    def meanwhile(view: PlanView) -> None:
        show_best(view.message)
        if interrupted and interrupted.pop():
            plans.stop(id_)

    with searching(seconds, lambda: interrupted.append(True)) as show_best:
        return plans.wait(id_, meanwhile)
