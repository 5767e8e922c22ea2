"""The turn to act, which the server gives to one autopilot at a time."""

import contextlib
import threading
from typing import Self

from berth.autopilot.policy import StandingStill
from berth.client.autopilot import AutopilotClient
from berth.model.errors import BerthError
from berth.model.schema.autopilot import AutopilotView, TurnSpec

_RENEWALS = 4  # Within one turn's length.


class NotOurTurn(StandingStill):
    def __init__(self, holder: str | None) -> None:
        super().__init__("standby", f"It is the turn of the autopilot {holder}.")


class Turn:
    """Within a `with`, a thread asks for the turn again and again, so that a long move keeps it."""

    def __init__(self, server: AutopilotClient, holder: str, seconds: float) -> None:
        self._server, self._spec = server, TurnSpec(holder, seconds)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._renew, name="berth-turn", daemon=True)

    def take(self) -> AutopilotView:
        """Return only if the turn is ours, and will be for its whole length from now."""
        state = self._server.take_turn(self._spec)
        if state.holder != self._spec.holder:
            raise NotOurTurn(state.holder)
        return state

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        with contextlib.suppress(BerthError):  # It then runs out by itself.
            self._server.take_turn(TurnSpec(self._spec.holder, 0))

    def _renew(self) -> None:
        while not self._ended.wait(self._spec.seconds / _RENEWALS):
            with contextlib.suppress(BerthError, NotOurTurn):  # The next `take` will say.
                self.take()
