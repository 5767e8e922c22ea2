"""Running a write request on the event loop, with no thread of its own.

Its code is ordinary blocking code. It runs in a greenlet, which steps aside for the loop at the one
point where it waits: for the writer's commit. That spares each request two changes of thread.
"""

import asyncio
from collections.abc import Callable

from greenlet import getcurrent, greenlet

from berth.store.pending import new_signal


class _LoopSignal:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._request = getcurrent()

    def set(self) -> None:
        # The loop cannot get to this before `wait`, since until then it is running the request.
        self._loop.call_soon_threadsafe(self._request.switch)

    def wait(self) -> None:
        assert self._request.parent is not None
        self._request.parent.switch()


def run_on_loop(request: Callable[[], None]) -> asyncio.Future[None]:
    """Start a function that waits for nothing but `Store.write`."""
    finished = asyncio.get_running_loop().create_future()

    def run() -> None:
        new_signal.set(_LoopSignal)  # Each greenlet has context variables of its own.
        try:
            request()
        except Exception as error:
            if not finished.cancelled():
                finished.set_exception(error)
        else:
            if not finished.cancelled():
                finished.set_result(None)

    greenlet(run).switch()
    return finished
