"""Reading OpenNebula's XML as leniently as oned writes it."""

import math
import re
from typing import TypeAlias

from lxml import etree

from berth.model.errors import Invalid, TooLarge, quoted

Element: TypeAlias = etree._Element

MAX_DOCUMENT_BYTES = 512 << 20
_LARGEST_NUMBER = 2**53
_ID = re.compile("[0-9]{1,10}")


def parse(data: bytes, root: str) -> Element:
    """Parse a document whose outermost element must be `root`.

    oned stores any template that libxml2 does not find fatally wrong, such as one with the
    undeclared prefix in <K8S:ROLE>. So this is libxml2 too, with the same bar.
    """
    if len(data) > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"The {root} document is over {MAX_DOCUMENT_BYTES >> 20} MiB.")
    parser = etree.XMLParser(
        recover=True, huge_tree=True, resolve_entities=False, remove_comments=True, remove_pis=True
    )
    try:
        document: Element | None = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        document = None
    if document is not None and document.getroottree().docinfo.doctype:
        raise Invalid(
            f"The {root} document has a DOCTYPE or entities. OpenNebula sends neither; remove them."
        )
    fatal = [error.message.strip() for error in parser.error_log.filter_from_fatals()]
    if document is None or fatal:
        cause = fatal[0] if fatal else "it is empty"
        raise Invalid(f"The {root} document is not well-formed XML: {cause[:200]}.")
    if document.tag != root:
        raise Invalid(f"Expected a {root} document, but got {quoted(name_of(document))}.")
    return document


def name_of(element: Element) -> str:
    return str(element.tag)


def child(element: Element, *path: str) -> Element:
    """The first element down a path of tags, or an empty one. Quicker than a path expression."""
    for tag in path:
        found = next(element.iterchildren(tag), None)
        if found is None:
            return etree.Element(tag)
        element = found
    return element


def children(element: Element, tag: str) -> list[Element]:
    return list(element.iterchildren(tag))


class Fields(dict[str, str]):
    """An element's plain, non-empty children by name. Of a repeated one, the first counts."""

    def __init__(self, element: Element) -> None:
        self._element = element
        for entry in reversed(element):
            if (value := entry.text) and (value := value.strip()):
                self[str(entry.tag)] = value

    def text(self, name: str) -> str:
        return self.get(name, "")

    def number(self, name: str, default: float | None = None) -> float:
        """A field's value. Without a default, the field is required."""
        written = self.get(name, "")
        if not written and default is not None:
            return default
        if (value := as_number(written)) is None:
            where = f"{name_of(self._element)}/{name}"
            raise Invalid(f"{where} must be a number, not {quoted(written)}.")
        return value

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self.number(name, default))

    def id(self) -> int:
        """The object's id. It is not rounded, or one object could pass for another."""
        if not _ID.fullmatch(written := self.text("ID")):
            raise Invalid(f"{name_of(self._element)}/ID must be an id, not {quoted(written)}.")
        return int(written)


def as_number(written: str) -> float | None:
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    return value if abs(value) < _LARGEST_NUMBER else None


def words(written: str) -> list[str]:
    """The items of a list that commas or spaces separate."""
    return written.replace(",", " ").split()


def id_list(written: str) -> frozenset[int]:
    try:
        found = frozenset(map(int, words(written)))
        if max(map(abs, found), default=0) < _LARGEST_NUMBER:
            return found
    except ValueError:
        pass
    raise Invalid(f"Expected a list of ids, not {quoted(written)}.")


def id_text(element: Element, tag: str) -> str:
    """The ids in a list such as <VMS><ID>1</ID><ID>2</ID></VMS>, with spaces between them."""
    return " ".join([entry.text or "" for entry in child(element, tag).iterchildren("ID")])


def ids(element: Element, tag: str) -> frozenset[int]:
    return id_list(id_text(element, tag))
