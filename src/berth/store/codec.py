"""Records and change-log entries as JSON text."""

import re
from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import NamedTuple

import msgspec

from berth.fleet.fleet import Change
from berth.model.errors import Invalid, TooLarge, Unavailable, quoted
from berth.model.journal import Entry
from berth.model.records import KINDS, Record
from berth.store.tables import MAX_KEY

_MAX_BODY_BYTES = 7 << 20  # Even with every byte escaped, this fits MariaDB's usual packet.
_LOG_PIECE = 1 << 20  # Characters, of up to four bytes each.
MORE_FOLLOWS, _LAST_PIECE = "+", "="

_UNSTORABLE = re.compile("[\\x00\\ud800-\\udfff]")
_TABLE_OF = {kind: name for name, kind in KINDS.items()}
_encode = msgspec.json.Encoder().encode
_decode_log = msgspec.json.Decoder(list[tuple[str, str, msgspec.Raw]]).decode

DECODERS = {name: msgspec.json.Decoder(kind).decode for name, kind in KINDS.items()}
_LIST_DECODERS: dict[str, Callable[[str], list[Record]]] = {
    name: msgspec.json.Decoder(GenericAlias(list, kind)).decode for name, kind in KINDS.items()
}


class StoredChange(NamedTuple):
    """A change as it is stored. `change` is read back from `body`, as a replica would see it."""

    table: str
    body: bytes
    change: Change


def to_row(change: Change) -> StoredChange:
    """Raises if the record could not be read again, which would keep Berth from starting."""
    table = _TABLE_OF[change.kind]
    try:
        body = _encode(change.record)
    except UnicodeEncodeError:
        raise Invalid("Some text is not valid Unicode.") from None
    _check_row(change.id, len(body))
    return StoredChange(table, body, _change(table, change.id, body))


def check_entries(entries: Iterable[Entry]) -> None:
    for entry in entries:
        _check_row(entry.project, len(entry.body.encode()))


def is_key(text: str) -> bool:
    """Whether all three databases can store this in a key column."""
    return len(text) <= MAX_KEY and not _UNSTORABLE.search(text)


def _check_row(key: str, size: int) -> None:
    """What any database would refuse is refused here, alone, and not with its whole batch."""
    if not is_key(key):
        raise Invalid(f"{quoted(key)} must have at most {MAX_KEY} characters, and no NUL.")
    if size > _MAX_BODY_BYTES:
        raise TooLarge(f"One record may take {_MAX_BODY_BYTES >> 20} MB at most.")


def read_row(table: str, id_: str, body: str) -> Record:
    try:
        return DECODERS[table](body)
    except msgspec.DecodeError as error:
        raise Unavailable(
            f"Row {quoted(id_)} of the table {table} is damaged: {error}. "
            "Mend that row, or restore an earlier backup."
        ) from None


def missing_provider(id_: str) -> Unavailable:
    return Unavailable(
        f"Row {quoted(id_)} of the table providers is missing, but other records refer to it. "
        "Put that row back, or restore an earlier backup."
    )


def read_many(table: str, bodies: str) -> list[Record]:
    """From bodies joined by commas."""
    return _LIST_DECODERS[table](f"[{bodies}]")


def encode_log(rows: Iterable[StoredChange]) -> bytes:
    return _encode([(row.table, row.change.id, msgspec.Raw(row.body)) for row in rows])


def log_pieces(log: bytes) -> list[str]:
    """A commit's log as rows that any database takes. If there are several, each has a mark."""
    text = log.decode()
    if len(text) <= _LOG_PIECE:
        return [text]
    *first, last = (text[start : start + _LOG_PIECE] for start in range(0, len(text), _LOG_PIECE))
    return [*(MORE_FOLLOWS + piece for piece in first), _LAST_PIECE + last]


def decode_log(pieces: list[str]) -> list[Change]:
    body = pieces[0] if len(pieces) == 1 else "".join(piece[1:] for piece in pieces)
    return [_change(table, id_, bytes(raw)) for table, id_, raw in _decode_log(body)]


def _change(table: str, id_: str, body: bytes) -> Change:
    record: Record | None = None if body == b"null" else DECODERS[table](body)
    return Change(KINDS[table], id_, record)
