"""YAML as plain data, built from the parser's events.

Every scalar but null stays text, since only the field's type can tell what `01` or `no` means.
Aliases are shared, not copied, and the size they stand for is counted as they are met.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import yaml
from yaml import events, reader

from berth.files.text import Misread, line_at
from berth.model import limits
from berth.model.errors import FieldPath, quoted
from berth.model.validation import too_deep

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_Emitter: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")}
_KEYWORDS = frozenset(["null", "true", "false", "yes", "no", "on", "off", "y", "n"])
_PLAIN = re.compile(r"[^\W\d][\w./ -]*")
_NODE_BYTES = 4  # What the smallest value takes when written out.
_LAYOUT = re.compile(r"^[ \xa0-]*\xa0|:\xa0", re.MULTILINE)


def respaced(text: str) -> str:
    """Mend no-break spaces in the layout, which pasting from a web page leaves."""
    return (
        _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text) if "\xa0" in text else text
    )


def load(text: str) -> Any:
    try:
        return _Builder(text).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except reader.ReaderError as error:
        character = chr(error.character)
        line = line_at(text, text.find(character))
        raise Misread(line, f"YAML does not allow the character {character!a}.") from None


class _Builder:
    def __init__(self, text: str) -> None:
        self.text = text
        self.next = _Parser(text).get_event
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0
        self.most = min(limits.MAX_FLEET_BYTES, (1 << 20) + limits.MAX_ALIAS_GROWTH * len(text))

    def document(self) -> Any:
        self.next()
        found = None
        while isinstance(self.next(), events.DocumentStartEvent):
            event = self.next()
            value = self.node(event, 0)
            if found is not None and value is not None:
                raise _at(event, "A second YAML document starts here. Join the two into one.")
            found = value if found is None else found
            self.next()
        return found

    def node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is events.AliasEvent:
            return self.alias(event)
        if event.tag is not None and event.tag not in _TAGS:
            raise _at(event, f"YAML reads {quoted(event.tag)} as a tag. Put the value in quotes.")
        before = self.size
        self.size += _NODE_BYTES
        value: Any
        if kind is events.ScalarEvent:
            value = self.scalar(event)
        elif depth == limits.MAX_NESTING:
            raise _at(event, too_deep().message)
        elif kind is events.MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = []
            while type(item := self.next()) is not events.SequenceEndEvent:
                value.append(self.node(item, depth + 1))
        if event.anchor is not None:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def scalar(self, event: Any) -> str | None:
        value: str = event.value
        self.size += len(value)
        if event.style or event.tag:
            return value
        if value.startswith("in:") and self.text.startswith(",", event.end_mark.index):
            raise _at(event, f"YAML ends {quoted(value)} at the comma. Put the whole in quotes.")
        return None if value in _NULLS else value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _at(event, f"The alias {quoted(event.anchor)} has no finished anchor above it.")
        value, size = self.anchors[event.anchor]
        self.size += size
        if self.size > self.most:
            raise _at(event, f"Aliases expand this file past its limit of {self.most:,} bytes.")
        return value

    def mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        bases: list[Any] = []
        merging = False
        while type(event := self.next()) is not events.MappingEndEvent:
            key = self.node(event, depth)
            if not isinstance(key, str):
                raise _at(event, "A key must be text.")
            if key in mapping:
                raise _at(event, f"The key {quoted(key)} is given twice.")
            mapping[key] = self.node(self.next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                merged = mapping.pop(key)
                bases += merged if isinstance(merged, list) else [merged]
                if not all(isinstance(base, dict) for base in bases) or merging:
                    raise _at(event, "Use << once, with a mapping or a list of mappings.")
                merging = True
        for base in bases:
            mapping.update({key: value for key, value in base.items() if key not in mapping})
        return mapping


def fields(text: str) -> Iterator[tuple[FieldPath, int]]:
    """Yield the path and line of everything in a text that `load` has read."""
    next_event = _Parser(text).get_event

    def walk(event: Any, path: FieldPath) -> Iterator[tuple[FieldPath, int]]:
        if isinstance(event, events.MappingStartEvent):
            while not isinstance(key := next_event(), events.MappingEndEvent):
                inner = (*path, getattr(key, "value", ""))
                yield inner, key.start_mark.line + 1
                yield from walk(next_event(), inner)
        elif isinstance(event, events.SequenceStartEvent):
            index = 0
            while not isinstance(item := next_event(), events.SequenceEndEvent):
                yield (*path, index), item.start_mark.line + 1
                yield from walk(item, (*path, index))
                index += 1

    while not isinstance(event := next_event(), events.StreamEndEvent):
        if isinstance(event, events.CollectionStartEvent):
            yield from walk(event, ())
            return


def dump(data: Any) -> str:
    """Write the innermost lists and mappings on one line, as people do."""
    # From events: `yaml.dump` would first build a node for every value, at many times the cost.
    start = [events.StreamStartEvent(), events.DocumentStartEvent()]
    end = [events.DocumentEndEvent(), events.StreamEndEvent()]
    stream = chain(start, _events(data), end)
    return str(yaml.emit(stream, Dumper=_Emitter, allow_unicode=True, width=100))


def _events(data: Any) -> Iterator[events.Event]:
    if not isinstance(data, dict | list):
        yield _scalar_event(data)
        return
    is_mapping = isinstance(data, dict)
    items = list(chain.from_iterable(data.items())) if isinstance(data, dict) else data
    flat = not any(isinstance(item, dict | list) for item in items)
    start = events.MappingStartEvent if is_mapping else events.SequenceStartEvent
    yield start(None, None, True, flow_style=flat)
    for item in items:
        yield from _events(item)
    yield events.MappingEndEvent() if is_mapping else events.SequenceEndEvent()


@lru_cache(maxsize=4096, typed=True)
def _scalar_event(value: object) -> events.ScalarEvent:
    """Text is quoted wherever any YAML reader might take it for something else."""
    if not isinstance(value, str):
        return events.ScalarEvent(None, None, (True, False), json.dumps(value))
    plain = _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS
    return events.ScalarEvent(None, None, (bool(plain), True), value)


def _at(event: Any, message: str) -> Misread:
    return Misread(event.start_mark.line + 1, message)


def _syntax_error(text: str, error: Any) -> Misread:
    mark, opened = error.problem_mark, error.context_mark
    line = text[mark.index - mark.column :].partition("\n")[0]
    message = f"This is not valid YAML: {error.problem}"
    if opened and opened.line != mark.line:
        message += f" {error.context} that starts on line {opened.line + 1}"
    if "\t" in line[: len(line) - len(line.lstrip())]:
        message += ". Indent with spaces, not tabs"
    return Misread(mark.line + 1, f"{message}.")
