"""`berth opennebula`: the driver for OpenNebula 7, and the set-up and status of both versions."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from berth.cli.opennebula_options import AuthFile
from berth.cli.options import Json, Token, Url, check_strategy
from berth.integrations.opennebula.cloud import Cloud, Offer
from berth.model.errors import BerthError
from berth.model.schema.opennebula import Status, Sync

if TYPE_CHECKING:
    from berth.integrations.opennebula.driver.protocol import DriverPlan
    from berth.integrations.opennebula.driver.run import Decide, DriverOptions
    from berth.integrations.opennebula.placing.ranks import RankConf
    from berth.scheduler.scoring import Strategy

app = typer.Typer()

_STOCK_SCHED_CONF = Path("/etc/one/sched.conf")
_PLAN_LOG = "plans.json"

StrategyName = Annotated[
    str | None,
    typer.Option(
        "--strategy",
        metavar="NAME",
        help="OpenNebula's striping, packing, load-aware or fixed, or Berth's balanced, pack or"
        " spread. Default: the policy in rank.conf, or else striping.",
    ),
]
RankConfFile = Annotated[
    Path | None,
    typer.Option(
        "--rank-conf",
        metavar="FILE",
        help="OpenNebula's default ranks. Default: /etc/one/schedulers/rank.conf, if it is there.",
    ),
]
PlanLog = Annotated[
    Path | None,
    typer.Option(
        "--plan-log",
        metavar="FILE",
        help="Where to remember plans that oned may still be carrying out. `install` sets it.",
    ),
]
RpcUrl = Annotated[
    str | None,
    typer.Option(
        "--opennebula-url",
        metavar="URL",
        help="The XML-RPC address, to look up the VMs, hosts and plans that the input leaves out.",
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


@app.command()
def place(
    strategy: StrategyName = None,
    rank_conf: RankConfFile = None,
    rpc_url: RpcUrl = None,
    auth_file: AuthFile = None,
    plan_log: PlanLog = None,
) -> None:
    """Place the waiting VMs (7.x).

    Reads a scheduler driver's input on stdin, and prints a plan.
    """
    from berth.integrations.opennebula.driver import place as driver
    from berth.integrations.opennebula.driver.protocol import PLACEMENT_PLAN
    from berth.integrations.opennebula.driver.run import DriverOptions

    options = DriverOptions(strategy, rank_conf, rpc_url, auth_file, plan_log)
    _drive(PLACEMENT_PLAN, options, driver.place)


@app.command()
def optimize(
    cluster: Annotated[int, typer.Argument(metavar="ID", min=0, help="The cluster.")],
    time_limit: TimeLimit = _SECONDS,
    strategy: StrategyName = None,
    rank_conf: RankConfFile = None,
    rpc_url: RpcUrl = None,
    auth_file: AuthFile = None,
    plan_log: PlanLog = None,
) -> None:
    """Mend broken rules, and balance or pack a cluster (7.x).

    Reads a scheduler driver's input on stdin, and prints a plan of migrations.
    """
    from berth.integrations.opennebula.driver import optimize as driver
    from berth.integrations.opennebula.driver.run import DriverOptions

    options = DriverOptions(strategy, rank_conf, rpc_url, auth_file, plan_log)

    def decide(
        cloud: Cloud, offers: Mapping[int, Offer], scorer: "Strategy | None", conf: "RankConf"
    ) -> "DriverPlan":
        return driver.optimize(cloud, offers, cluster, scorer, time_limit, conf)

    _drive(cluster, options, decide)


@app.command()
def install(
    folder: Annotated[Path, typer.Argument(help="Its last step is the driver's name.")] = Path(
        "/var/lib/one/remotes/scheduler/berth"
    ),
    time_limit: TimeLimit = _SECONDS,
    strategy: StrategyName = None,
    rank_conf: RankConfFile = None,
    rpc_url: RpcUrl = None,
    auth_file: AuthFile = None,
) -> None:
    """Install the scheduler driver (7.x). Run this as oneadmin."""
    from berth.cli.render import output
    from berth.integrations.opennebula.driver import setup
    from berth.integrations.opennebula.placing.ranks import HOST_POLICIES, read_rank_conf
    from berth.integrations.opennebula.xml.rpc import Frontend

    # All is checked now, since oned would only log what is wrong.
    if strategy not in HOST_POLICIES:
        check_strategy(strategy)
    if auth_file and not rpc_url:
        raise typer.BadParameter("It needs --opennebula-url.", param_hint="--opennebula-auth-file")
    if rpc_url:
        Frontend(rpc_url, auth_file)
    if rank_conf:
        read_rank_conf(rank_conf)
    flags = {
        "--strategy": strategy,
        "--rank-conf": rank_conf and rank_conf.absolute(),
        "--opennebula-url": rpc_url,
        "--opennebula-auth-file": auth_file and auth_file.absolute(),
        "--plan-log": folder.absolute() / _PLAN_LOG,
    }
    shared = [word for flag, value in flags.items() if value for word in (flag, str(value))]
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
    check: Annotated[
        Path | None,
        typer.Option(
            "--check", metavar="FILE", help="Say what is wrong in this sched.conf instead."
        ),
    ] = None,
) -> None:
    """Print the lines to paste into sched.conf, or check that file (6.8, 6.10)."""
    from berth import home
    from berth.cli.render import output
    from berth.client.address import default_url
    from berth.http import check_url
    from berth.integrations.opennebula.driver import setup
    from berth.integrations.opennebula.external import dispatch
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
    lines = setup.sched_conf(str(server), *limits)
    if check:
        faults = list(setup.sched_conf_faults(check, lines))
        for sentence in faults or [f"{check} has all that Berth needs."]:
            output.say(sentence)
        raise typer.Exit(1 if faults else 0)
    for line in lines:
        output.say(line)
    output.note(f"Once they are in, run this again with --check {_STOCK_SCHED_CONF}.")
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


def _drive(plan_id: int, options: "DriverOptions", decide: "Decide") -> None:
    """Errors are written as oned reads them, and with any exit status but 0 it drops the plan."""
    from berth.integrations.opennebula.driver.protocol import Note, write_plan
    from berth.integrations.opennebula.driver.run import run

    try:
        plan = run(sys.stdin.buffer, plan_id, options, decide)
    except BerthError as error:
        print(Note("ERROR", None, str(error)), file=sys.stderr)
        raise typer.Exit(1) from None
    sys.stderr.write("".join(f"{note}\n" for note in plan.notes))
    print(write_plan(plan_id, plan.actions))
