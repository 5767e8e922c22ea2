"""A limit on the processor time of one piece of work, checked as it runs.

A loop whose length or cost a request controls calls `checkpoint()` on each turn, at a point where
an error leaves every index and cache consistent. Outside `Budget`, a checkpoint does nothing.
"""

import time
from collections.abc import Callable
from contextvars import ContextVar

from berth.model.errors import BerthError


class Budget:
    """A context in which `checkpoint` raises `exceeded()` once this thread has used `seconds`."""

    __slots__ = ("_exceeded", "_next_look", "_seconds", "_started", "_token")

    def __init__(self, seconds: float, exceeded: Callable[[], BerthError]) -> None:
        self._seconds = seconds
        self._exceeded = exceeded

    @property
    def spent(self) -> float:
        return time.thread_time() - self._started

    def __enter__(self) -> "Budget":
        self._started = time.thread_time()
        self._next_look = time.monotonic() + self._seconds
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def _check(self) -> None:
        # Reading processor time is a system call, and it cannot pass faster than the clock does.
        if (now := time.monotonic()) >= self._next_look:
            if (left := self._seconds - self.spent) <= 0:
                raise self._exceeded()
            self._next_look = now + left


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def checkpoint() -> None:
    """Raise a BerthError if the work under way has used up its budget.."""
    if budget := _current.get():
        budget._check()
