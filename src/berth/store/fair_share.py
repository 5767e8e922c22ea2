"""A queue and a lock that share time fairly between parties, such as projects."""

import math
import threading
import time
from collections import deque
from typing import Any, Generic, TypeVar

T = TypeVar("T")

# Parties that are not projects. No project's name holds a NUL.
URGENT = "\0urgent"  # Goes ahead of all others, for work that they are all waiting for.
SYSTEM = "\0system"  # Work that has no caller.
WRITER = "\0writer"  # All the writes of a commit, at the mutex.

_MOST_PARTIES_REMEMBERED = 4_096


class FairQueue(Generic[T]):
    """Start-time fair queuing: the party that has been charged least goes next. Not thread-safe.

    A party that was idle starts level with the one being served, so it cannot save time up.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, deque[T]] = {}
        self._charged: dict[str, float] = {}
        self._clock = 0.0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def has_others(self, party: str) -> bool:
        return len(self._waiting) > (party in self._waiting)

    def count(self, party: str) -> int:
        return len(self._waiting.get(party, ()))

    def put(self, party: str, item: T) -> None:
        self._waiting.setdefault(party, deque()).append(item)

    def put_back(self, party: str, item: T) -> None:
        self._waiting.setdefault(party, deque()).appendleft(item)

    def take(self) -> T:
        waiting = self._waiting
        party = min(waiting, key=self._start) if len(waiting) > 1 else next(iter(waiting))
        item = waiting[party].popleft()
        if not waiting[party]:
            del waiting[party]
        return item

    def remove(self, party: str, item: T) -> bool:
        """Whether the item was still waiting."""
        if item not in (items := self._waiting.get(party, deque())):
            return False
        items.remove(item)
        if not items:
            del self._waiting[party]
        return True

    def charge(self, party: str, seconds: float) -> None:
        if party == URGENT:
            return
        self._clock = self._start(party)
        self._charged[party] = self._clock + seconds
        if len(self._charged) > _MOST_PARTIES_REMEMBERED:
            self._charged = {p: t for p, t in self._charged.items() if p in self._waiting}

    def _start(self, party: str) -> float:
        return -math.inf if party == URGENT else max(self._clock, self._charged.get(party, 0))


class FairLock:
    """A mutex that goes to the waiting party which has held it least."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._queue = FairQueue[tuple[str, Any]]()
        self._holder: str | None = None
        self._since = 0.0
        self._reservation: threading.Timer | None = None

    def others_wait(self, party: str) -> bool:
        return self._queue.has_others(party)

    @property
    def holder(self) -> str | None:
        return self._holder

    def acquire(self, party: str, timeout: float = -1) -> bool:
        with self._guard:
            if self._reservation and self._holder == party:
                self._reservation.cancel()
                self._reservation = None
                return True
            if self._holder is None:
                self._holder, self._since = party, time.monotonic()
                return True
            turn = threading.Lock()
            turn.acquire()
            self._queue.put(party, (party, turn))
        if turn.acquire(timeout=timeout):
            return True
        with self._guard:
            return not self._queue.remove(party, (party, turn))

    def release(self) -> None:
        with self._guard:
            self._pass_on()

    def reserve(self, party: str, seconds: float) -> None:
        """Wait for a turn, and keep it for that party's next `acquire` if that comes in time."""
        self.acquire(party)
        self._reservation = threading.Timer(seconds, self._end_reservation)
        self._reservation.daemon = True
        self._reservation.start()

    def _end_reservation(self) -> None:
        with self._guard:
            if self._reservation is threading.current_thread():
                self._reservation = None
                self._pass_on()

    def _pass_on(self) -> None:
        assert self._holder is not None
        now = time.monotonic()
        self._queue.charge(self._holder, now - self._since)
        self._holder = None
        if self._queue:
            (self._holder, turn), self._since = self._queue.take(), now
            turn.release()
