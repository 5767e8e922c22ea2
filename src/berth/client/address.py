"""Which server to call, and with what token."""

import os
from pathlib import Path
from typing import NamedTuple

import httpx

from berth import home
from berth.model.errors import Invalid, Unauthenticated, quoted
from berth.settings import DEFAULT_PORT, read_settings_file


class Address(NamedTuple):
    url: str
    token: str | None
    has_local_token: bool

    def check_token(self) -> None:
        """After a 401, raise what the server could not know."""
        if self.token is None:
            raise Unauthenticated(f"{self.url} needs a token. Set BERTH_TOKEN, or use --token.")
        if self.has_local_token:
            raise Unauthenticated(
                "This machine's admin token no longer works. "
                "Give another with --token, or restart `berth serve` with --new-admin-token."
            )


def find_server(url: str | None, token: str | None) -> Address:
    """An argument beats a variable, which beats the settings file.

    A token that was found, not given, goes only to the server that it belongs to.
    """
    url, token = _or_variable(url, "BERTH_URL"), _or_variable(token, "BERTH_TOKEN")
    saved = {} if url and token else read_settings_file()[1]
    usual, local = _usual_url(saved), None
    base = base_url(usual if url is None else url)
    if token is None:
        belongs = "token" in saved and base == base_url(usual)
        local = None if belongs else home.local_token(base)
        token = str(saved["token"]) if belongs else local or ""
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Invalid("The token holds characters that no token has. Copy it again.")
    return Address(base, token or None, bool(local))


def default_url(config: Path | None = None) -> str:
    """The server that is meant when none is named."""
    return os.environ.get("BERTH_URL") or _usual_url(read_settings_file(config)[1])


def _or_variable(given: str | None, variable: str) -> str | None:
    """An empty argument stays: `--token "$UNSET"` must not turn into the admin's token."""
    return given if given is not None else os.environ.get(variable) or None


def _usual_url(saved: dict[str, object]) -> str:
    port = os.environ.get("BERTH_PORT") or saved.get("port", DEFAULT_PORT)
    return str(saved.get("url") or f"http://127.0.0.1:{port}")


def base_url(url: str) -> str:
    example = f"Write it as in http://127.0.0.1:{DEFAULT_PORT}."
    try:
        parsed = httpx.URL(url.strip())
        parsed.host.encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        raise Invalid(f"{quoted(url)} is not a URL. {example}") from None
    if parsed.userinfo:
        raise Invalid("The server's URL cannot hold a user or password. Give a token instead.")
    usable = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 1 << 16
    if not usable or parsed.query or parsed.fragment:
        raise Invalid(f"{quoted(url)} is not a server's URL. {example}")
    return str(parsed).rstrip("/").removesuffix("/berth/v1")
