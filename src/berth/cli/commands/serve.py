"""`berth serve`. Its flags are made from the fields of Settings."""

from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from msgspec.structs import FieldInfo, fields

from berth.cli.flags import taking
from berth.cli.options import check_strategy
from berth.settings import Settings, WrongFlag, load_settings

Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="A TOML file of settings. Default: BERTH_CONFIG, or berth.toml in Berth's folder.",
    ),
]


def serve(
    config: Config = None,
    new_admin_token: Annotated[
        bool,
        typer.Option("--new-admin-token", help="Make one for this machine, if the old is lost."),
    ] = False,
    **flags: Any,
) -> None:
    """Run the server in the foreground.

    Each flag after the first two is also a variable (--port is BERTH_PORT) and a key of the
    settings file.
    """
    try:
        settings = load_settings(config, flags)
    except WrongFlag as error:
        raise typer.BadParameter(error.message, param_hint=error.source) from None
    check_strategy(flags["strategy"])
    from berth.server import run

    run.serve(settings, new_admin_token=new_admin_token)


def _flag(field: FieldInfo) -> Parameter:
    kind, meta = get_args(field.type)
    name = f"--{field.name.replace('_', '-')}"
    # A switch that is off by default is a bare flag. Others take a value, checked by Settings.
    switch = field.default is False
    metavar = {int: "N", float: "N", bool: "true|false"}.get(kind, field.name.upper())
    if get_origin(kind) is Literal:
        metavar = "|".join(get_args(kind))
    default = f" Default: {str(field.default).lower()}." if field.default else ""
    option = typer.Option(
        name, metavar=None if switch else metavar, help=meta.description + default
    )
    annotation = Annotated[bool | None, option] if switch else Annotated[str | None, option]
    return Parameter(field.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


taking(
    serve,
    [
        *(p for p in signature(serve).parameters.values() if p.kind != p.VAR_KEYWORD),
        *map(_flag, fields(Settings)),
    ],
)
