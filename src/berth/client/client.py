"""The typed client. Anything that takes an id also takes a name."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx
import msgspec
from tenacity import Retrying, retry_if_exception, stop_after_attempt

from berth.client.address import find_server
from berth.client.replies import error_of, value_of
from berth.http import open_client
from berth.model.errors import Invalid, Unauthenticated, Unavailable
from berth.model.records import Role
from berth.model.schema.specs import (
    FlavorSpec,
    FleetSource,
    FleetSpec,
    GroupSpec,
    JoinSpec,
    LeaveSpec,
    MoveSpec,
    Request,
    TokenSpec,
)
from berth.model.schema.views import (
    Applied,
    Booked,
    DecisionView,
    EventView,
    FlavorView,
    GroupView,
    HostView,
    ServerView,
    TokenView,
)
from berth.model.validation import checked, reference

T = TypeVar("T")
Fields = Mapping[str, Any]

# The number tells a server what this client can read. Raise it when a goal or fleet file grows.
_USER_AGENT = "berth-client/2"
_ATTEMPTS = 3
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_DROPPED = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)


def path_of(collection: str, name: str, *rest: str) -> str:
    """The path of one object, whatever its name holds."""
    # Dots too: a URL's `..` would climb out of the collection.
    step = quote(reference(name), safe="", errors="surrogatepass")
    return "/".join([collection, step if step.strip(".") else step.replace(".", "%2E"), *rest])


def checked_key(key: str) -> str:
    if not (key.strip() and key.isascii() and key.isprintable()):
        raise Invalid("An idempotency key must be printable ASCII, and not empty.")
    return key.strip()


class Client:
    """Talks to `berth serve`, and raises the subclasses of BerthError.

    With no arguments it finds the server and the token as the command line does.

    with Client("https://berth.example.com", token) as berth:
        [server] = berth.place({"name": "web", "flavor": "small"})
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 300
    ) -> None:
        address = find_server(url, token)
        self.url = address.url
        self._address = address
        headers = {"User-Agent": _USER_AGENT}
        headers |= {"Authorization": f"Bearer {address.token}"} if address.token else {}
        self._http = open_client(f"{address.url}/berth/v1/", headers=headers, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        into: type[T],
        params: Fields | None = None,
        idempotency_key: str | None = None,
    ) -> T:
        """Call any route under /berth/v1. `into` is the reply's type: `object` takes any JSON."""
        headers = {} if body is None else {"Content-Type": "application/json"}
        if idempotency_key is not None:
            headers["Idempotency-Key"] = checked_key(idempotency_key)
        try:
            request = self._http.build_request(
                method,
                path,
                content=None if body is None else msgspec.json.encode(body),
                params={k: v for k, v in (params or {}).items() if v is not None} or None,
                headers=headers,
            )
        except (UnicodeEncodeError, httpx.InvalidURL) as error:
            raise Invalid(f"This cannot be sent: {error}.") from None
        response = self._send(request, safe=method == "GET" or idempotency_key is not None)
        if response.status_code == Unauthenticated.status:
            self._address.check_token()
        if not response.is_success:
            raise error_of(response)
        return value_of(response, into)

    def _send(self, request: httpx.Request, *, safe: bool) -> httpx.Response:
        errors: list[BaseException] = []

        def is_dropped(error: BaseException) -> bool:
            errors.append(error)
            return isinstance(error, _DROPPED)

        attempts = stop_after_attempt(_ATTEMPTS if safe else 1)
        retrying = Retrying(stop=attempts, retry=retry_if_exception(is_dropped), reraise=True)
        try:
            return retrying(self._http.send, request)
        except httpx.RequestError as error:
            sent = not all(isinstance(each, _NEVER_SENT) for each in errors)
            raise self._unavailable(request, error, sent) from None

    def _unavailable(self, request: httpx.Request, error: Exception, sent: bool) -> Unavailable:
        cause = re.sub(r"^\[Errno -?\d+\] |\.$", "", str(error)) or "timed out"
        if not sent:
            advice = "Start it with `berth serve`, or name another with --url or BERTH_URL."
            if "CERTIFICATE" in cause:
                advice = "To trust a private authority, name its certificate in SSL_CERT_FILE."
            return Unavailable(f"Cannot reach Berth at {self.url}: {cause}. {advice}")
        advice = "" if request.method == "GET" else " The change may or may not have been made."
        if key := request.headers.get("Idempotency-Key"):
            advice += f" It is safe to try again with the idempotency key {key}."
        return Unavailable(f"No answer from {self.url}: {cause}.{advice}")

    def _delete(self, collection: str, name: str) -> None:
        self.request("DELETE", path_of(collection, name), into=object)

    # The fleet

    def apply(self, fleet: FleetSource, *, source: str | None = None) -> Applied:
        """Create or update what a fleet file names, all or nothing. Give its path or content.

        Under a `source` name, what was applied under it before and is now missing is removed.
        """
        if isinstance(fleet, str | os.PathLike):
            from berth.files.fleet import read_fleet

            file = read_fleet(fleet)
            with file.located():
                return file.with_warnings(self.apply(file.spec, source=source))
        spec = checked(fleet, FleetSpec)
        return self.request("POST", "fleet", spec, into=Applied, params={"source": source})

    def export(self, *, servers: bool = False) -> FleetSpec:
        params = {"servers": servers or None}
        return self.request("GET", "fleet", into=FleetSpec, params=params)

    def hosts(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        traits: Sequence[str] = (),
        disabled: bool = False,
    ) -> Iterator[HostView]:
        """`labels` and `traits` are conditions as in a request. A child's trait counts too."""
        pairs = [f"{key}={condition}" for key, condition in (labels or {}).items()]
        return every(self, "hosts", HostView, label=pairs, trait=traits, disabled=disabled or None)

    def host(self, host: str) -> HostView:
        return self.request("GET", path_of("hosts", host), into=HostView)

    def enable_host(self, host: str) -> HostView:
        return self.request("POST", path_of("hosts", host, "enable"), into=HostView)

    def disable_host(self, host: str, *, reason: str | None = None) -> HostView:
        """Stop new bookings on a host. Its servers stay."""
        body = {} if reason is None else {"reason": reason}
        return self.request("POST", path_of("hosts", host, "disable"), body, into=HostView)

    def mark_down(self, host: str) -> HostView:
        """Count a host as dead, whatever its agent says, until `mark_up`."""
        return self.request("POST", path_of("hosts", host, "down"), into=HostView)

    def mark_up(self, host: str) -> HostView:
        return self.request("POST", path_of("hosts", host, "up"), into=HostView)

    def delete_host(self, host: str) -> None:
        self._delete("hosts", host)

    # Flavors and groups

    def flavors(self) -> Iterator[FlavorView]:
        return every(self, "flavors", FlavorView)

    def flavor(self, flavor: str) -> FlavorView:
        return self.request("GET", path_of("flavors", flavor), into=FlavorView)

    def create_flavor(self, flavor: FlavorSpec | Fields) -> FlavorView:
        return self.request("POST", "flavors", checked(flavor, FlavorSpec), into=FlavorView)

    def delete_flavor(self, flavor: str) -> None:
        self._delete("flavors", flavor)

    def groups(self) -> Iterator[GroupView]:
        return every(self, "groups", GroupView)

    def group(self, group: str) -> GroupView:
        return self.request("GET", path_of("groups", group), into=GroupView)

    def create_group(self, group: GroupSpec | Fields) -> GroupView:
        return self.request("POST", "groups", checked(group, GroupSpec), into=GroupView)

    def delete_group(self, group: str) -> None:
        self._delete("groups", group)

    # Servers

    def place(
        self, request: Request | Fields, *, idempotency_key: str | None = None
    ) -> list[ServerView]:
        """Book all the servers of a request, or raise NoValidHost and book none.

        A dropped connection is retried and books once. Give a key to cover your own retries too.
        """
        body = checked(request, Request)
        key = str(uuid4()) if idempotency_key is None else idempotency_key
        return self.request("POST", "servers", body, into=Booked, idempotency_key=key).servers

    def explain(self, request: Request | Fields, *, project: str | None = None) -> DecisionView:
        """Decide as `place` would, and book nothing. An operator may ask as another `project`."""
        body = checked(request, Request)
        return self.request("POST", "explain", body, into=DecisionView, params={"project": project})

    def servers(
        self, *, host: str | None = None, group: str | None = None, flagged: bool = False
    ) -> Iterator[ServerView]:
        """`flagged` picks those whose host has lost a trait that they required."""
        return every(self, "servers", ServerView, host=host, group=group, flagged=flagged or None)

    def server(self, server: str) -> ServerView:
        return self.request("GET", path_of("servers", server), into=ServerView)

    def move(self, server: str, *, host: str | None = None, cold: bool = False) -> ServerView:
        """Book a server on the best other host, or on the one named. It moves live, or `cold`."""
        body = MoveSpec(host, cold)
        return self.request("POST", path_of("servers", server, "move"), body, into=ServerView)

    def join(self, server: str, group: str, *, partition: str | None = None) -> ServerView:
        """Add a server to a group where it is, even if that leaves the group in breach."""
        body = JoinSpec(group, partition)
        return self.request("POST", path_of("servers", server, "join"), body, into=ServerView)

    def leave(self, server: str, group: str) -> ServerView:
        body = LeaveSpec(group)
        return self.request("POST", path_of("servers", server, "leave"), body, into=ServerView)

    def delete(self, server: str) -> None:
        self._delete("servers", server)

    # History

    def decisions(self) -> Iterator[DecisionView]:
        """Recent decisions, newest first."""
        return every(self, "decisions", DecisionView)

    def decision(self, decision: str) -> DecisionView:
        return self.request("GET", path_of("decisions", decision), into=DecisionView)

    def events(self, *, after: int | None = None) -> Iterator[EventView]:
        """Bookings, moves and deletions so far: those above `after`, or all that are kept.

        Raises Conflict if some above `after` are no longer kept.
        """
        return every(self, "events", EventView, after=after)

    # Tokens

    def tokens(self) -> Iterator[TokenView]:
        return every(self, "tokens", TokenView)

    def create_token(self, name: str, *, project: str, role: Role = "member") -> TokenView:
        """The result holds the secret, which cannot be read again."""
        body = checked(TokenSpec(name, project, role), TokenSpec)
        return self.request("POST", "tokens", body, into=TokenView)

    def revoke_token(self, token: str) -> None:
        self._delete("tokens", token)


def every(client: Client, path: str, kind: type[T], **params: object) -> Iterator[T]:
    """All the items of a list, fetched a page at a time."""
    plural = path.rpartition("/")[2]
    fields = [(plural, list[kind]), ("next", str | None, None)]  # type: ignore[valid-type]
    page_type: Any = msgspec.defstruct("Page", fields)  # type: ignore[arg-type]
    while True:
        page = client.request("GET", path, into=page_type, params=params)
        items = getattr(page, plural)
        yield from items
        if not (page.next and items):
            return
        # Only the query is followed, so a proxy's inner address never gets the token.
        query = httpx.URL(page.next).params
        params = {key: query.get_list(key) for key in query}
