"""Serves the dashboard's files under /ui. They hold no data, so they need no token."""

from importlib.resources import files
from wsgiref.types import WSGIApplication

import falcon

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    # Trusted Types make the browser refuse any attempt to parse a string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class _Files:
    def __init__(self) -> None:
        self._files = {file.name: file for file in (files("berth.web") / "static").iterdir()}

    def on_get(self, request: falcon.Request, response: falcon.Response, name: str) -> None:
        file = self._files.get(name or "index.html")
        if file is None:
            raise falcon.HTTPNotFound(description="The dashboard is at /ui/.")
        response.set_headers(_HEADERS)
        response.content_type = f"{_TYPES[file.name.rpartition('.')[2]]}; charset=utf-8"
        response.data = file.read_bytes()

    def on_get_bare(self, request: falcon.Request, response: falcon.Response) -> None:
        raise falcon.HTTPPermanentRedirect("ui/")


def create_app() -> WSGIApplication:
    app, served = falcon.App(), _Files()
    app.add_route("/ui", served, suffix="bare")
    app.add_route("/ui/{name}", served)
    return app
