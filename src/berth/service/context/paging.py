"""Lists, a page at a time."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Generic, Protocol, TypeVar

from msgspec import Meta

from berth.model.limits import PAGE_SIZE
from berth.model.schema.specs import Spec

Number = Annotated[int, Meta(ge=0, le=2**62)]
PageSize = Annotated[int, Meta(ge=1, le=PAGE_SIZE)]


class Numbered(Protocol):
    @property
    def number(self) -> int: ...


N = TypeVar("N", bound=Numbered)
V = TypeVar("V")


class Paging(Spec, frozen=True):
    after: Number = 0
    limit: PageSize = PAGE_SIZE


@dataclass(frozen=True)
class Page(Generic[V]):
    """`resume` is what to change in the query for the next page; None on the last."""

    items: list[V]
    resume: dict[str, int] | None


def page_of(
    in_order: Iterable[N], limit: int, view: Callable[[N], V], by: str = "after"
) -> Page[V]:
    """The first page of records that already start at the right one."""
    found = list(islice(in_order, limit + 1))
    resume = {by: found[limit - 1].number} if len(found) > limit else None
    return Page([view(record) for record in found[:limit]], resume)


def paginate(records: Iterable[N], paging: Paging, view: Callable[[N], V]) -> Page[V]:
    """A page, oldest first, of records given in any order."""
    later = (record for record in records if record.number > paging.after)
    return page_of(heapq.nsmallest(paging.limit + 1, later, lambda r: r.number), paging.limit, view)
