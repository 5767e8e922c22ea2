"""Keep a spreadsheet from taking text for a formula, in a way that reading undoes."""

import re

# A spreadsheet set to another locale splits at semicolons, so a cell may also start after one.
_START = r"(^|;)"
_FORMULA = r"""(?=[\s'"]*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_EXPOSED = re.compile(_START + _FORMULA)
_GUARDED = re.compile(f"{_START}'{_FORMULA}")


def guarded(text: str) -> str:
    """The text must hold no tab or line end."""
    return _EXPOSED.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell) if "'" in cell else cell
