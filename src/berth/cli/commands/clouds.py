"""`berth clouds-yaml`."""

from typing import Annotated

import typer
import yaml

from berth.cli.options import Token, Url
from berth.client.address import find_server
from berth.model.errors import Unauthenticated


def clouds_yaml(
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="What --os-cloud will call it.")
    ] = "berth",
    url: Url = None,
    token: Token = None,
) -> None:
    """Print a clouds.yaml that points the `openstack` command and the SDK at Berth.

    It holds the token, so keep the file private.
    """
    address = find_server(url, token)
    if address.token is None:
        raise Unauthenticated(
            f"No token for {address.url} was found. Set BERTH_TOKEN, or use --token."
        )
    # Of Keystone's ways to sign in, this one needs no user, project or domain beside the secret.
    auth = {
        "auth_url": f"{address.url}/identity/v3",
        "application_credential_id": "berth",
        "application_credential_secret": address.token,
    }
    cloud = {"auth_type": "v3applicationcredential", "auth": auth}
    print(yaml.safe_dump({"clouds": {name: cloud}}, sort_keys=False), end="")
