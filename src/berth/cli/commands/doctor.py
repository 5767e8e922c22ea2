"""`berth doctor`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from berth.cli.flags import WrongUsage
from berth.cli.main import FAILED
from berth.cli.openstack_options import NovaToken, credentials_for
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.integrations.openstack.compute import Nova
from berth.integrations.openstack.credentials import environment_names_a_cloud
from berth.integrations.openstack.listing import unknown_consumers
from berth.model.errors import NotFound
from berth.model.schema.health import Check, Checkup, Finding, check


def doctor(
    nova: Annotated[
        str | None,
        typer.Option(
            "--nova", metavar="URL", help="Also find allocations that Nova has forgotten."
        ),
    ] = None,
    nova_token: NovaToken = None,
    os_cloud: Annotated[
        str | None,
        typer.Option("--os-cloud", metavar="NAME", help="As --nova, for a cloud of clouds.yaml."),
    ] = None,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Check a running Berth, and say how to mend what is wrong. Changes nothing.

    Exits with 1 if anything was found.
    """
    if nova and not (nova_token or os_cloud or environment_names_a_cloud()):
        raise WrongUsage("--nova needs --nova-token, --os-cloud or the OS_* variables.")
    with output.progress("Checking"), Client(url, token) as client:
        checkup = client.request("GET", "doctor", into=Checkup)
        checks = checkup.checks
        if nova or os_cloud:
            with Nova(credentials_for(nova, nova_token, os_cloud), nova) as compute:
                orphans = list(_orphans(client, compute))
            checks.append(
                check(
                    "orphans",
                    "Nova knows every consumer that came through Placement",
                    orphans,
                    "Unless another service owns it: "
                    "`openstack resource provider allocation delete ID`.",
                )
            )
    if json:
        output.print_json(checkup)
    else:
        for done in checks:
            _show(done)
        for note in checkup.notes:
            output.say(output.styled("note", "yellow"), f"    {note}")
    if any(done.count for done in checks):
        raise typer.Exit(FAILED)


def _orphans(client: Client, nova: Nova) -> Iterator[Finding]:
    """Berth is read before Nova and again after, so that a new or deleted server is no orphan."""
    consumers = [server.id for server in client.servers() if server.origin == "placement"]
    for id_ in unknown_consumers(nova, consumers):
        try:
            server = client.server(id_)
        except NotFound:
            continue
        yield Finding(id_, f"holds {output.plain(server.allocations)}")


def _show(done: Check) -> None:
    if not done.count:
        output.say(output.styled("ok", "green"), f"      {done.title}")
        return
    output.say(output.styled("FAILED", "bold red"), f"  {done.title}")
    for finding in done.findings:
        output.say(f"          {finding.subject}: {finding.problem}")
    if more := done.count - len(done.findings):
        output.say(f"          and {more:,} more")
    output.say(f"        {done.remedy}")
