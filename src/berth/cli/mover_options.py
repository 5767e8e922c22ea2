"""The flags that say how machines move, for every command that applies plans."""

import os
from dataclasses import dataclass
from typing import Annotated

import typer

from berth.cli.flags import WrongUsage, usage
from berth.cli.openstack_options import OsCloud
from berth.client import Client
from berth.client.applier import Limits
from berth.client.hooks import CommandMover, WebhookMover
from berth.client.mover import Mover

_A_WEEK = 7 * 24 * 3600
_WAYS = "--openstack, --command, --webhook or --book-only"


@dataclass(frozen=True)
class MoverOptions:
    openstack: Annotated[
        bool, typer.Option("--openstack", help="Have Nova migrate or evacuate each machine.")
    ] = False
    os_cloud: OsCloud = None
    command: Annotated[
        str | None,
        typer.Option("--command", metavar="COMMAND", help="Moves one machine; see BERTH_MOVE_*."),
    ] = None
    webhook: Annotated[
        str | None, typer.Option("--webhook", metavar="URL", help="Gets a POST for each move.")
    ] = None
    book_only: Annotated[
        bool, typer.Option("--book-only", help="Move the bookings, and no machine.")
    ] = False
    timeout: Annotated[
        int, typer.Option("--timeout", metavar="SECONDS", min=1, max=_A_WEEK, help="For one move.")
    ] = 3600
    parallel: Annotated[
        int | None,
        typer.Option("--parallel", metavar="N", min=1, max=256, help="Moves at once, in all."),
    ] = None
    per_host: Annotated[
        int,
        typer.Option("--per-host", metavar="N", min=1, help="Moves at once into or out of a host."),
    ] = 1
    keep_going: Annotated[
        bool,
        typer.Option(
            "--keep-going/--stop-at-refusal",
            help="When a move is refused, try other hosts, then go on without that server.",
        ),
    ] = True

    def require(self) -> None:
        """Raise unless the flags say how machines move."""
        if not self._ways():
            raise WrongUsage(f"Say how machines move: {_WAYS}.")

    def open(self, client: Client) -> Mover | None:
        """The mover that the flags ask for. None moves only the bookings."""
        if self._ways() > 1:
            raise WrongUsage(f"Give only one of {_WAYS}.")
        if self.openstack or self.os_cloud:
            from berth.integrations.openstack.cloud import OpenStackCloud
            from berth.integrations.openstack.credentials import from_cloud
            from berth.integrations.openstack.mover import NovaMover

            return NovaMover(OpenStackCloud(from_cloud(self.os_cloud)), client, self.timeout)
        if self.command is not None:
            with usage("--command"):
                return CommandMover(self.command, self.timeout)
        if self.webhook is not None:
            with usage("--webhook"):
                token = os.environ.get("BERTH_WEBHOOK_TOKEN")
                return WebhookMover(self.webhook, token, self.timeout)
        return None

    def limits(self) -> Limits:
        return Limits(self.parallel, self.per_host, keep_going=self.keep_going)

    def _ways(self) -> int:
        by_nova = self.openstack or self.os_cloud is not None
        return by_nova + (self.command is not None) + (self.webhook is not None) + self.book_only
