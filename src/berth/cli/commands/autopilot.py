"""`berth autopilot`."""

import os
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal

import typer
from prometheus_client import start_http_server

from berth.autopilot.actions import ActionLog
from berth.autopilot.metrics import AutopilotMetrics
from berth.autopilot.pilot import Autopilot, Controls
from berth.autopilot.policy import Policy
from berth.autopilot.turn import NotOurTurn, Turn
from berth.autopilot.windows import Window
from berth.cli.flags import WrongUsage, from_flags, usage, with_option_sets
from berth.cli.mover_options import MoverOptions
from berth.cli.options import Json, Limit, Token, Url
from berth.cli.render import output
from berth.cli.render.lists import Form, ListTable, fetched
from berth.client.applier import Applier
from berth.client.autopilot import AutopilotClient
from berth.client.client import Client
from berth.client.hooks import OperatorCommand
from berth.client.plans import Plans
from berth.model.errors import BerthError, Conflict, Forbidden, Invalid, Unauthenticated
from berth.model.schema.autopilot import ActionView, AutopilotView, PauseSpec

_FENCE_SECONDS = 300
_TURN_ROUNDS, _LONGEST_TURN_SECONDS = 3, 30
_DEFAULT = Policy()

app = typer.Typer(
    help="Keep the fleet right, round after round: evacuate dead hosts, repair breaches and "
    "rebalance. Without --apply, it only advises."
)


@dataclass(frozen=True)
class PolicyOptions:
    by: Annotated[
        Literal["measured", "booked"], typer.Option("--by", help="Which load to even out.")
    ] = _DEFAULT.by
    above: Annotated[
        int,
        typer.Option(
            metavar="PERCENT", min=0, max=1000, help="Relieve hosts expected to pass this."
        ),
    ] = _DEFAULT.above
    tolerance: Annotated[
        int, typer.Option(metavar="POINTS", min=0, max=100, help="A gap not worth a move.")
    ] = _DEFAULT.tolerance
    rest: Annotated[
        int, typer.Option(metavar="MINUTES", min=0, max=10_080, help="For a server that has moved.")
    ] = _DEFAULT.rest // timedelta(minutes=1)
    moves_per_hour: Annotated[
        int, typer.Option(metavar="N", min=0, max=1000, help="For repairs and rebalances.")
    ] = _DEFAULT.moves_per_hour
    window: Annotated[
        list[str] | None,
        typer.Option(metavar="WHEN", help="Such as 'mon-fri 22:00-06:00', local time; repeatable."),
    ] = None
    max_dead: Annotated[
        int,
        typer.Option(metavar="PERCENT", min=0, max=100, help="Stand still if more hosts are down."),
    ] = _DEFAULT.max_dead

    def policy(self) -> Policy:
        with usage("--window"):
            windows = tuple(map(Window.parse, self.window or ()))
        rest = timedelta(minutes=self.rest)
        return Policy(
            self.by, self.above, self.tolerance, rest, self.moves_per_hour, windows, self.max_dead
        )


@app.callback(invoke_without_command=True)
@with_option_sets
def run(
    context: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Make the moves. Needs a mover.")] = False,
    evacuate: Annotated[
        bool, typer.Option("--evacuate", help="Restart the servers of dead hosts elsewhere.")
    ] = False,
    fence: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Powers off the host BERTH_FENCE_HOST, or fails."),
    ] = None,
    interval: Annotated[
        int, typer.Option(metavar="SECONDS", min=1, max=86_400, help="Between rounds.")
    ] = 300,
    once: Annotated[bool, typer.Option("--once", help="Run one round, and exit.")] = False,
    metrics: Annotated[
        str | None,
        typer.Option(metavar="[HOST:]PORT", help="Serve metrics; by default on loopback."),
    ] = None,
    *,
    policy: PolicyOptions,
    mover: MoverOptions,
    url: Url = None,
    token: Token = None,
) -> None:
    if context.invoked_subcommand:
        if url or token:
            raise WrongUsage(f"Put --url and --token after `{context.invoked_subcommand}`.")
        return
    rules, fencing = policy.policy(), _fencing(fence, apply=apply, evacuate=evacuate)
    if apply:
        mover.require()
    holder = f"{socket.gethostname()[:200]}:{os.getpid()}:{secrets.token_hex(2)}"
    with Client(url, token) as client, ExitStack() as stack:
        log = ActionLog(AutopilotClient(client), holder, AutopilotMetrics(), _tell)
        if metrics is not None:
            _serve_metrics(metrics, log.metrics)
        pilot = Autopilot(client, log, rules, evacuate=evacuate)
        if apply:
            applier = Applier(
                Plans(client), mover.open(client), mover.limits(), mover.timeout, output.note
            )
            turn = Turn(log.server, holder, min(_TURN_ROUNDS * interval, _LONGEST_TURN_SECONDS))
            pilot.controls = Controls(applier, stack.enter_context(turn), fencing)
        signal.signal(signal.SIGTERM, lambda *_: pilot.stop.set())
        if not once:
            _keep_flying(pilot, interval)
        elif isinstance(held := pilot.round(), NotOurTurn):
            raise Conflict(str(held))
        elif not log.written:
            output.say("There is nothing to do.")


