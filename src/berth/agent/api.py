"""The agent's connection to a Placement API: OpenStack's, or Berth's with its own routes beside."""

import ssl
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
import msgspec

from berth.http import check_url, open_client
from berth.model.errors import (
    BerthError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    StaleGeneration,
    Unavailable,
)

T = TypeVar("T")
TokenSource = Callable[[bool], str | None]  # Its argument asks for a fresh token.

_VERSION = "placement 1.26"  # Rocky: nested providers, error codes, and fully reserved inventory.
_KINDS: dict[int, type[BerthError]] = {400: Invalid, 404: NotFound, 409: Conflict}


class Api:
    def __init__(
        self,
        url: str,
        token: TokenSource,
        *,
        verify: ssl.SSLContext | bool = True,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.url = url.rstrip("/")
        self._token = token
        self._http = open_client(
            check_url(url, "--url"),
            headers={"accept": "application/json", "openstack-api-version": _VERSION},
            timeout=30,
            verify=verify,
            transport=transport,
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, kind: type[T], **query: str) -> T:
        return self._decoded(self._send("GET", self.url + path, None, query), kind)

    def write(self, method: str, path: str, body: object = None) -> None:
        self._check(self._send(method, self.url + path, body))

    def get_native(self, path: str, kind: type[T]) -> T | None:
        """Read one of Berth's own routes. Return None if the server is not Berth."""
        reply = self._send("GET", self._native(path))
        try:
            return self._decoded(reply, kind)
        except BerthError:
            if "code" in _error(reply, native=True):
                raise
            return None

    def write_native(self, method: str, path: str, body: object = None) -> None:
        self._check(self._send(method, self._native(path), body))

    def not_placement(self) -> Invalid:
        return Invalid(f"{self.url} is not the address of Berth or of Placement. Check --url.")

    def _native(self, path: str) -> str:
        return f"{self.url.removesuffix('/placement')}/berth/v1{path}"

    def _send(
        self, method: str, url: str, body: object = None, query: dict[str, str] | None = None
    ) -> httpx.Response:
        for fresh in (False, True):
            token = self._token(fresh)
            try:
                reply = self._http.request(
                    method,
                    url,
                    json=msgspec.to_builtins(body),
                    params=query,
                    headers={"x-auth-token": token} if token else {},
                )
            except (
                httpx.InvalidURL,
                httpx.UnsupportedProtocol,
                httpx.LocalProtocolError,
                UnicodeError,
            ):
                raise Invalid(f"The address {self.url} or the token is malformed.") from None
            except httpx.HTTPError as error:
                cause = str(error) or type(error).__name__
                raise Unavailable(f"{self.url} did not answer: {cause}") from None
            if reply.status_code != 401:
                break
        return reply

    def _decoded(self, reply: httpx.Response, kind: type[T]) -> T:
        self._check(reply)
        try:
            return msgspec.json.decode(reply.content, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise self.not_placement() from None

    def _check(self, reply: httpx.Response) -> None:
        if reply.is_success:
            return
        status = reply.status_code
        refused = f"{self.url} answered {reply.request.method} {reply.url.path} with {status}"
        if status in (401, 403):
            raise Forbidden(f"{refused}. Give the agent a token with the service or admin role.")
        error = _error(reply, native=False) or _error(reply, native=True)
        if error.get("code") == "placement.concurrent_update":
            raise StaleGeneration(f"{refused}: others keep changing the provider.")
        detail = " ".join(str(error.get("detail") or error.get("message") or "").split())[:400]
        raise _KINDS.get(status, Unavailable)(f"{refused}: {detail}".removesuffix(": "))


def _error(reply: httpx.Response, *, native: bool) -> dict[str, Any]:
    try:
        error = reply.json()["error"] if native else reply.json()["errors"][0]
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    # Keystone's refusals look like Berth's, but their code is the status.
    return error if isinstance(error, dict) and not isinstance(error.get("code"), int) else {}
