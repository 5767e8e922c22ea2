"""`berth tenant-labels`."""

from typing import Annotated

import typer

from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.model.schema.tenancy import TenantLabels

app = typer.Typer()


@app.command()
def show(url: Url = None, token: Token = None, json: Json = False) -> None:
    """Show the label keys that members and readers may use and see."""
    with Client(url, token) as client:
        _show(client.request("GET", "tenant-labels", into=TenantLabels), json)


@app.command("set")
def set_keys(
    keys: Annotated[list[str], typer.Argument(metavar="KEY...")],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Let members and readers use and see these keys, availability_zone, and no others."""
    _replace(keys, url, token, json)


@app.command()
def unset(url: Url = None, token: Token = None, json: Json = False) -> None:
    """Go back to having no list."""
    _replace(None, url, token, json)


def _replace(keys: list[str] | None, url: str | None, token: str | None, json: bool) -> None:
    with Client(url, token) as client:
        _show(client.request("PUT", "tenant-labels", TenantLabels(keys), into=TenantLabels), json)


def _show(labels: TenantLabels, json: bool) -> None:
    if json:
        output.print_json(labels)
    elif labels.keys is None:
        output.say("There is no list: tenants may name exact values of any label, and see zones.")
    else:
        output.say(f"Tenants may use and see: {', '.join(labels.keys)}.")
