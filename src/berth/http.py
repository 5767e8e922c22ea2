"""Every call that Berth makes to another service starts here."""

import ssl
from collections.abc import Mapping
from pathlib import Path

import httpx

from berth.home import is_loopback
from berth.model.errors import Invalid, Unavailable
from berth.model.schema.decisions import Fault

CONNECT_SECONDS = 10


def open_client(
    url: str | httpx.URL,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    verify: ssl.SSLContext | bool = True,
    transport: httpx.BaseTransport | None = None,
) -> httpx.Client:
    """A client for the service at `url`. It uses the environment's proxy, but never for loopback.

    A local token must not leave the machine, and a proxy's own loopback is not ours.
    """
    if transport is None and is_loopback(httpx.URL(url).host):
        transport = httpx.HTTPTransport(verify=verify)
    return httpx.Client(
        base_url=url,
        headers=headers,
        timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
        verify=verify,
        transport=transport,
    )


class CallFailed(Unavailable):
    """The message completes a sentence that starts with the service's name, and holds no URL."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class Endpoint:
    """A service that the server posts to, with one deadline for a call and a cap on the reply.

    It follows no redirect, and only a setting gives it a proxy. Safe to share among threads.
    `flag` is the setting that gave the address, for error messages.
    """

    def __init__(
        self,
        url: str,
        flag: str,
        *,
        headers: Mapping[str, str],
        timeout: float,
        max_reply_bytes: int,
        proxy: str | None = None,
        ca_file: Path | str | None = None,
    ) -> None:
        self._url = check_url(url, flag)
        self._proxy = check_url(proxy, f"{flag}-proxy") if proxy else None
        # A compressed reply could grow past any cap.
        self._headers = {**headers, "Accept-Encoding": "identity"}
        self._timeout = timeout
        self._max_reply_bytes = max_reply_bytes
        try:
            self._tls = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise Invalid(f"Cannot read certificates from {ca_file}: {error.strerror}.") from None

    def post(self, body: bytes) -> bytes:
        """Return the body of a 200 reply, or raise `CallFailed`."""
        # A blocking client can only time each read, which a dripping reply defeats. And unlike
        # asyncio.run, closing the loop does not wait for a name look-up that hangs.
        import asyncio  # Slow to import, and most commands make no such call.

        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(asyncio.wait_for(self._exchange(body), self._timeout))
        except TimeoutError:
            raise CallFailed("timeout", f"did not answer in {self._timeout:g} s") from None
        except (httpx.HTTPError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise CallFailed("unreachable", f"could not be reached ({cause})") from None
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    async def _exchange(self, body: bytes) -> bytes:
        client = httpx.AsyncClient(
            verify=self._tls, proxy=self._proxy, timeout=None, trust_env=False
        )
        request = client.stream("POST", self._url, content=body, headers=self._headers)
        async with client, request as reply:
            if reply.status_code != httpx.codes.OK:
                raise CallFailed("bad_status", f"answered with status {reply.status_code}")
            received = bytearray()
            async for piece in reply.aiter_raw():
                received += piece
                if len(received) > self._max_reply_bytes:
                    raise CallFailed("oversized", f"sent over {self._max_reply_bytes:,} bytes")
            return bytes(received)


def check_url(url: str, flag: str) -> httpx.URL:
    """The error does not repeat the address, which may hold a password."""
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 < (parsed.port or 80) < 2**16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise Invalid(f"{flag} must look like http://HOST:PORT/PATH or https://HOST:PORT/PATH.")
