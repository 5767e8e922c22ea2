"""What a command asks: a Berth server, or with `--fleet` only files.

@with_option_sets
def capacity(target: Target) -> None:
    with target.connect() as client: ...
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from berth.cli.flags import WrongUsage
from berth.cli.fleet_files import FileOptions, apply_to, show_warnings
from berth.cli.options import Token, Url
from berth.cli.render import output
from berth.client import Client
from berth.model.errors import BerthError
from berth.model.schema.freshness import Sources


@dataclass(frozen=True, kw_only=True)
class Target(FileOptions):
    fleet: Annotated[
        list[Path] | None,
        typer.Option(
            "--fleet", metavar="FILE", help="Work on this file alone, with no server. May repeat."
        ),
    ] = None
    url: Url = None
    token: Token = None

    @property
    def offline(self) -> bool:
        return bool(self.fleet)

    @contextmanager
    def connect(self, timeout: float = 300) -> Iterator[Client]:
        """With `--fleet`, each call loads the files anew, and nothing outlives the block."""
        if not self.fleet:
            if self.column or self.ratio:
                raise WrongUsage("--column and --ratio say how to read files, so need --fleet.")
            with Client(self.url, self.token, timeout=timeout) as client:
                yield client
                _say_how_old(client)
            return
        if self.url is not None or self.token is not None:
            raise WrongUsage("--fleet needs no server, so it takes no --url or --token.")
        from berth.cli.offline import offline_client

        file = self.read(self.fleet)
        with offline_client() as client:
            show_warnings(apply_to(client, file).warnings)
            yield client


def _say_how_old(client: Client) -> None:
    """An answer about a followed cloud is as old as its last reading."""
    with suppress(BerthError):  # An older server lacks the route.
        for source in client.request("GET", "sources", into=Sources).sources:
            output.note(source.message)
