"""Options that many commands share.

def show(name: str, url: Url = None, token: Token = None, json: Json = False) -> None: ...
"""

from typing import Annotated

import typer

from berth.model.errors import Invalid

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="The server. Default: BERTH_URL, the settings file, or this machine's.",
    ),
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token",
        metavar="TOKEN",
        help="Default: BERTH_TOKEN, the settings file, or the local server's admin token.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def check_strategy(name: str | None) -> None:
    """Make an unknown `--strategy` a usage error."""
    from berth.scheduler.strategies import strategy_named  # Client commands do without NumPy.

    try:
        if name is not None:
            strategy_named(name)
    except Invalid as error:
        raise typer.BadParameter(error.message, param_hint="--strategy") from None
