"""Names that one record's spec gives of others."""

from berth.model.errors import Conflict, Invalid, NotFound


class named_in:  # noqa: N801  Like `at`, it is a class because a generator is slower.
    """A name in this field that leads nowhere makes the input invalid, not the route."""

    __slots__ = ("_field",)

    def __init__(self, field: str) -> None:
        self._field = field

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, (NotFound, Conflict)):
            raise Invalid(error.message, field=(self._field,)) from None
