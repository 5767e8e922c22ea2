"""`berth fleet`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from berth.cli.flags import with_option_sets
from berth.cli.fleet_files import FileOptions, apply_to, show_warnings
from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.files.fleet import as_json, as_yaml
from berth.files.writing import check_writable, write_file
from berth.model.schema.views import Applied, Tally

app = typer.Typer()


@app.command()
@with_option_sets
def apply(
    file: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="YAML, JSON, CSV or .xlsx; - for standard input."),
    ],
    *,
    reading: FileOptions,
    source: Annotated[
        str | None,
        typer.Option(
            "--source",
            metavar="NAME",
            help="Also remove what was applied under this name before and is now missing.",
        ),
    ] = None,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Create or update what fleet files name, all or nothing.

    Exports of RVTools, NetBox and the openstack command load as they were saved.
    """
    with output.progress("Applying"), Client(url, token) as client:
        applied = apply_to(client, reading.read(file), source)
    if json:
        output.print_json(applied)
    else:
        _show(applied, with_removed=source is not None)
    show_warnings(applied.warnings)


def _show(applied: Applied, *, with_removed: bool) -> None:
    tallies = {"hosts": applied.hosts, "flavors": applied.flavors, "groups": applied.groups}
    if applied.servers != Tally():
        tallies["servers"] = applied.servers
    rows = [
        (kind, t.created, t.updated, t.unchanged, t.removed if with_removed else None)
        for kind, t in tallies.items()
    ]
    output.table(["Kind", "Created", "Updated", "Unchanged", "Removed"], rows, optional=["Removed"])


@app.command()
def export(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Write a .yaml or .json file.")
    ] = None,
    servers: Annotated[
        bool, typer.Option("--servers", help="Also write every project's servers and groups.")
    ] = False,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Print the fleet as a file that `apply` reads."""
    suffix = out.suffix.lower() if out else ""
    if suffix in (".csv", ".tsv", ".xlsx"):
        raise typer.BadParameter(
            "A table cannot hold flavors and groups. Name a .yaml or .json file, "
            "or use `berth host list --csv`.",
            param_hint="--out",
        )
    if out is not None:
        check_writable(out)
    with output.progress("Exporting"), Client(url, token) as client:
        spec = client.export(servers=servers)
    data = as_json(spec) if json or suffix == ".json" else as_yaml(spec)
    if out is None:
        sys.stdout.buffer.write(data)
    else:
        write_file(out, data)
