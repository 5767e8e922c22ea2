"""Request bodies, received on the event loop so that a slow sender holds no thread."""

import asyncio
import io
import time
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from itertools import takewhile
from typing import Any

from granian.rsgi import HTTPProtocol, ProtocolClosed  # type: ignore[attr-defined]

from berth.model.errors import Invalid, Unavailable
from berth.model.limits import MAX_BODY_BYTES

SMALL_BYTES = 16 << 10
UPLOAD_SECONDS = 30
MOST_BYTES_HELD, MOST_BYTES_OF_A_SENDER = 256 << 20, 32 << 20


class UploadStalled(Invalid):
    code = "request_timeout"
    status = 408

    def __init__(self) -> None:
        super().__init__(f"The body was cut off, or stalled for {UPLOAD_SECONDS} s. Send it again.")


class SmallBodies:
    """Bodies of at most SMALL_BYTES, which are always taken. For one event loop.

    They share one timer, since `asyncio.timeout` would add a fifteenth to the cost of a claim.
    """

    def __init__(self) -> None:
        self._deadlines: dict[asyncio.Task[Any], float] = {}  # The earliest first.
        self._timer: asyncio.TimerHandle | None = None

    async def receive(self, protocol: HTTPProtocol, length: int) -> io.BytesIO:
        if not length:
            return io.BytesIO()
        task = asyncio.current_task()
        assert task is not None
        self._deadlines[task] = time.monotonic() + UPLOAD_SECONDS
        if self._timer is None:
            self._cancel_overdue()
        try:
            body = await protocol()
        except ProtocolClosed:
            raise UploadStalled from None
        except asyncio.CancelledError:
            if task in self._deadlines or task.uncancel():
                raise
            raise UploadStalled from None
        finally:
            self._deadlines.pop(task, None)
        if len(body) < length:
            raise UploadStalled
        return io.BytesIO(body)

    def _cancel_overdue(self) -> None:
        now, self._timer = time.monotonic(), None
        for task in list(takewhile(lambda task: self._deadlines[task] <= now, self._deadlines)):
            del self._deadlines[task]
            task.cancel()
        if self._deadlines:
            wait = next(iter(self._deadlines.values())) - now
            self._timer = asyncio.get_running_loop().call_later(wait, self._cancel_overdue)


class Uploads:
    """The larger bodies of one event loop, within limits on the memory that they take."""

    def __init__(self) -> None:
        self._held = Counter[Hashable]()

    @asynccontextmanager
    async def receiving(
        self, protocol: HTTPProtocol, length: int | None, sender: Hashable
    ) -> AsyncIterator["Upload"]:
        """Only a few routes for operators take more than MAX_BODY_BYTES. Such a body is left on
        the wire until its route has checked the token and asks for it."""
        upload = Upload(aiter(protocol), length)
        try:
            try:
                async with asyncio.timeout(UPLOAD_SECONDS):
                    while max(length or 0, upload.held) <= MAX_BODY_BYTES and not upload.ended:
                        self._count(sender, await upload.hold_more())
            except TimeoutError:
                raise UploadStalled from None
            yield upload
        finally:
            self._held -= Counter({sender: upload.held})

    def _count(self, sender: Hashable, size: int) -> None:
        self._held[sender] += size
        if self._held[sender] > MOST_BYTES_OF_A_SENDER or self._held.total() > MOST_BYTES_HELD:
            raise Unavailable("Too many uploads are under way. Try again shortly.")


class Upload(io.RawIOBase):
    """A body as WSGI reads it, in a thread: what was `held` in advance, and then the rest."""

    def __init__(self, chunks: AsyncIterator[bytes], length: int | None) -> None:
        self.held = 0
        self.ended = False
        self._chunks = chunks
        self._missing = length or 0
        self._unread = bytearray()
        self._loop = asyncio.get_running_loop()

    async def hold_more(self) -> int:
        size = await self._receive()
        self.held += size
        return size

    def readinto(self, buffer: Any) -> int:
        while not self._unread and not self.ended:
            receiving = asyncio.run_coroutine_threadsafe(self._receive(), self._loop)
            try:
                receiving.result(UPLOAD_SECONDS)
            except TimeoutError:
                receiving.cancel()
                raise UploadStalled from None
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        del self._unread[:size]
        return size

    async def _receive(self) -> int:
        try:
            chunk = await anext(self._chunks)
        except (StopAsyncIteration, ProtocolClosed):
            if self._missing > 0:
                raise UploadStalled from None
            self.ended = True
            return 0
        self._unread += chunk
        self._missing -= len(chunk)
        return len(chunk)
