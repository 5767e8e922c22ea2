"""The agent's connection to a Placement API: OpenStack's, or Berth's with its own routes beside."""

from typing import TypeVar

import httpx

from berth.integrations.openstack.connection import error_in
from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.placement.client import Placement
from berth.model.errors import BerthError, Invalid

T = TypeVar("T")

_ROCKY = 26  # Nested providers, error codes, and fully reserved inventory.


class Api:
    """Each call is tried once: the next round is the retry."""

    def __init__(
        self, url: str, credentials: Credentials, *, transport: httpx.BaseTransport | None = None
    ) -> None:
        self._placement = Placement(credentials, url, timeout=30, tries=1, transport=transport)
        self._placement.version = _ROCKY
        self.url = self._placement.url

    def close(self) -> None:
        self._placement.close()

    def get(self, path: str, kind: type[T], **query: str) -> T:
        return self._decoded(self._placement.send("GET", path, params=query).reply, kind)

    def write(self, method: str, path: str, body: object = None) -> None:
        self._placement.check(self._placement.send(method, path, body).reply)

    def get_native(self, path: str, kind: type[T]) -> T | None:
        """Read one of Berth's own routes. Return None if the server is not Berth."""
        reply = self._placement.send("GET", self._native(path)).reply
        try:
            return self._decoded(reply, kind)
        except BerthError:
            if _is_berths_error(reply):
                raise
            return None

    def write_native(self, method: str, path: str, body: object = None) -> None:
        self.write(method, self._native(path), body)

    def not_placement(self) -> Invalid:
        return Invalid(f"{self.url} is not the address of Berth or of Placement. Check --url.")

    def _native(self, path: str) -> str:
        return f"{self.url.removesuffix('/placement')}/berth/v1{path}"

    def _decoded(self, reply: httpx.Response, kind: type[T]) -> T:
        self._placement.check(reply)
        try:
            value: T = self._placement.decode(reply, kind)
        except Invalid:
            raise self.not_placement() from None
        return value


def _is_berths_error(reply: httpx.Response) -> bool:
    """Placement's codes start with its name, and Keystone's are the status."""
    code = error_in(reply).get("code")
    return isinstance(code, str) and not code.startswith("placement.")
