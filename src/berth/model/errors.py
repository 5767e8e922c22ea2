"""Every error that Berth raises on purpose. Each API turns these into its own dialect.

BerthError
├── Invalid            the input is wrong
│   └── TooLarge       ... or past a stated limit
├── Unauthenticated
├── Forbidden
│   └── OverQuota
├── NotFound
├── Conflict           the input is fine, but the present state does not allow it
│   ├── StaleGeneration
│   ├── OverCapacity
│   ├── RuleBroken
│   └── NoValidHost
└── Unavailable        try again later; nothing was changed
    ├── Throttled
    └── OutcomeUnknown ... or perhaps it was
"""

from collections.abc import Iterable
from itertools import islice
from typing import Literal

from berth.model.schema.decisions import Refusal

FieldPath = tuple[str | int, ...]
_MOST_SUGGESTIONS_TRIED = 5_000
_LONGEST_QUOTE = 80


class BerthError(Exception):
    """`message` names the cause and the fix; `field` is the path to it in the input, if known.

    When the input was a file, `source` names it and `line` may be set.
    """

    code = "error"
    status = 500

    def __init__(self, message: str, *, field: FieldPath = ()) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.source = ""
        self.line: int | None = None

    def __reduce__(self) -> tuple[object, ...]:
        # Subclasses have constructors of their own, so a copy is made without calling one.
        return _blank, (type(self),), {**vars(self), "args": self.args}

    def __str__(self) -> str:
        places = (self.source, f"line {self.line}" if self.line else "", field_name(self.field))
        where = ", ".join(filter(None, places))
        return f"{where}: {self.message}" if where else self.message


class Invalid(BerthError):
    code = "invalid"
    status = 400


class TooLarge(Invalid):
    code = "too_large"
    status = 413


class Unauthenticated(BerthError):
    code = "unauthenticated"
    status = 401


class Forbidden(BerthError):
    code = "forbidden"
    status = 403


class OverQuota(Forbidden):
    code = "over_quota"


class NotFound(BerthError):
    code = "not_found"
    status = 404


class Conflict(BerthError):
    code = "conflict"
    status = 409


class StaleGeneration(Conflict):
    code = "stale_generation"


class OverCapacity(Conflict):
    """`limit` is what the provider lacks: the inventory, a unit of that size, or the capacity."""

    code = "over_capacity"

    def __init__(
        self,
        message: str,
        provider_id: str = "",
        resource_class: str = "",
        limit: Literal["inventory", "units", "capacity"] = "capacity",
        *,
        field: FieldPath = (),
    ) -> None:
        super().__init__(message, field=field)
        self.provider_id = provider_id
        self.resource_class = resource_class
        self.limit = limit


class RuleBroken(Conflict):
    code = "rule_broken"


class NoValidHost(Conflict):
    """A refusal, for edges that must stop on one. The scheduler itself returns it as a value."""

    code = "no_valid_host"

    def __init__(self, refusal: Refusal, decision: str | None = None) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal
        self.decision = decision


class Unavailable(BerthError):
    code = "unavailable"
    status = 503


class OutcomeUnknown(Unavailable):
    """The database failed during a commit, and cannot be asked whether it was stored."""

    code = "outcome_unknown"


class Throttled(Unavailable):
    code = "throttled"
    status = 429


def _blank(kind: type[BerthError]) -> BerthError:
    return kind.__new__(kind)


def field_name(path: FieldPath) -> str:
    """Write ("hosts", 2, "name") as hosts[2].name."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".")


class at:  # noqa: N801  A generator would cost three times as much, many times a request.
    """Prefix the field of any error raised inside, so that nested checks build the full path."""

    __slots__ = ("_path",)

    def __init__(self, *path: str | int) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, BerthError):
            error.field = (*self._path, *error.field)


def quoted(text: str) -> str:
    """Show a user's text in a message: escaped, and cut if long."""
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean X?" for the nearest known word, or nothing."""
    from rapidfuzz import fuzz, process  # Only errors need it. difflib can take seconds.

    # Of equally near words, the one last in the alphabet wins, whatever order they came in.
    names = sorted(islice(known, _MOST_SUGGESTIONS_TRIED), reverse=True)
    near = process.extractOne(
        word[:255], names, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=75
    )
    return f" Did you mean {near[0]}?" if near else ""
