"""What every `berth follow` command shares: its options, its loop and its output."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import typer
from msgspec.structs import asdict

from berth.cli.options import Json, Token, Url
from berth.cli.render import output
from berth.model.errors import BerthError, Forbidden, Unauthenticated
from berth.model.schema.views import Applied


@dataclass(frozen=True)
class FollowOptions:
    once: Annotated[bool, typer.Option("--once", help="Read the cloud once, and exit.")] = False
    interval: Annotated[
        int,
        typer.Option("--interval", metavar="SECONDS", min=1, max=86_400, help="Between rounds."),
    ] = 30
    url: Url = None
    token: Token = None
    json: Json = False

    @property
    def period(self) -> int | None:
        """The seconds between rounds, if there is more than one."""
        return None if self.once else self.interval

    def run(self, catch_up: Callable[[], Applied]) -> None:
        """Run rounds until SIGTERM. Only the first, or a refusal to let it in, may end them."""
        applied = catch_up()
        self._show(applied, set(), always=True)
        if self.once:
            return
        stopped, warned = threading.Event(), set(applied.warnings)
        signal.signal(signal.SIGTERM, lambda *_: stopped.set())
        failing = False
        while not stopped.wait(self.interval):
            try:
                applied = catch_up()
            except (Forbidden, Unauthenticated):
                raise
            except BerthError as error:
                output.problem(f"{_now()} Keeping the last picture", str(error))
                failing = True
            else:
                self._show(applied, warned, always=failing)
                warned.update(applied.warnings)
                failing = False

    def _show(self, applied: Applied, warned: set[str], *, always: bool) -> None:
        """A round that changed nothing is shown only if `always`."""
        kinds = {kind: getattr(applied, kind) for kind in ("hosts", "servers", "flavors", "groups")}
        changes = [
            f"{kind}: " + ", ".join(f"{count:,} {verb}" for verb, count in counts.items())
            for kind, tally in kinds.items()
            if (counts := {v: n for v, n in asdict(tally).items() if n and v != "unchanged"})
        ]
        if self.json and (changes or always):
            output.print_json_line(applied)
        elif changes or always:
            output.say(f"{_now()} In step. ", "; ".join(changes).capitalize() or "No change", ".")
        for warning in applied.warnings:
            if warning not in warned:
                output.problem("Warning", warning)


def _now() -> str:
    return output.plain(datetime.now(UTC))
