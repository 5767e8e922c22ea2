"""When the autopilot may act, and how much. These rules do no I/O, so a simulation can run them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from berth.autopilot.windows import Window
from berth.model.schema.autopilot import ACTING, MAX_ACTION_MOVES, ActionView, Task
from berth.model.schema.load import MEASURED, FleetLoad
from berth.model.schema.plans import Rebalance

_HOUR = timedelta(hours=1)
_BETWEEN_EVACUATIONS = timedelta(minutes=15)  # Of one host, since each fences it again.
_LEAST_FRESH = 0.8


class StandingStill(Exception):
    """The autopilot stands still. `cause` is one word for that, for metrics."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass(frozen=True)
class Policy:
    """Loads are in percent of a host. `recent` is the log, as far back as `memory`."""

    by: Literal["measured", "booked"] = "measured"
    above: int = 85
    tolerance: int = 10
    rest: timedelta = timedelta(hours=6)
    moves_per_hour: int = 10
    windows: tuple[Window, ...] = ()
    max_dead: int = 10

    @property
    def memory(self) -> timedelta:
        return max(self.rest, _HOUR)

    def check_dead(self, dead: int, hosts: int) -> None:
        """Many hosts that fall silent together point to the network, and may all be running."""
        if dead > 1 and 100 * dead > self.max_dead * hosts:
            raise StandingStill(
                "many_dead",
                f"{dead:,} of {hosts:,} hosts seem dead, which is over {self.max_dead:g}%. "
                "If they are, run `berth plan evacuate`.",
            )

    def check_window(self, now: datetime) -> None:
        if self.windows and not any(window.is_open(now) for window in self.windows):
            raise StandingStill("window", "No time window is open.")

    def moves_left(self, recent: Sequence[ActionView], now: datetime) -> int:
        """A move counts from when it is planned until an hour after its plan has ended."""
        made = {
            (action.plan, move.server)
            for action in _acted(recent, now - _HOUR)
            for move in action.moves
            if action.task != "evacuate"
        }
        if len(made) >= self.moves_per_hour:
            raise StandingStill(
                "budget", f"The budget of moves for an hour, {self.moves_per_hour}, is spent."
            )
        return min(self.moves_per_hour - len(made), MAX_ACTION_MOVES)

    def resting(self, recent: Sequence[ActionView], now: datetime) -> set[str]:
        """The ids of the servers that were moved lately, or that the mover would not move."""
        return {move.server for action in _acted(recent, now - self.rest) for move in action.moves}

    def just_evacuated(self, recent: Sequence[ActionView], now: datetime) -> set[str]:
        tried = _acted(recent, now - _BETWEEN_EVACUATIONS, "evacuate")
        return {host for one in tried if one.stage in ("done", "failed") for host in one.hosts}

    def why_rebalance(self, load: FleetLoad) -> str | None:
        """The reason to look for moves, if there is one."""
        if load.fresh < _LEAST_FRESH * load.servers:
            raise StandingStill(
                "stale",
                f"Only {load.fresh:,} of {load.servers:,} running servers have fresh readings.",
            )
        peaks = (
            (host.peak[name], host.name, name) for host in load.hosts for name in load.measured
        )
        peak, host, resource = max(peaks, default=(0, "", MEASURED[0]))
        if peak <= self.above:
            return None
        return f"{host} is expected to use {peak:.0f}% of its {resource} within a day."

    def rebalance(self, max_moves: int, pinned: list[str]) -> Rebalance:
        above = self.above if self.by == "measured" else 0
        return Rebalance(
            by=self.by, above=above, tolerance=self.tolerance, max_moves=max_moves, pinned=pinned
        )


def _acted(
    recent: Sequence[ActionView], since: datetime, task: Task | None = None
) -> list[ActionView]:
    return [a for a in recent if a.at > since and a.stage in ACTING and task in (None, a.task)]
