"""`berth db`. These commands open the database itself, and need no running server."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from berth.cli.commands.serve import Config
from berth.cli.options import Json
from berth.cli.render import output
from berth.settings import load_settings
from berth.store import tables, transfer

app = typer.Typer()

Db = Annotated[
    str | None,
    typer.Option("--db", metavar="PATH_OR_URL", help="Default: the one that `berth serve` uses."),
]
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite what is there.")]
File = Annotated[str, typer.Argument(metavar="FILE")]


@app.command()
def backup(
    file: File, db: Db = None, config: Config = None, replace: Replace = False, json: Json = False
) -> None:
    """Save one moment of the database to a file, while Berth runs."""
    _tidy_up_on_sigterm()
    with output.progress("Saving") as progress:
        copied = transfer.backup(_address(db, config), file, replace=replace, progress=progress)
    _report("Saved", copied, json)


@app.command()
def restore(
    file: File, db: Db = None, config: Config = None, replace: Replace = False, json: Json = False
) -> None:
    """Load a backup, whole or not at all. Running replicas notice, and reload."""
    _tidy_up_on_sigterm()
    with output.progress("Restoring") as progress:
        copied = transfer.copy(file, _address(db, config), replace=replace, progress=progress)
    _report("Restored", copied, json)


@app.command()
def copy(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A SQLite file or a URL.")],
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A SQLite file or a URL.")],
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Copy one database into another, such as from SQLite to PostgreSQL. Stop Berth first."""
    _tidy_up_on_sigterm()
    with output.progress("Copying") as progress:
        copied = transfer.copy(source, target, replace=replace, progress=progress)
    _report("Copied", copied, json)
    if copied.source_changed:
        output.problem(
            "Warning",
            "The source changed meanwhile, and the copy lacks those changes. "
            "Stop Berth, then copy again with --replace.",
        )


@app.command()
def upgrade(db: Db = None, config: Config = None) -> None:
    """Create or migrate the schema. `berth serve` also does this as it starts."""
    name, former = transfer.upgrade(_address(db, config))
    if former == tables.VERSION:
        output.say(f"{name} is up to date, with schema {former}.")
    elif former is None:
        output.say(f"Created schema {tables.VERSION} in {name}.")
    else:
        output.say(f"Upgraded {name} from schema {former} to {tables.VERSION}.")


def _tidy_up_on_sigterm() -> None:
    """Stop as for Ctrl-C, so that a half-written file is deleted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _address(db: str | None, config: Path | None) -> str:
    return load_settings(config, {"db": db}).database()


def _report(verb: str, copied: transfer.Copied, json: bool) -> None:
    if json:
        output.print_json(copied)
        return
    output.say(
        f"{verb} {copied.rows.get('providers', 0):,} provider(s) and "
        f"{copied.rows.get('servers', 0):,} server(s) "
        f"from {copied.source} to {copied.target}."
    )
