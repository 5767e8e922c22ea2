"""How long a search may run, and whom it tells how it is going."""

import time
from collections.abc import Callable

from berth.model.schema.plans import Progress


class Deadline:
    """A time limit that starts now. A signal handler or another thread may call `stop`."""

    def __init__(
        self, seconds: float, watch: Callable[[Progress], None] | None = None, spent: float = 0
    ) -> None:
        self.seconds = seconds
        self.stopped = False
        self._started = time.monotonic() - spent
        self._watch = watch
        # The rest is for checking the result and handing it over.
        self._search_for = seconds - min(seconds * 0.08, 2.0)

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        return 0.0 if self.stopped else max(0.0, self._search_for - self.spent)

    def allow(self, seconds: float) -> None:
        """Leave at least this long, in case loading the fleet used up a short limit."""
        self._search_for = max(self._search_for, self.spent + min(seconds, self.seconds / 2))

    def set_aside(self, seconds: float) -> None:
        """End the search this much sooner, for a result that is slow to put together."""
        self._search_for -= seconds

    def stop(self) -> None:
        """Ask for the best plan so far."""
        self.stopped = True

    def report(self, best: str) -> None:
        if self._watch:
            self._watch(Progress(round(self.spent, 2), self.seconds, best))
