"""`berth opennebula`: the driver for OpenNebula 7, and the set-up and status of both versions."""

import gc
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from berth.cli.options import Json, Token, Url, check_strategy
from berth.integrations.opennebula.cloud import Cloud, Offer
from berth.integrations.opennebula.driver import protocol, setup
from berth.integrations.opennebula.driver.protocol import DriverPlan, Note
from berth.integrations.opennebula.external import dispatch
from berth.model.errors import BerthError
from berth.model.schema.opennebula import Status, Sync

if TYPE_CHECKING:
    from berth.scheduler.scoring import Strategy

app = typer.Typer()

StrategyName = Annotated[
    str, typer.Option("--strategy", metavar="NAME", help="balanced, pack or spread.")
]
RpcUrl = Annotated[
    str | None,
    typer.Option(
        "--opennebula-url",
        metavar="URL",
        help="The XML-RPC address, to look up members of a BERTH_GROUP that the input leaves out.",
    ),
]
_SECONDS = 10
TimeLimit = Annotated[
    int,
    typer.Option(
        "--time-limit",
        metavar="SECONDS",
        min=1,
        max=600,
        help="For optimize. OpenNebula places no VM while it runs.",
    ),
]
AuthFile = Annotated[
    Path | None,
    typer.Option(
        "--opennebula-auth-file",
        metavar="FILE",
        help="Holds user:password. Default: ONE_AUTH, or ~/.one/one_auth.",
    ),
]


@app.command()
def place(
    strategy: StrategyName = "balanced", rpc_url: RpcUrl = None, auth_file: AuthFile = None
) -> None:
    """Place the waiting VMs (7.x).

    Reads a scheduler driver's input on stdin, and prints a plan.
    """
    from berth.integrations.opennebula.driver import place as driver

    def decide(cloud: Cloud, offers: Mapping[int, Offer]) -> DriverPlan:
        return driver.place(cloud, offers, _strategy(strategy))

    _drive(protocol.PLACEMENT_PLAN, decide, rpc_url, auth_file)


@app.command()
def optimize(
    cluster: Annotated[int, typer.Argument(metavar="ID", min=0, help="The cluster.")],
    time_limit: TimeLimit = _SECONDS,
    strategy: StrategyName = "balanced",
    rpc_url: RpcUrl = None,
    auth_file: AuthFile = None,
) -> None:
    """Mend broken rules, and balance or pack a cluster (7.x).

    Reads a scheduler driver's input on stdin, and prints a plan of migrations.
    """
    from berth.integrations.opennebula.driver import optimize as optimizer

    def decide(cloud: Cloud, offers: Mapping[int, Offer]) -> DriverPlan:
        gc.enable()  # A search makes garbage.
        return optimizer.optimize(cloud, offers, cluster, _strategy(strategy), time_limit)

    _drive(cluster, decide, rpc_url, auth_file)


@app.command()
def install(
    folder: Annotated[Path, typer.Argument(help="Its last step is the driver's name.")] = Path(
        "/var/lib/one/remotes/scheduler/berth"
    ),
    time_limit: TimeLimit = _SECONDS,
    strategy: StrategyName = "balanced",
    rpc_url: RpcUrl = None,
    auth_file: AuthFile = None,
) -> None:
    """Install the scheduler driver (7.x). Run this as oneadmin."""
    from berth.cli.render import output

    check_strategy(strategy)
    if auth_file and not rpc_url:
        raise typer.BadParameter("It needs --opennebula-url.", param_hint="--opennebula-auth-file")
    shared = ["--strategy", strategy]
    if rpc_url:
        from berth.integrations.opennebula.xml.rpc import Frontend

        Frontend(rpc_url, auth_file)  # Checks both now, since oned would only log what is wrong.
        shared += ["--opennebula-url", rpc_url]
    if auth_file:
        shared += ["--opennebula-auth-file", str(auth_file.absolute())]
    actions = {"place": shared, "optimize": [*shared, "--time-limit", str(time_limit)]}
    paths = setup.install_driver(folder, actions)
    output.note(f"Wrote {' and '.join(map(str, paths))}.")
    output.note("Put this in /etc/one/oned.conf, in place of its SCHED_MAD, and restart oned:")
    output.say(setup.oned_conf(folder.absolute().name))


