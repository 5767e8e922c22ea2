"""Records and change-log entries as JSON text."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from berth.fleet.fleet import Change
from berth.model.errors import Invalid
from berth.model.records import KINDS, Record

_TABLE_OF = {kind: name for name, kind in KINDS.items()}
_encode = msgspec.json.Encoder().encode
_decode_log = msgspec.json.Decoder(list[tuple[str, str, msgspec.Raw]]).decode

DECODERS = {name: msgspec.json.Decoder(kind).decode for name, kind in KINDS.items()}


class Row(NamedTuple):
    """A change as it is stored. `change` is read back from `body`, as a replica would see it."""

    table: str
    body: bytes
    change: Change


def to_row(change: Change) -> Row:
    """Raises if the record could not be read again, which would keep Berth from starting."""
    table = _TABLE_OF[change.kind]
    try:
        body = _encode(change.record)
    except UnicodeEncodeError:
        raise Invalid("Some text is not valid Unicode.") from None
    return Row(table, body, _change(table, change.id, body))


def encode_log(rows: Iterable[Row]) -> bytes:
    return _encode([(row.table, row.change.id, msgspec.Raw(row.body)) for row in rows])


def decode_log(body: str) -> list[Change]:
    return [_change(table, id_, bytes(raw)) for table, id_, raw in _decode_log(body)]


def _change(table: str, id_: str, body: bytes) -> Change:
    record: Record | None = None if body == b"null" else DECODERS[table](body)
    return Change(KINDS[table], id_, record)
