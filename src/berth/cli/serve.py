"""`berth serve`. Its flags are made from the fields of Settings."""

from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from msgspec.structs import FieldInfo, fields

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


def serve(config: Path | None = None, **flags: Any) -> None:
    """Run the server in the foreground.

    Each flag is also a variable (--port is BERTH_PORT) and a key of the settings file.
    """
    try:
        settings = load_settings(config, flags)
    except WrongFlag as error:
        raise typer.BadParameter(error.message) from None
    check_strategy(flags["strategy"])
    from berth.server import run

    run.serve(settings)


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


_parameters = [
    Parameter("config", Parameter.KEYWORD_ONLY, default=None, annotation=Config),
    *map(_flag, fields(Settings)),
]
serve.__signature__ = Signature(_parameters)  # type: ignore[attr-defined]
serve.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}
