"""Time windows, such as `mon-fri 22:00-06:00`."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from berth.model.errors import Invalid, quoted

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_CLOCK = r"(\d\d?)(?::([0-5]\d))?"
_WINDOW = re.compile(rf"([a-z][a-z, -]*)?(?:{_CLOCK} *- *{_CLOCK})?")


@dataclass(frozen=True)
class Window:
    """Opens at `start` on each of its `days`, for some minutes, which may run past midnight."""

    days: frozenset[int]
    start: int
    minutes: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _WINDOW.fullmatch(text.strip().lower())
        wrong = Invalid(f"{quoted(text)} is not a window. Write it as in 'mon-fri 22:00-06:00'.")
        if not (found and found[0]):
            raise wrong
        start, end = (int(found[n] or 0) * 60 + int(found[n + 1] or 0) for n in (2, 4))
        if start >= _DAY_MINUTES or end > _DAY_MINUTES:
            raise wrong
        days: set[int] = set()
        for span in (found[1] or "mon-sun").split(","):
            ends = [_day(name.strip()) for name in span.split("-")]
            if len(ends) > 2 or -1 in ends:
                raise wrong
            days |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
        return cls(frozenset(days), start, (end - start) % _DAY_MINUTES or _DAY_MINUTES)

    def is_open(self, at: datetime) -> bool:
        now = at.weekday() * _DAY_MINUTES + at.hour * 60 + at.minute
        opened = (day * _DAY_MINUTES + self.start for day in self.days)
        return any((now - then) % (7 * _DAY_MINUTES) < self.minutes for then in opened)


def _day(name: str) -> int:
    return next((n for n, day in enumerate(_DAYS) if len(name) > 2 and day.startswith(name)), -1)
