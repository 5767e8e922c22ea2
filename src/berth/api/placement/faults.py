"""Errors in Placement's form. Nova and other clients match on these codes and texts."""

from collections.abc import Mapping
from html import escape
from http import HTTPStatus

import msgspec
from falcon.util.mediatypes import best_match

UNDEFINED = "placement.undefined_code"
CONCURRENT_UPDATE = "placement.concurrent_update"
DUPLICATE_NAME = "placement.duplicate_name"
INVENTORY_IN_USE = "placement.inventory.inuse"
PROVIDER_IN_USE = "placement.resource_provider.inuse"
PROVIDER_HAS_CHILDREN = "placement.resource_provider.cannot_delete_parent"
PROVIDER_NOT_FOUND = "placement.resource_provider.not_found"
DUPLICATE_KEY = "placement.query.duplicate_key"
BAD_VALUE = "placement.query.bad_value"
MISSING_VALUE = "placement.query.missing_value"

JSON = "application/json"

_LONGEST_DETAIL = 4_000
_LEADS = {
    400: "The server could not comply with the request since it is either malformed or otherwise"
    " incorrect.",
    403: "Access was denied to this resource.",
    404: "The resource could not be found.",
    409: "There was a conflict when trying to complete your request.",
}


class Fault(Exception):
    """`more` holds further fields of the JSON error."""

    def __init__(
        self,
        status: int,
        detail: str = "",
        code: str = UNDEFINED,
        *,
        more: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail if len(detail) <= _LONGEST_DETAIL else f"{detail[:_LONGEST_DETAIL]}..."
        self.code = code
        self.more = more or {}
        self.headers = headers or {}

    def render(self, accept: str, request_id: str, *, with_code: bool) -> tuple[str, bytes]:
        """Return the content type and the body."""
        title = HTTPStatus(self.status).phrase
        detail = self.detail.replace("\n", " ").encode(errors="replace").decode()
        if self.status in _LEADS:
            detail = f"{_LEADS[self.status]}\n\n {detail}  "
        kind = JSON if accept == "*/*" else preferred(accept, JSON, "text/html")
        if kind == JSON:
            error = {"status": self.status, "title": title, "detail": detail}
            error |= {"code": self.code} if with_code else {}
            error |= {"request_id": request_id, **self.more}
            return JSON, msgspec.json.encode({"errors": [error]})
        heading = f"{self.status} {title}"
        if kind is None:
            return "text/plain; charset=UTF-8", f"{heading}\n\n{detail}".encode()
        page = f"<!doctype html><title>{heading}</title><h1>{heading}</h1><p>"
        return "text/html; charset=UTF-8", f"{page}{escape(detail, quote=False)}</p>".encode()


def preferred(accept: str, *offers: str) -> str | None:
    """The offer that an Accept header likes best. A malformed header accepts anything."""
    try:
        return best_match(offers, accept) or None
    except ValueError:
        return offers[0]
