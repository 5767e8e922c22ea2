"""Options that many commands share.

def show(name: str, url: Url = None, token: Token = None, json: Json = False) -> None: ...
"""

from typing import Annotated

import typer

from berth.cli.flags import usage


def _check_url(url: str | None) -> str | None:
    if url is not None:
        from berth.client.address import base_url

        with usage("--url"):
            base_url(url)
    return url


Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        callback=_check_url,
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
Limit = Annotated[int, typer.Option("--limit", metavar="N", min=1, help="Show N at most.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]


def check_strategy(name: str | None) -> None:
    """Make an unknown `--strategy` a usage error."""
    from berth.scheduler.scoring import strategy_named

    if name is not None:
        with usage("--strategy"):
            strategy_named(name)
