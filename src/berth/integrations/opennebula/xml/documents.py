"""Safe, quick reading of OpenNebula's XML."""

import io
import math
from xml.etree.ElementTree import Element, ParseError, fromstring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from berth.model.errors import Invalid, TooLarge, quoted

MAX_DOCUMENT_BYTES = 512 << 20
_LARGEST_NUMBER = 2**53


def parse(data: bytes, root: str) -> Element:
    """Parse a document whose outermost element must be `root`."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"The {root} document is over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    try:
        # Entities can only be declared ahead of the first element. So the guarded parser, which
        # is slow, reads that far, and the quick one reads the rest.
        _, first = next(iterparse(io.BytesIO(data), events=("start",), forbid_dtd=True))
        if first.tag != root:
            raise Invalid(f"Expected a {root} document, but got {quoted(first.tag)}.")
        return fromstring(data)
    except DefusedXmlException:
        raise Invalid(
            f"The {root} document has a DOCTYPE or entities. OpenNebula sends neither; remove them."
        ) from None
    except (ParseError, ValueError, LookupError) as error:  # The last two: unusable encodings.
        raise Invalid(f"The {root} document is not well-formed XML: {error}.") from None


def child(element: Element, *path: str) -> Element:
    """The first element down a path of tags, or an empty one. Quicker than a path expression."""
    for tag in path:
        found = element.find(tag)
        if found is None:
            return Element(tag)
        element = found
    return element


def text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def number(element: Element, tag: str, default: float | None = None) -> float:
    """A field's value. Without a default, the field is required."""
    written = text(element, tag)
    if not written and default is not None:
        return default
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    if not abs(value) < _LARGEST_NUMBER:
        raise Invalid(f"{element.tag}/{tag} must be a number, not {quoted(written)}.")
    return value


def integer(element: Element, tag: str, default: int | None = None) -> int:
    return int(number(element, tag, default))


def words(written: str) -> list[str]:
    """The items of a list that commas or spaces separate."""
    return written.replace(",", " ").split()


def id_list(written: str) -> frozenset[int]:
    try:
        return frozenset(map(int, words(written)))
    except ValueError:
        raise Invalid(f"Expected a list of ids, not {quoted(written)}.") from None


def id_text(element: Element, tag: str) -> str:
    """The ids in a list such as <VMS><ID>1</ID><ID>2</ID></VMS>, with spaces between them."""
    return " ".join([entry.text or "" for entry in child(element, tag).findall("ID")])


def ids(element: Element, tag: str) -> frozenset[int]:
    return id_list(id_text(element, tag))


def attributes(template: Element) -> dict[str, str]:
    """A template's plain, non-empty attributes. Of a repeated one, the first counts."""
    values = ((entry.tag, (entry.text or "").strip()) for entry in reversed(template))
    return {tag: value for tag, value in values if value}
