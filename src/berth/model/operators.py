"""Nova's little language of tests on one value, such as `>= 4` and `<all-in> avx aes`."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from berth.model.errors import Invalid, quoted

_Compare = Callable[[Any, Any], bool]

_NUMERIC: dict[str, _Compare] = {
    "=": operator.ge,  # Nova's `=` means "at least".
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
}
_TEXTUAL: dict[str, _Compare] = {
    "s==": operator.eq,
    "s!=": operator.ne,
    "s<": operator.lt,
    "s<=": operator.le,
    "s>": operator.gt,
    "s>=": operator.ge,
    "<in>": operator.contains,
}
OPERATORS = (*_NUMERIC, *_TEXTUAL, "<all-in>", "<or>")


def check_test(test: str) -> None:
    """Refuse what Nova would accept and then never match, or match on its first word alone."""
    word, operands = _words(test)
    fault = None
    if word not in OPERATORS:
        if word.startswith(("<", ">", "=", "!=", "s==", "s!=", "s<", "s>")):
            fault = f"Start with one of {' '.join(OPERATORS)}, then a space."
    elif not operands:
        fault = f"{word} needs something to compare with."
    elif word == "<or>":
        if set(operands[1::2]) - {"<or>"} or len(operands) % 2 == 0:
            fault = "Write <or> before each choice, and none at the end."
    elif word != "<all-in>" and len(operands) > 1:
        fault = f"{word} takes one word. For several, use <all-in> or <or>."
    elif word in _NUMERIC and _number(operands[0]) is None:
        fault = f"{word} compares numbers. For text, use s== or s!=."
    if fault:
        raise Invalid(f"{quoted(test)} is not a valid test. {fault}")


@lru_cache(maxsize=64)
def _words(test: str) -> tuple[str, tuple[str, ...]]:
    """The operator and its operands. One test is run on every value of a label."""
    word, *operands = test.split() or [""]
    return word, tuple(operands)


@lru_cache(maxsize=64)
def choices(test: str) -> frozenset[str] | None:
    """The values that pass, if the test does no more than list them."""
    word, operands = _words(test)
    if word not in OPERATORS:
        return frozenset([test])
    return frozenset(operands[::2]) if word in ("<or>", "s==") else None


def passes(test: str, value: str) -> bool:
    """As in Nova, `<in>` and `<all-in>` look for substrings."""
    if (listed := choices(test)) is not None:
        return value in listed
    word, operands = _words(test)
    if word == "<all-in>":
        return all(operand in value for operand in operands)
    if word in _TEXTUAL:
        return _TEXTUAL[word](value, operands[0])
    number = _number(value)
    return number is not None and _NUMERIC[word](number, _number(operands[0]))


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
