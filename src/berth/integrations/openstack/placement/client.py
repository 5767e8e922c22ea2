"""The client of a Placement API: OpenStack's, or Berth's own."""

from typing import Any, Self

from berth.integrations.openstack.connection import MISSHAPEN, Connection
from berth.model.errors import Invalid

CONSUMER_TYPES = 38
_OLDEST, _NEWEST = 28, 39


class Placement(Connection):
    """Entering it agrees on the newest microversion that both sides know. Or set `version`."""

    service_type, title, major_version = "placement", "Placement", 1

    def __enter__(self) -> Self:
        # One try only: a wrong address should be reported at once.
        reply = self.send("GET", "/", tries=1).reply
        try:
            (offer,) = reply.json()["versions"]
            newest = int(offer["max_version"].removeprefix("1."))
        except MISSHAPEN:
            raise self.wrong_address(f"it answered {reply.status_code}") from None
        if newest < _OLDEST:
            raise Invalid(f"{self.name} stops at 1.{newest}; 1.{_OLDEST} (Rocky) is needed.")
        self.version = min(newest, _NEWEST)
        return self

    def count_providers(self) -> int:
        with self.expecting_its_replies():
            return len(self.get("/resource_providers")["resource_providers"])

    def berth_database(self) -> str | None:
        """If this Placement is a Berth, the id of its database."""
        reply = self.send("GET", "/resource_providers", params={"name": "-"}).reply
        self.check(reply)
        return reply.headers.get("berth-id") or None

    def write(self, method: str, path: str, body: object = None, version: int = _NEWEST) -> Any:
        """Return None if a retry finds that the first try, whose reply was lost, got through."""
        reply, retried = self.send(method, path, body, version=min(version, self.version))
        return None if retried and reply.status_code in (404, 409) else self.decode(reply)
