"""The options by which commands reach an OpenStack cloud."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from berth.integrations.openstack.credentials import Credentials

OsCloud = Annotated[
    str | None,
    typer.Option(
        "--os-cloud",
        metavar="NAME",
        help="A cloud of clouds.yaml. Default: OS_CLOUD, or the other OS_* variables.",
    ),
]
NovaConf = Annotated[
    list[Path] | None,
    typer.Option(
        "--nova-conf",
        metavar="FILE",
        help="Take the cloud's filters from its nova.conf. May repeat.",
    ),
]
NovaToken = Annotated[
    str | None,
    typer.Option(
        "--nova-token",
        envvar="OS_TOKEN",
        metavar="TOKEN",
        help="An admin's token for Nova, in place of a cloud's credentials. Default: OS_TOKEN.",
    ),
]


def credentials_for(url: str | None, token: str | None, os_cloud: str | None) -> "Credentials":
    """A plain token, if it comes with an address and no cloud is named. Or else the cloud's."""
    from berth.integrations.openstack import credentials

    if url and not os_cloud and (token or not credentials.environment_names_a_cloud()):
        return credentials.Credentials(token)
    return credentials.from_cloud(os_cloud)