@app.command()
def status(url: Url = None, token: Token = None, json: Json = False) -> None:
    """Say which autopilot is acting, and whether it is paused."""
    with Client(url, token) as client:
        _show(AutopilotClient(client).show(), json)


@app.command()
def pause(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown to whoever asks why.")] = "",
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Make every autopilot stand still, once the moves under way have ended."""
    spec = from_flags(PauseSpec, reason=reason)
    with Client(url, token) as client:
        _show(AutopilotClient(client).pause(spec), json)


@app.command()
def resume(url: Url = None, token: Token = None, json: Json = False) -> None:
    """End the pause."""
    with Client(url, token) as client:
        _show(AutopilotClient(client).resume(), json)


@app.command("log")
@with_option_sets
def list_actions(limit: Limit = 20, url: Url = None, token: Token = None, *, form: Form) -> None:
    """List what was advised, done or held back from, and why, newest first."""
    with Client(url, token) as client:
        actions = fetched(AutopilotClient(client).actions(), limit)
    table = ListTable(
        ["Time", "Task", "Stage", "Plan", ">Moves", "Reason"],
        [(a.at, a.task, a.stage, a.plan, len(a.moves), a.reason) for a in actions],
        empty="The autopilot has logged nothing.",
    )
    form.show("actions", actions, table)


def _fencing(command: str | None, *, apply: bool, evacuate: bool) -> Callable[[str], None] | None:
    if command is None:
        if apply and evacuate:
            raise WrongUsage(
                "--evacuate needs --fence: a host that only seems dead may still run its servers."
            )
        return None
    if not evacuate:
        raise WrongUsage("--fence is only used with --evacuate.")
    with usage("--fence"):
        program = OperatorCommand(command, _FENCE_SECONDS)
    return lambda host: program.run({"host": host}, {"BERTH_FENCE_HOST": host})


def _serve_metrics(address: str, metrics: AutopilotMetrics) -> None:
    host, _, port = address.rpartition(":")
    with usage("--metrics"):
        try:
            start_http_server(int(port), host.strip("[]") or "127.0.0.1", metrics.registry)
        except (ValueError, OverflowError, OSError) as error:
            raise Invalid(f"It cannot be listened on: {error}. Give one such as 9779.") from None


def _keep_flying(pilot: Autopilot, interval: int) -> None:
    """Only a refusal to let it in ends the rounds. A state is said once, as it begins."""
    said = None
    while not pilot.stop.is_set():
        try:
            held = pilot.round()
            state = str(held) if isinstance(held, NotOurTurn) else "The autopilot is running."
        except (Forbidden, Unauthenticated):
            raise
        except BerthError as error:
            state = f"The round failed, and will be tried again. {error}"
        if state != said:
            output.note(said := state)
        pilot.stop.wait(interval)


def _tell(action: ActionView) -> None:
    what = " ".join(filter(None, [action.task, action.stage]))
    plan = f", plan {action.plan}" if action.plan else ""
    output.say(f"{output.plain(action.at)} {what}{plan}: {action.reason}")
    for move in action.moves if action.stage == "advised" else ():
        output.say(f"  {move.name}, {move.source} to {move.target}")


def _show(state: AutopilotView, json: bool) -> None:
    if json:
        output.print_json(state)
        return
    pause = state.paused
    paused = f"by {pause.user} at {output.plain(pause.at)}. {pause.reason}" if pause else "no"
    output.details({"Acting": state.holder or "none", "Paused": paused.strip()})
