"""Opening a connection to another service's API."""

import httpx

from berth import home
from berth.model.errors import Invalid
from berth.service.outbound import check_url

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
_TIMEOUT = httpx.Timeout(120, connect=10)


def open_api(name: str, url: str, token: str | None) -> httpx.Client:
    address = check_url(url, f"The address of {name}")
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise Invalid(f"The token for {name} holds characters that no token has. Copy it again.")
    # A transport of its own keeps a local token from any proxy in the environment.
    transport = httpx.HTTPTransport() if home.is_loopback(address.host) else None
    headers = {"accept": "application/json"} | ({"x-auth-token": token} if token else {})
    return httpx.Client(base_url=address, headers=headers, timeout=_TIMEOUT, transport=transport)
