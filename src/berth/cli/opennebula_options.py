"""The options by which commands reach an OpenNebula."""

from pathlib import Path
from typing import Annotated

import typer

AuthFile = Annotated[
    Path | None,
    typer.Option(
        "--opennebula-auth-file",
        metavar="FILE",
        help="Holds user:password for OpenNebula. Default: ONE_AUTH, or ~/.one/one_auth.",
    ),
]