@app.command()
def config(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Berth's address as OpenNebula reaches it."),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option("--token", metavar="TOKEN", help="A service token. noauth2 needs none."),
    ] = None,
    settings_file: Annotated[
        Path | None, typer.Option("--config", metavar="FILE", help="The server's settings file.")
    ] = None,
) -> None:
    """Print the lines to paste into sched.conf (6.8, 6.10)."""
    from berth import home
    from berth.cli.render import output
    from berth.client.address import default_url
    from berth.http import check_url
    from berth.settings import load_settings

    settings = load_settings(settings_file)
    address = check_url(url or default_url(settings_file), "--url")
    path = address.path.rstrip("/").removesuffix("/opennebula")
    server = address.copy_with(path=f"{path}/opennebula")
    if token:
        server = server.copy_with(userinfo=f"berth:{quote(token, safe='')}".encode())
    reply_bytes = settings.opennebula_reply_bytes or dispatch.reply_bytes(
        local=home.is_loopback(address.host)
    )
    limits = settings.opennebula_max_host, settings.opennebula_max_dispatch, reply_bytes
    for line in setup.sched_conf(str(server), *limits):
        output.say(line)
    if not (settings.opennebula_reply_bytes or home.is_loopback(address.host)):
        output.note(
            "Across a network only a short reply is safe. On the front-end MAX_VM is higher."
        )
    if token:
        output.note("OpenNebula writes this address, token included, to sched.log.")
    elif settings.auth != "noauth2":
        output.note("Unless Berth runs with --auth noauth2, add --token with a service token.")


@app.command()
def status(url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show VMs held back and rules not honoured (6.8, 6.10)."""
    from berth.cli.render import output
    from berth.client import Client

    with Client(url, token) as client:
        found = client.request("GET", f"{client.url}/opennebula", into=Status)
    if json:
        output.print_json(found)
        return
    output.details(
        {**_sync_details(found.sync), "Held back": len(found.held), "Not honoured": found.missed}
    )
    for title, cases in ("Held back", found.held), ("Not honoured", found.misses):
        if cases:
            output.say()
            rows = [(f"VM {case.vm}", f"host {case.host}", case.at, case.reason) for case in cases]
            output.table([title, "Sent to", "Time", "Why"], rows)
    if found.breaches:
        output.say()
        rows_now = [([str(vm) for vm in breach.vms], breach.message) for breach in found.breaches]
        output.table(["VMs in breach now", "Why"], rows_now)


def _sync_details(sync: Sync | None) -> dict[str, object]:
    if sync is None:
        return {"Synced": "no: start the server with --opennebula-url for groups and traits"}
    parking = [str(host) for host in sync.parking_hosts]
    return {
        "Synced": sync.at or "not yet",
        "Sync error": sync.error,
        "Hosts": sync.hosts,
        "VMs": sync.vms,
        "Parking hosts": parking or "none, so a VM that no host suits may break its rule",
    }


def _strategy(name: str) -> "Strategy":
    from berth.scheduler.scoring import strategy_named

    return strategy_named(name)


def _drive(
    plan_id: int,
    decide: Callable[[Cloud, Mapping[int, Offer]], DriverPlan],
    rpc_url: str | None,
    auth_file: Path | None,
) -> None:
    """Errors are written as oned reads them, and with any exit status but 0 it drops the plan."""
    gc.disable()  # A large input is a million objects, none of them garbage.
    try:
        cloud, offers = protocol.read_input(sys.stdin.buffer)
        plan = decide(_completed(cloud, rpc_url, auth_file), offers)
    except BerthError as error:
        _log(Note("ERROR", None, str(error)))
        raise typer.Exit(1) from None
    finally:
        gc.freeze()  # Or the interpreter would search them all as it exits.
        gc.enable()
    _log(*plan.notes)
    print(protocol.write_plan(plan_id, plan.actions))


def _completed(cloud: Cloud, rpc_url: str | None, auth_file: Path | None) -> Cloud:
    """If the look-up fails, only the VMs that needed it are refused."""
    from berth.integrations.opennebula.driver import place as driver

    if rpc_url and driver.needs_the_rest(cloud):
        from berth.integrations.opennebula.xml.rpc import Frontend

        try:
            return driver.with_the_rest(cloud, Frontend(rpc_url, auth_file).read())
        except BerthError as error:
            _log(Note("ERROR", None, str(error)))
    return cloud


def _log(*notes: Note) -> None:
    sys.stderr.write("".join(f"{note}\n" for note in notes))
