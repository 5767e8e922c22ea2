"""A write that waits for its commit."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Generic, Protocol, TypeVar, cast

from berth.fleet.transaction import Transaction

T = TypeVar("T")


class Signal(Protocol):
    """Lets one waiter go on, once. The writer's thread calls `set`."""

    def set(self) -> None: ...

    def wait(self) -> None: ...


class _ThreadSignal:
    """Lighter than an Event."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        self._lock.release()

    def wait(self) -> None:
        with self._lock:
            pass


# A request that has no thread of its own sets this to a way of waiting that blocks none.
new_signal: ContextVar[Callable[[], Signal]] = ContextVar("new_signal", default=_ThreadSignal)


class PendingWrite(Generic[T]):
    """A write, whose turn it takes, and in time its outcome."""

    __slots__ = ("error", "finished", "party", "result", "submitted_at", "work")

    def __init__(self, work: Callable[[Transaction], T], party: str, submitted_at: float) -> None:
        self.work = work
        self.party = party
        self.submitted_at = submitted_at
        self.result: Any = None
        self.error: Exception | None = None
        self.finished = new_signal.get()()

    def wait(self) -> T:
        self.finished.wait()
        if self.error is not None:
            raise self.error
        return cast(T, self.result)
