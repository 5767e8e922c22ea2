"""Read a file as people save it, and say where in it something is wrong."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from berth.model.errors import BerthError, FieldPath, Invalid, TooLarge

_NOT_TEXT = {
    b"\x1f\x8b": "This file is compressed. Unpack it with gunzip.",
    b"PK\x03\x04": "This is a workbook or a zip file, not text.",
    b"\xd0\xcf\x11\xe0": "This is an old or locked workbook. Save it as a plain .xlsx.",
}


class Misread(Invalid):
    """A reader's error, at a line that it knows. `located` adds the file's name."""

    def __init__(self, line: int, message: str, *, field: FieldPath = ()) -> None:
        super().__init__(message, field=field)
        self.line = line


def read_file(path: str | os.PathLike[str], limit: int) -> tuple[bytes, str]:
    """Return a file's bytes, and its name for messages. The path `-` is standard input."""
    name = os.fspath(path)
    try:
        if name == "-":
            name, data = "standard input", sys.stdin.buffer.read(limit + 1)
        else:
            with Path(name).open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise Invalid(f"{name}: {error.strerror}.") from None
    check_size(data, name, limit)
    return data, name


def check_size(data: bytes, name: str, limit: int) -> None:
    if len(data) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit:,} bytes"
        raise TooLarge(f"{name}: The file is larger than the limit of {size}.")


def decode_text(data: bytes, name: str) -> str:
    """Decode UTF-8, -16 or -32, to composed characters and plain line ends.

    A legacy code page cannot be told from another, so it is refused rather than guessed.
    """
    with located(name):
        for start, message in _NOT_TEXT.items():
            if data.startswith(start):
                raise Invalid(message)
        encoding = json.detect_encoding(data)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
            message = f"The text is not valid {error.encoding.upper()}. Save the file as UTF-8."
            raise Misread(line, message) from None
    # Joining files leaves marks inside; DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def unfenced(text: str) -> str:
    """Blank the Markdown fence around a pasted file, keeping the line numbers."""
    if text.lstrip().startswith("```") and text.rstrip().endswith("\n```"):
        start = text.index("```")
        return text[:start] + text[text.index("\n", start) : text.rindex("```")]
    return text


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


Place = tuple[int | None, FieldPath]
FieldLines = Callable[[], Iterable[tuple[FieldPath, int]]]
Finder = Callable[[FieldPath], Place]  # From a field of what was read to where it stands.


def nearest(fields: Iterable[tuple[FieldPath, int]], wanted: FieldPath) -> Place:
    """Of a file's fields and their lines, find `wanted`, or else the closest one that holds it."""
    depth, found = -1, None
    for path, line in fields:
        if len(path) > depth and path == wanted[: len(path)]:
            depth, found = len(path), line
            if path == wanted:
                break
    return found, wanted


@contextmanager
def located(name: str, find: Finder | None = None) -> Iterator[None]:
    """Make an error raised inside name the file and, by way of `find`, its line and field."""
    try:
        yield
    except BerthError as error:
        if not error.source:
            error.source = name
            if find and error.line is None:
                error.line, error.field = find(error.field)
        raise
