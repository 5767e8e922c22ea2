"""Small pieces of sentences."""

from collections.abc import Sequence

_MOST_NAMED = 3


def some_of(names: Sequence[str]) -> str:
    """Name the first few, and count the rest: `a, b, c and 12 more`."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
