"""Who changed what. An entry is committed with the change, whichever API made it."""

from collections.abc import Iterator
from itertools import compress, islice
from operator import ne
from typing import Any

import msgspec
from msgspec.structs import astuple

from berth.fleet.transaction import Transaction
from berth.fleet.views import moment
from berth.model.journal import AUDIT, Entry
from berth.model.records import Receipt, Sequence
from berth.model.schema.views import AuditView, ChangeView
from berth.service.context.request import RequestContext

_MOST_CHANGES_LISTED = 50
_LONGEST_PATH = 1024
# These follow from other changes, or from none.
_BOOKKEEPING_KINDS = (Receipt, Sequence)
_BOOKKEEPING_FIELDS = ("generation", "updated_at")
_encode = msgspec.json.Encoder().encode


def record(tx: Transaction, context: RequestContext) -> None:
    """Note what a transaction has changed, if anything. Field names are kept, values are not."""
    if context.caller is None:
        return
    changes = _changes(tx)
    listed = list(islice(changes, _MOST_CHANGES_LISTED))
    if not listed:
        return
    total = len(listed) + sum(1 for _ in changes)
    view = AuditView(
        number=tx.next_number(AUDIT),
        at=moment(tx.now),
        request_id=context.id,
        user=context.caller.user,
        project=context.caller.project,
        request=f"{context.method} {context.path[:_LONGEST_PATH]}",
        changed=total,
        changes=listed,
    )
    tx.entries.append(Entry(AUDIT, view.number, view.project, _encode(view).decode()))


def _changes(tx: Transaction) -> Iterator[ChangeView]:
    for kind, before in tx.before().items():
        if kind in _BOOKKEEPING_KINDS:
            continue
        for id_, old in before.items():
            new = tx.fleet.all(kind).get(id_)
            name = getattr(new or old, "name", None) or None
            if old is None or new is None:
                if old is not new:
                    yield ChangeView("created" if new else "deleted", kind.__name__, id_, name, [])
            elif fields := _fields_that_differ(old, new):
                yield ChangeView("updated", kind.__name__, id_, name, fields)


def _fields_that_differ(old: Any, new: Any) -> list[str]:
    differing = compress(old.__struct_fields__, map(ne, astuple(old), astuple(new)))
    return [field for field in differing if field not in _BOOKKEEPING_FIELDS]
