"""Reading a request's body, for every dialect."""

from collections.abc import Mapping
from typing import Any

from berth.model.errors import TooLarge
from berth.model.limits import MAX_BODY_BYTES

_CHUNK = 1 << 20


def stated_length(environ: Mapping[str, Any]) -> int | None:
    stated = environ.get("CONTENT_LENGTH") or ""
    return int(stated) if stated.isascii() and stated.isdigit() and len(stated) < 20 else None


def read_body(environ: Mapping[str, Any], limit: int = MAX_BODY_BYTES) -> bytes:
    """Refuse a body past `limit` without reading it all, whether or not it states its length."""
    length = stated_length(environ)
    body = bytearray()
    if length is not None or environ.get("wsgi.input_terminated"):
        wanted = limit + 1 if length is None else length * (length <= limit)
        while len(body) < wanted:
            if not (chunk := environ["wsgi.input"].read(min(_CHUNK, wanted - len(body)))):
                break
            body += chunk
    if max(len(body), length or 0) > limit:
        raise TooLarge(f"The body is larger than the limit of {limit >> 20} MiB. Send it in parts.")
    return bytes(body)
