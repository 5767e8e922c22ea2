"""The `berth` command. Exit status: 0 done, 1 error, 2 usage, 3 no room."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from berth.model.errors import BerthError, NoValidHost

# Each command's "module:attribute" (a function, or a Typer app of subcommands) and its line in
# `berth --help`. A module is imported only when its command runs.
COMMANDS: dict[str, tuple[str, str]] = {
    "demo": ("berth.cli.commands.demo:demo", "See Berth at work on a sample fleet."),
    "serve": ("berth.cli.commands.serve:serve", "Run the server."),
    "fleet": ("berth.cli.commands.fleet:app", "Apply or export a fleet file."),
    "host": ("berth.cli.commands.hosts:app", "List, show, disable, mark down and delete hosts."),
    "flavor": ("berth.cli.commands.flavors:app", "Manage flavors: requests with a name."),
    "group": (
        "berth.cli.commands.groups:app",
        "Manage groups, which keep servers together or apart.",
    ),
    "server": ("berth.cli.commands.servers:app", "Place, list, move and delete servers."),
    "explain": (
        "berth.cli.commands.servers:explain",
        "Say where servers would go and why; book nothing.",
    ),
    "capacity": (
        "berth.cli.commands.capacity:capacity",
        "Say how many more fit, and what limits them.",
    ),
    "plan": (
        "berth.cli.commands.plans:app",
        "Plan and apply drains, rebalances, repairs and batches.",
    ),
    "autopilot": (
        "berth.cli.commands.autopilot:app",
        "Keep the fleet right: evacuate, repair and rebalance.",
    ),
    "decision": ("berth.cli.commands.decisions:app", "Look up recent decisions."),
    "events": ("berth.cli.commands.events:events", "List or follow bookings, moves and deletions."),
    "audit": ("berth.cli.commands.audit:audit", "List who changed what."),
    "token": ("berth.cli.commands.tokens:app", "Create, list and revoke tokens."),
    "quota": ("berth.cli.commands.quotas:app", "Limit the resources that a project may hold."),
    "tenant-labels": (
        "berth.cli.commands.tenant_labels:app",
        "Say which label keys tenants may use and see.",
    ),
    "doctor": ("berth.cli.commands.doctor:doctor", "Check a running Berth, and say what to mend."),
    "db": ("berth.cli.commands.db:app", "Back up, restore, copy or upgrade the database."),
    "simulate": (
        "berth.cli.commands.simulate:simulate",
        "Replay requests on a fleet file, with no server.",
    ),
    "agent": (
        "berth.cli.commands.agent:agent",
        "Keep this host's inventory and CPU traits reported.",
    ),
    "cpu-traits": (
        "berth.cli.commands.cpu:cpu_traits",
        "Show the CPU traits of this machine or a file.",
    ),
    "cpu-baseline": (
        "berth.cli.commands.cpu:cpu_baseline",
        "Show what the CPUs of hosts have in common.",
    ),
    "load": ("berth.cli.commands.load:app", "Show measured load, or take it from a Prometheus."),
    "report": ("berth.cli.commands.report:report", "Find what is at risk or wasted in a fleet."),
    "follow": ("berth.cli.commands.follow:app", "Keep Berth in step with a running cloud."),
    "import": (
        "berth.cli.commands.placement:importing",
        "Copy a running OpenStack Placement into Berth.",
    ),
    "export": (
        "berth.cli.commands.placement:exporting",
        "Copy Berth back into an OpenStack Placement.",
    ),
    "clouds-yaml": (
        "berth.cli.commands.clouds:clouds_yaml",
        "Print a clouds.yaml for OpenStack clients.",
    ),
    "nova": ("berth.cli.commands.nova:app", "Give the groups of a real Nova a failure domain."),
    "opennebula": ("berth.cli.commands.opennebula:app", "Decide for OpenNebula."),
}

FAILED, NO_ROOM, INTERRUPTED, PIPE_CLOSED = 1, 3, 130, 141


class LazyCommands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary, short_help=summary))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flag = args[0].partition("=")[0] if args and not ctx.resilient_parsing else None
        if flag in ("--url", "--token", "--json"):
            ctx.fail(f"Put {flag} after the command's name, not before it.")
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(_load(args[0]), args[0])
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Typer would report it as a failure.
            _leave_closed_pipe()


def _leave_closed_pipe() -> NoReturn:
    # Python flushes again as it exits; give it somewhere to write.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(PIPE_CLOSED)


def _load(name: str) -> Any:
    target, summary = COMMANDS[name]
    module, attribute = target.split(":")
    found = getattr(import_module(module), attribute)
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(found, typer.Typer):
        is_bare = found.registered_callback is None  # Or else it does something by itself.
        holder.add_typer(found, name=name, help=found.info.help or summary, no_args_is_help=is_bare)
    else:
        holder.command(name, help=found.__doc__ or summary)(found)
    _warn_of_repeats(holder)
    return typer.main.get_group(holder).commands[name]


def _warn_of_repeats(commands: typer.Typer) -> None:
    from berth.cli.flags import WarnsOfRepeats

    for command in commands.registered_commands:
        command.cls = WarnsOfRepeats
    for group in commands.registered_groups:
        _warn_of_repeats(group.typer_instance or typer.Typer())


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"berth {version('berth-scheduler')}")
        raise typer.Exit


app = typer.Typer(
    cls=LazyCommands,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _berth(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Pick a host for each virtual or bare-metal server, book the capacity, and say why."""


def main(args: list[str] | None = None) -> None:
    """Run one command and exit. Set BERTH_DEBUG=1 to see the traceback of a fault."""
    # A fleet is millions of objects and no garbage, so Python's default of 700 would slow loading.
    gc.set_threshold(100_000)
    try:
        try:
            typer.main.get_command(app).main(args, prog_name="berth")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _leave_closed_pipe()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        if os.environ.get("BERTH_DEBUG"):
            raise
        sys.exit(_report(error))


def _report(error: Exception) -> int:
    from berth.cli.render import output

    if isinstance(error, NoValidHost):
        output.problem("No room", str(error))
        return NO_ROOM
    if isinstance(error, BerthError):
        output.problem("Error", str(error))
    elif isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        output.problem("Error", f"{where}{error.strerror}.")
    else:
        output.problem("Fault in Berth", f"{error!r}. Set BERTH_DEBUG=1 to see where.")
    return FAILED
