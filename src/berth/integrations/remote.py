"""Opening a connection to another service's API."""

import httpx

from berth.http import check_url, open_client
from berth.model.errors import Invalid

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
_TIMEOUT_SECONDS = 120


def open_api(name: str, url: str, token: str | None) -> httpx.Client:
    address = check_url(url, f"The address of {name}")
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise Invalid(f"The token for {name} holds characters that no token has. Copy it again.")
    headers = {"accept": "application/json"} | ({"x-auth-token": token} if token else {})
    return open_client(address, headers=headers, timeout=_TIMEOUT_SECONDS)
