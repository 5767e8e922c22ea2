"""A limit on the processor time of one piece of work, checked as it runs.

A loop whose length or cost a request controls calls `checkpoint()` on each turn, at a point where
an error leaves every index and cache consistent. Outside `Budget`, a checkpoint does nothing.
"""

import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from berth.model.errors import BerthError

_PRECISION_SECONDS = 0.005
_LOOK_SECONDS = 0.025
_LOOKS_UNWATCHED = 2


class _ProcessorClock(threading.local):
    """This thread's processor time, up to _PRECISION_SECONDS stale: reading it is a system call."""

    _read_at = -math.inf
    _value = 0.0

    def at(self, now: float) -> float:
        if now - self._read_at > _PRECISION_SECONDS:
            self._read_at, self._value = now, time.thread_time()
        return self._value


class Budget:
    """A context in which `checkpoint` raises `exceeded()` once this thread has used `seconds`.

    It also does so `by_clock` seconds after the start, however few of those the thread was given.

    Work that goes on and on has `watch` called with the seconds used, which may raise an error too.
    One long step does not count as that: it may be the building of a cache that all requests share.
    """

    def __init__(
        self,
        seconds: float,
        exceeded: Callable[[], BerthError],
        by_clock: float = math.inf,
        watch: Callable[[float], None] = lambda _: None,
    ) -> None:
        self._by_clock = by_clock
        self._seconds = seconds
        self._exceeded = exceeded
        self._watch = watch
        self._looks = 0

    @property
    def spent(self) -> float:
        return _clock.at(time.monotonic()) - self._started

    @property
    def left(self) -> float:
        return min(self._seconds - self.spent, self._ends - time.monotonic())

    def __enter__(self) -> "Budget":
        self._started = _clock.at(now := time.monotonic())
        self._ends = now + self._by_clock
        self._next_look = now + min(self._seconds, self._by_clock, _LOOK_SECONDS)
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def _check(self) -> None:
        # Processor time cannot pass faster than the clock does.
        if (now := time.monotonic()) >= self._next_look:
            if (left := self.left) <= 0:
                raise self._exceeded()
            self._looks += 1
            if self._looks > _LOOKS_UNWATCHED:
                self._watch(self.spent)
            self._next_look = now + min(left, _LOOK_SECONDS)


_clock = _ProcessorClock()
_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def checkpoint() -> None:
    """Raise a BerthError if the work under way has used up its budget."""
    if budget := _current.get():
        budget._check()


def seconds_left() -> float:
    """A time limit for a solver, which has no checkpoints. Call `checkpoint` after it has run.

    A solver goes by the clock, so on a starved machine it may give up with some budget unspent.
    """
    budget = _current.get()
    return max(budget.left, 0) + _LOOK_SECONDS if budget else math.inf
