"""An administrator's connection to a Placement API: OpenStack's, or Berth's own."""

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import httpx

from berth.integrations.remote import MISSHAPEN, open_api
from berth.model.errors import BerthError, Conflict, Forbidden, Invalid, Unavailable

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[str, int, int], None]  # The task, the steps done and the steps in all.

CONSUMER_TYPES = 38
_OLDEST, _NEWEST = 28, 39
_PASSING = {408, 429, 500, 502, 503, 504}
_PAUSES = (0.2, 0.5, 1, 2, 4, 8)  # Seconds before each retry.
_CONNECTIONS = 4


class Peer:
    def __init__(self, name: str, url: str, token: str | None, progress: Progress) -> None:
        self.name = name
        self._url = url
        self._progress = progress
        self._http = open_api(name, url, token)
        self.version = 0

    def __enter__(self) -> Self:
        # One try only: a wrong address should be reported at once.
        reply = self._send("GET", "/", None, 0, pauses=())[0]
        try:
            (offer,) = reply.json()["versions"]
            newest = int(offer["max_version"].removeprefix("1."))
        except MISSHAPEN:
            raise Invalid(
                f"{self._url} is not the root of a Placement API (it answered {reply.status_code})."
                " `openstack endpoint list --service placement` shows the address."
            ) from None
        if newest < _OLDEST:
            raise Invalid(f"{self.name} stops at 1.{newest}; 1.{_OLDEST} (Rocky) is needed.")
        self.version = min(newest, _NEWEST)
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str) -> Any:
        """Return None for what does not exist, or no longer does."""
        reply, _ = self._send("GET", path, None, self.version)
        return None if reply.status_code == 404 else self._body(reply)

    def count_providers(self) -> int:
        with self.expecting_placement():
            return len(self.get("/resource_providers")["resource_providers"])

    @contextmanager
    def expecting_placement(self) -> Iterator[None]:
        """Code inside may take replies to have Placement's form."""
        try:
            yield
        except MISSHAPEN as error:
            message = f"{self.name} gave a reply that is not Placement's: {error!r:.200}"
            raise BerthError(message) from None

    def write(self, method: str, path: str, body: Any = None, version: int = _NEWEST) -> Any:
        """Return None if a retry finds that the first try, whose reply was lost, got through."""
        reply, retried = self._send(method, path, body, min(version, self.version))
        return None if retried and reply.status_code in (404, 409) else self._body(reply)

    def each(
        self, task: str, work: Callable[[T], R], items: Collection[T], *, parallel: bool = True
    ) -> list[R]:
        results: list[R] = []
        pool = ThreadPoolExecutor(_CONNECTIONS if parallel else 1)
        try:
            for result in pool.map(work, items):
                results.append(result)
                self._progress(f"{self.name}: {task}", len(results), len(items))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _send(
        self, method: str, path: str, body: Any, version: int, pauses: tuple[float, ...] = _PAUSES
    ) -> tuple[httpx.Response, bool]:
        headers = {"openstack-api-version": f"placement 1.{version}"}
        for tries, pause in enumerate((0, *pauses)):
            time.sleep(pause)
            try:
                reply = self._http.request(method, path, json=body, headers=headers)
            except httpx.HTTPError as error:
                trouble = str(error) or type(error).__name__
                continue
            if reply.status_code not in _PASSING:
                return reply, tries > 0
            trouble = f"status {reply.status_code}"
        raise Unavailable(f"{self.name} at {self._url} did not answer {method} {path}: {trouble}")

    def _body(self, reply: httpx.Response) -> Any:
        call = f"{reply.request.method} {reply.request.url.path}"
        if reply.status_code in (401, 403):
            raise Forbidden(
                f"{self.name} refused {call} with status {reply.status_code}."
                " Give it an unexpired token that has the admin or service role"
                " (--placement-token for Placement, --token for Berth)."
            )
        if not reply.is_success:
            kind = Conflict if reply.status_code == 409 else BerthError
            raise kind(f"{self.name} refused {call} with {reply.status_code}: {_detail(reply)}")
        try:
            return reply.json() if reply.content else {}
        except MISSHAPEN:
            raise BerthError(
                f"{self.name} answered {call} with something other than JSON."
            ) from None


def _detail(reply: httpx.Response) -> str:
    try:
        text = str(reply.json()["errors"][0]["detail"])
    except MISSHAPEN:
        text = reply.text
    return " ".join(text.split())[:400]
