"""A private Berth inside this process, for commands that work on files or a cloud alone.

It is the server's own application on a throw-away database, so it answers as a server would.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from msgspec.structs import replace

from berth.api.native.app import create_app
from berth.client import Client
from berth.service.context.service import Service
from berth.settings import load_settings

_URL = "http://localhost"


@contextmanager
def offline_client() -> Iterator[Client]:
    """An admin's client of an empty Berth that listens nowhere and is gone afterwards.

    It decides by the user's settings, such as `strategy`, but calls no external scheduler.
    """
    with TemporaryDirectory(prefix="berth-") as folder:
        database = str(Path(folder, "berth.db"))
        settings = replace(load_settings(), db=database, auth="noauth2", external_scheduler="")
        with closing(Service(settings)) as service:
            yield _InProcess(httpx.WSGITransport(create_app(service)))


class _InProcess(Client):
    def __init__(self, transport: httpx.BaseTransport) -> None:
        super().__init__(_URL, "admin")
        self._http.close()
        self._http = httpx.Client(
            base_url=self._http.base_url, headers=self._http.headers, transport=transport
        )
