"""`berth follow opennebula`."""

from typing import Annotated

import typer

from berth.cli.flags import with_option_sets
from berth.cli.following import FollowOptions
from berth.cli.opennebula_options import AuthFile
from berth.client import Client


@with_option_sets
def opennebula(
    options: FollowOptions,
    rpc_url: Annotated[
        str,
        typer.Option(
            "--opennebula-url", metavar="URL", envvar="ONE_XMLRPC", help="The XML-RPC address."
        ),
    ] = "http://localhost:2633/RPC2",
    auth_file: AuthFile = None,
) -> None:
    """Keep Berth in step with an OpenNebula's hosts, VMs, groups and load. It is only read."""
    from berth.integrations.opennebula.source import OpenNebulaFollower
    from berth.integrations.opennebula.xml.rpc import Frontend

    frontend = Frontend(rpc_url, auth_file)
    with Client(options.url, options.token) as client:
        options.run(OpenNebulaFollower(frontend, client, options.period).catch_up)
