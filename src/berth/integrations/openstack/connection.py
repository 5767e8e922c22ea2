"""A connection to one OpenStack service: microversions, retries, and errors that say what to do."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import httpx
import msgspec
import tenacity

from berth.http import check_url, open_client
from berth.integrations.openstack.credentials import Credentials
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
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # The task, the steps done and the steps in all.

# What comes of taking a reply to have a form that it does not have.
MISSHAPEN = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    httpx.InvalidURL,
)

_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_ERRORS: dict[int, type[BerthError]] = {400: Invalid, 404: NotFound, 409: Conflict}
_PARALLEL_CALLS = 4


class Exchange(NamedTuple):
    """A reply, and whether an earlier try, whose reply was lost, may have got through."""

    reply: httpx.Response
    retried: bool


class Connection:
    """Calls to one service. Safe to share among threads.

    Without a `url`, the credentials give it. A call that fails in passing is made `tries` times
    in all. `version` is the minor part of the microversion that calls ask for.
    """

    service_type: ClassVar[str]
    title: ClassVar[str]
    major_version: ClassVar[int]
    version = 0

    def __init__(
        self,
        credentials: Credentials,
        url: str | None = None,
        *,
        name: str | None = None,
        progress: Progress = lambda *_: None,
        timeout: float = 120,
        tries: int = 7,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.name = name or self.title
        url = url or self.find(credentials)
        self.url = url.rstrip("/")
        self._progress = progress
        self._tries = tries
        self._http = open_client(
            check_url(url, f"The address of {self.name}"),
            headers={"accept": "application/json"},
            timeout=timeout,
            verify=credentials.tls,
            transport=transport,
        )
        self._http.auth = credentials

    @classmethod
    def find(cls, credentials: Credentials) -> str:
        """The service's address in the cloud's catalog or settings."""
        if url := credentials.endpoint(cls.service_type):
            return url.rstrip("/")
        raise NotFound(
            f"The cloud's catalog has no {cls.service_type} endpoint. Check the region and "
            f"the interface, or set {cls.service_type}_endpoint_override in clouds.yaml."
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, kind: Any = Any, **params: Any) -> Any:
        """Decode the reply as `kind`. Return None for what does not exist, or no longer does."""
        reply = self.send("GET", path, params=params).reply
        return None if reply.status_code == httpx.codes.NOT_FOUND else self.decode(reply, kind)

    def send(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, Any] | None = None,
        version: int | None = None,
        tries: int | None = None,
    ) -> Exchange:
        """Make a call to a path, or to a whole URL. Raises Unavailable if every try fails."""
        minor = self.version if version is None else version
        headers = {"openstack-api-version": f"{self.service_type} {self.major_version}.{minor}"}
        json, made = msgspec.to_builtins(body), 0

        def call() -> httpx.Response:
            nonlocal made
            made += 1
            reply = self._http.request(
                method, self._address(path), json=json, params=params or None, headers=headers
            )
            return reply.raise_for_status() if reply.status_code in _PASSING_STATUSES else reply

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.HTTPError),
            stop=tenacity.stop_after_attempt(tries or self._tries),
            wait=tenacity.wait_exponential(multiplier=0.25),
            reraise=True,
        )
        try:
            return Exchange(retrying(call), made > 1)
        except httpx.HTTPStatusError as error:
            trouble = f"status {error.response.status_code}"
        except httpx.HTTPError as error:
            trouble = str(error) or type(error).__name__
        raise Unavailable(f"{self.name} at {self.url} did not answer {method} {path}: {trouble}")

    def check(self, reply: httpx.Response) -> None:
        """Raise the error that a reply stands for, unless it is a success."""
        if reply.is_success:
            return
        status, request = reply.status_code, reply.request
        refused = f"{self.name} refused {request.method} {request.url.path} with {status}"
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Forbidden(
                f"{refused}. Give it an admin's credentials, or an unexpired token that has the "
                "admin or service role."
            )
        error = error_in(reply)
        if error.get("code") == "placement.concurrent_update":
            raise StaleGeneration(f"{refused}: others keep changing the provider.")
        detail = " ".join(str(error.get("detail") or error.get("message") or "").split())[:400]
        raise _ERRORS.get(status, BerthError)(f"{refused}: {detail}".removesuffix(": "))

    def decode(self, reply: httpx.Response, kind: Any = Any) -> Any:
        self.check(reply)
        with self.expecting_its_replies():
            return msgspec.json.decode(reply.content or b"{}", type=kind)

    @contextmanager
    def expecting_its_replies(self) -> Iterator[None]:
        """Code inside may take replies to have the form that this service gives them."""
        try:
            yield
        except MISSHAPEN as error:
            why = f"a reply has another form, not {self.title}'s: {error!r:.200}"
            raise self.wrong_address(why) from None

    def wrong_address(self, why: str) -> Invalid:
        return Invalid(
            f"{self.url} is not the root of {self.title}'s API ({why}). "
            f"`openstack endpoint list --service {self.service_type}` shows the address."
        )

    def each(
        self, task: str, work: Callable[[T], R], items: Collection[T], *, parallel: bool = True
    ) -> list[R]:
        """Do the work for each item, a few at a time, and report the progress."""
        results: list[R] = []
        pool = ThreadPoolExecutor(_PARALLEL_CALLS if parallel else 1)
        try:
            for result in pool.map(work, items):
                results.append(result)
                self._progress(f"{self.name}: {task}", len(results), len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _address(self, path: str) -> str:
        return self.url + path if path.startswith("/") else path


def error_in(reply: httpx.Response) -> dict[str, Any]:
    """The error of a reply. Placement lists its errors, and other services put one under a key."""
    try:
        error = next(iter(reply.json().values()))
        return dict(error[0] if isinstance(error, list) else error)
    except (*MISSHAPEN, StopIteration):
        return {}
