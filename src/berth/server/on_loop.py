"""Running a write request on the event loop, with no thread of its own.

Its code is ordinary blocking code. It runs in a greenlet, which steps aside for the loop at the one
point where it waits: for the writer's commit. That spares each request two changes of thread.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from berth.store.pending import new_signal

T = TypeVar("T")

_MOST_IDLE = 64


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


class LoopRunner:
    """Runs functions that wait for nothing but `Store.write`. For one event loop.

    It reuses its greenlets, since each new one has the system map a stack and later unmap it.
    """

    def __init__(self) -> None:
        self._idle: list[greenlet] = []

    def start(self, request: Callable[[], T]) -> asyncio.Future[T]:
        finished = asyncio.get_running_loop().create_future()
        runner = self._idle.pop() if self._idle else greenlet(self._serve)
        runner.switch([request, finished])
        return finished

    def _serve(self, job: list[Any]) -> None:
        new_signal.set(_LoopSignal)  # Each greenlet has context variables of its own.
        runner = getcurrent()
        while True:
            _run(*job)
            job.clear()  # An idle greenlet must not keep its last request alive.
            if len(self._idle) >= _MOST_IDLE:
                return
            self._idle.append(runner)
            assert runner.parent is not None
            job = runner.parent.switch()


def _run(request: Callable[[], T], finished: asyncio.Future[T]) -> None:
    try:
        result = request()
    except Exception as error:
        if not finished.cancelled():
            finished.set_exception(error)
    else:
        if not finished.cancelled():
            finished.set_result(result)
