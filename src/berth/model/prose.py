"""Small pieces of sentences."""

from collections.abc import Sequence

_MOST_NAMED = 3


def some_of(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    """Name the first few, and count the rest: `a, b, c and 12 more`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
