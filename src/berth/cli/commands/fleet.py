"""`berth fleet`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict, astuple

from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.files.fleet import as_json, as_yaml
from berth.files.writing import check_writable, write_file
from berth.model.schema.views import Tally

app = typer.Typer()


@app.command()
def apply(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="YAML, JSON or CSV; - for standard input.")
    ],
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Create or update what a fleet file names, all or nothing."""
    with output.progress("Applying"), Client(url, token) as client:
        applied = client.apply(file)
    if json:
        output.print_json(applied)
    else:
        tallies = {k: t for k, t in asdict(applied).items() if isinstance(t, Tally)}
        if applied.servers == Tally():
            del tallies["servers"]
        rows = [(kind, *astuple(tally)[:3]) for kind, tally in tallies.items()]
        output.table(["Kind", "Created", "Updated", "Unchanged"], rows)


@app.command()
def export(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Write a .yaml or .json file.")
    ] = None,
    url: Url = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Print the fleet as a file that `apply` reads."""
    suffix = out.suffix.lower() if out else ""
    if suffix in (".csv", ".tsv"):
        raise typer.BadParameter(
            "CSV cannot hold flavors and groups. Name a .yaml or .json file, "
            "or use `berth host list --csv`.",
            param_hint="--out",
        )
    if out is not None:
        check_writable(out)
    with output.progress("Exporting"), Client(url, token) as client:
        spec = client.export()
    data = as_json(spec) if json or suffix == ".json" else as_yaml(spec)
    if out is None:
        sys.stdout.buffer.write(data)
    else:
        write_file(out, data)
