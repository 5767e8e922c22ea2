"""Keep a worker's Python threads on one processor and one heap.

They take turns under the interpreter's lock, so a second processor adds nothing, and waking one
for every turn costs about a third of the rate of writes. The HTTP server's own thread stays free.
"""

import ctypes
import os
import random
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from berth.store.writer import WRITER_THREAD

_LOOK_SECONDS = 0.5
_WORTH_A_MOVE = 0.3  # How much more of another processor must be free.
_ROOM = 1.25  # Processors that others must leave: one for us, and some for our free threads.
_BUSY, _FULL = 0.25, 0.85
_M_ARENA_MAX = -8


def on_one_processor(app: WSGIApplication) -> WSGIApplication:
    """Where the system does not tell which processors are busy, leave it all to the system."""
    if not hasattr(os, "sched_getaffinity") or len(_busy_seconds()) < 2:
        return app
    seat, mine = _Seat(), threading.local()
    threading.Thread(target=seat.stay_clear, daemon=True).start()

    def seated(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if getattr(mine, "processor", -1) != seat.processor:
            mine.processor = seat.take(threading.get_native_id())
        return app(environ, start_response)

    return seated


def share_one_heap() -> None:
    """glibc would give each thread its own, for which the system must keep finding pages."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def quietest(present: int | None, load: Mapping[int, float], own: float) -> int | None:
    """Where to run next. `load` is each processor's busy share, and `own` our part of their sum.

    If we are busy and others leave no processor to spare, it is None: wherever the system likes.
    """
    if len(load) < 2 or (own > _BUSY and len(load) - sum(load.values()) + own < _ROOM):
        return None
    best = min(load.keys() - {present}, key=lambda other: (load[other], random.random()))
    if present is None or present not in load or load[present] - own - load[best] >= _WORTH_A_MOVE:
        return best
    # Some of `own` was spent elsewhere, so it can hide a second worker here.
    return best if load[present] > _FULL > own else present


class _Seat:
    def __init__(self) -> None:
        self.processor: int | None = random.choice(list(_allowed()))

    def take(self, thread_id: int) -> int | None:
        processor = self.processor
        with suppress(OSError):  # The thread has ended, or the processor was taken from us.
            os.sched_setaffinity(thread_id, _allowed() if processor is None else {processor})
        return processor

    def stay_clear(self) -> None:
        """Move away from other programs and workers. Uneven pauses keep two from moving alike."""
        while True:
            for thread in threading.enumerate():
                if thread.name == WRITER_THREAD and thread.native_id:
                    self.take(thread.native_id)
            busy, own, began = _busy_seconds(), time.process_time(), time.monotonic()
            time.sleep(_LOOK_SECONDS * random.uniform(0.5, 1.5))
            took, own = time.monotonic() - began, time.process_time() - own
            load = {n: (now - busy[n]) / took for n, now in _busy_seconds().items() if n in busy}
            self.processor = quietest(self.processor, load, own / took)


def _allowed() -> set[int]:
    """The main thread is never pinned, so it has the processors that the operator allows."""
    return os.sched_getaffinity(os.getpid())


def _busy_seconds() -> dict[int, float]:
    """For each allowed processor. Empty unless all of them are listed."""
    allowed, busy = _allowed(), {}
    with suppress(OSError, ValueError), Path("/proc/stat").open() as lines:
        for name, *ticks in map(str.split, lines):
            if not name.startswith("cpu"):
                break
            if name != "cpu" and (processor := int(name[3:])) in allowed:
                user, nice, system, _, _, hard, soft = map(int, ticks[:7])
                busy[processor] = (user + nice + system + hard + soft) / os.sysconf("SC_CLK_TCK")
    return busy if busy.keys() == allowed else {}
