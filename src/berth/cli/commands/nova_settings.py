"""`berth nova configure`."""

from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.files.nova_settings import read_nova_settings
from berth.model.nova_settings import NovaSettings


def configure(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The nova.conf of nova-scheduler and nova-api."),
    ] = None,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Take Nova's filters and PCI aliases from nova.conf or, without a file, show them.

    Only the scheduler's options are sent, and never a password.
    """
    given = read_nova_settings(files) if files else None
    with Client(url, token) as client:
        method = "GET" if given is None else "PUT"
        settings = client.request(method, "nova/settings", given, into=NovaSettings)
    if json:
        output.print_json(settings)
        return
    filters = settings.enabled_filters
    aliases = (f"{alias.name} ({alias.resource_class})" for alias in settings.pci_aliases)
    output.details(
        {
            "Filters": "not known" if filters is None else ", ".join(filters),
            "Options": ", ".join(name for name, value in asdict(settings).items() if value is True),
            "PCI aliases": ", ".join(aliases),
        }
    )
    for sentence in settings.unverified():
        output.note(sentence)
