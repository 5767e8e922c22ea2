"""Request bodies, received on the event loop so that a slow sender holds no thread."""

import asyncio
import io
from collections.abc import AsyncIterator
from typing import Any

from granian.rsgi import HTTPProtocol, ProtocolClosed  # type: ignore[attr-defined]

from berth.model.errors import Invalid, Unavailable
from berth.model.limits import MAX_BODY_BYTES

SMALL_BYTES = 16 << 10
UPLOAD_SECONDS = 30
MOST_BYTES_HELD = 256 << 20


class UploadStalled(Invalid):
    code = "request_timeout"
    status = 408

    def __init__(self) -> None:
        super().__init__(f"The body was cut off, or stalled for {UPLOAD_SECONDS} s. Send it again.")


class Uploads:
    """Receives bodies for one event loop, within a limit on the memory that they take together."""

    def __init__(self) -> None:
        self._held = 0

    async def small(self, protocol: HTTPProtocol, length: int) -> io.BytesIO:
        """A body of at most SMALL_BYTES, which is always taken."""
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                body = await protocol() if length else b""
        except (TimeoutError, ProtocolClosed):
            raise UploadStalled from None
        if len(body) < length:
            raise UploadStalled
        return io.BytesIO(body)

    async def large(self, protocol: HTTPProtocol, length: int | None) -> "Upload":
        """Any other body. `release` it afterwards.

        Only a few routes for admins take more than MAX_BODY_BYTES. Such a body is left on the wire
        until its route has checked the token and asks for it.
        """
        upload = Upload(aiter(protocol), length)
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                while max(length or 0, upload.held) <= MAX_BODY_BYTES and not upload.ended:
                    self._held += await upload.hold_more()
                    if self._held > MOST_BYTES_HELD:
                        raise Unavailable("Too many uploads are under way. Try again shortly.")
        except BaseException as error:
            self.release(upload)
            if isinstance(error, TimeoutError):
                raise UploadStalled from None
            raise
        return upload

    def release(self, upload: "Upload") -> None:
        self._held -= upload.held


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
            receiving = asyncio.wait_for(self._receive(), UPLOAD_SECONDS)
            try:
                asyncio.run_coroutine_threadsafe(receiving, self._loop).result()
            except TimeoutError:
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
