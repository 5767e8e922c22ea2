"""Names that one record's spec gives of others."""

from collections.abc import Iterator
from contextlib import contextmanager

from berth.model.errors import Conflict, Invalid, NotFound


@contextmanager
def named_in(field: str) -> Iterator[None]:
    """A name in this field that leads nowhere makes the input invalid, not the route."""
    try:
        yield
    except (NotFound, Conflict) as error:
        raise Invalid(error.message, field=(field,)) from None
