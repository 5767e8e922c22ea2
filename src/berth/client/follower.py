"""Handing the pictures of a followed cloud to a Berth server: whole, and then what changed."""

import time
from collections.abc import Sequence
from typing import TypeVar
from uuid import uuid4

from msgspec.structs import replace

from berth.client.client import Client, path_of
from berth.model.errors import StaleGeneration
from berth.model.records import Record
from berth.model.schema.sources import Picture
from berth.model.schema.views import Applied

R = TypeVar("R", bound=Record)

# A whole picture also undoes what was edited or deleted in Berth meanwhile.
_ROUNDS_BETWEEN_WHOLE_PICTURES = 20

# The sections of a picture that are sent together, by id. The first holds the records themselves.
_FAMILIES = (
    ("aggregates",),
    ("providers", "outages", "host_facts"),
    ("flavors",),
    ("groups",),
    ("servers", "memberships", "migrations", "pinnings"),
)


class Follower:
    """Writes one source's pictures to a server. `interval` is the seconds between its rounds."""

    def __init__(self, client: Client, source: str, interval: float | None = None) -> None:
        self._client, self._path, self._interval = client, path_of("sources", source), interval
        self._id = str(uuid4())
        self._sent: Picture | None = None
        self._rounds = 0

    def hand_over(self, picture: Picture, began: float) -> Applied:
        """Make the server agree with a whole picture, whose reading `began` by `time.monotonic`."""
        sent, self._sent = self._sent, None  # If this fails, nobody knows what the server has.
        self._rounds += 1
        if self._rounds % _ROUNDS_BETWEEN_WHOLE_PICTURES == 0:
            sent = None
        try:
            applied = self._post(picture if sent is None else changes(sent, picture), began)
        except StaleGeneration:
            applied = self._post(picture, began)  # Another follower has written since.
        self._sent = picture
        return applied

    def _post(self, picture: Picture, began: float) -> Applied:
        age = time.monotonic() - began
        signed = replace(picture, follower=self._id, interval=self._interval, age=age)
        return self._client.request("POST", self._path, signed, into=Applied)


def changes(old: Picture, new: Picture) -> Picture:
    """The picture that turns one whole picture into the next."""
    if old.annotate != new.annotate:
        return new
    sections, gone = {}, set[str]()
    for family in _FAMILIES:
        before = [_by_id(getattr(old, section)) for section in family]
        after = [_by_id(getattr(new, section)) for section in family]
        gone |= before[0].keys() - after[0].keys()
        changed = {
            id_
            for was, now in zip(before, after, strict=True)
            for id_ in was.keys() | now.keys()
            if was.get(id_) != now.get(id_)
        }
        for section in family:
            sections[section] = [each for each in getattr(new, section) if each.id in changed]
    return replace(new, **sections, gone=sorted(gone))


def _by_id(records: Sequence[R]) -> dict[str, R]:
    return {record.id: record for record in records}
