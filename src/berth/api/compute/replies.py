"""Pieces that Nova's replies share: times, links and pages."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import quote, urlencode

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.fleet.views import moment
from berth.model.errors import Invalid, quoted

T = TypeVar("T")

SECONDS = "%Y-%m-%dT%H:%M:%SZ"


def timestamp(seconds: float, form: str = "%Y-%m-%dT%H:%M:%S.%f") -> str | None:
    return moment(seconds).strftime(form) if seconds else None


def links(call: Call, plural: str, id_: str) -> list[Json]:
    href = f"{call.root}/v2.1/{plural}/{quote(id_)}"
    return [{"rel": "self", "href": href}, {"rel": "bookmark", "href": href}]


def next_link(call: Call, plural: str, **resume: object) -> Json:
    query = urlencode({**call.request.params, **resume}, doseq=True)
    return {f"{plural}_links": [{"rel": "next", "href": f"{call.root}{call.request.path}?{query}"}]}


def page_of(
    call: Call,
    plural: str,
    records: Sequence[T],
    id_of: Callable[[T], str],
) -> tuple[Sequence[T], Json]:
    """The page that `marker` and `limit` ask for, of records in order, and its link onward."""
    start = 0
    if (marker := call.text("marker")) is not None:
        start = next((i + 1 for i, record in enumerate(records) if id_of(record) == marker), 0)
        if not start:
            raise Invalid(f"The marker {quoted(marker)} is not in this list.")
    end = start + call.limit()
    more = next_link(call, plural, marker=id_of(records[end - 1])) if end < len(records) else {}
    return records[start:end], more
