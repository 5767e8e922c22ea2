"""Pieces that Nova's replies share: times, links and pages."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import quote, urlencode

from berth.api.http.rest import Call, Json
from berth.fleet.views import moment
from berth.model.errors import Invalid, quoted

T = TypeVar("T")


def timestamp(seconds: float, form: str = "%Y-%m-%dT%H:%M:%S.%f") -> str | None:
    return moment(seconds).strftime(form) if seconds else None


def links(call: Call, plural: str, id_: str) -> list[Json]:
    href = f"{call.root}/v2.1/{plural}/{quote(id_)}"
    return [{"rel": "self", "href": href}, {"rel": "bookmark", "href": href}]


def next_link(call: Call, plural: str, **resume: object) -> Json:
    query = urlencode({**call.request.params, **resume}, doseq=True)
    return {f"{plural}_links": [{"rel": "next", "href": f"{call.root}{call.request.path}?{query}"}]}


def paged(
    call: Call,
    plural: str,
    records: Sequence[T],
    id_of: Callable[[T], str],
    show: Callable[[T], Json],
) -> Json:
    """The page that `marker` and `limit` ask for, of records that are in order."""
    start = 0
    if (marker := call.text("marker")) is not None:
        start = next((i + 1 for i, record in enumerate(records) if id_of(record) == marker), 0)
        if not start:
            raise Invalid(f"The marker {quoted(marker)} is not in this list.")
    end = start + call.limit()
    more = next_link(call, plural, marker=id_of(records[end - 1])) if end < len(records) else {}
    return {plural: [show(record) for record in records[start:end]], **more}
