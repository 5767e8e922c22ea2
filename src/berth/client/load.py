"""The routes of measured load, for `berth load`, the autopilot and whatever sends readings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from berth.client.client import Client, path_of
from berth.model.errors import Conflict, NotFound
from berth.model.limits import MAX_BODY_BYTES
from berth.model.schema.load import FleetLoad, LoadSpec, LoadView, Series

_NOVAS_DOMAIN = re.compile(r"instance-[0-9a-f]{8}")
_BATCH_BYTES = MAX_BODY_BYTES - 100


@dataclass(frozen=True)
class LoadClient:
    client: Client

    def send(self, series: Iterable[Series]) -> bool:
        """Send any number. Return whether Berth knew the subject of any."""
        known = False
        for batch in _batches(series):
            try:
                self.client.request("POST", "load", LoadSpec(batch), into=object)
                known = True
            except (NotFound, Conflict):
                continue
        return known

    def of_fleet(self) -> FleetLoad:
        return self.client.request("GET", "load", into=FleetLoad)

    def of_host(self, host: str) -> LoadView:
        return self.client.request("GET", path_of("hosts", host, "load"), into=LoadView)

    def of_server(self, server: str) -> LoadView:
        return self.client.request("GET", path_of("servers", server, "load"), into=LoadView)


def domain_references(uuid: str | None, name: str | None) -> list[str]:
    """What Berth may know a libvirt domain as: its UUID, or its name unless Nova made that up."""
    if uuid and name and _NOVAS_DOMAIN.fullmatch(name):
        return [uuid]
    return [reference for reference in (uuid, name) if reference]


def _batches(series: Iterable[Series]) -> Iterator[list[Series]]:
    batch: list[Series] = []
    size = 0
    for one in series:
        length = len(msgspec.json.encode(one)) + 1
        if batch and size + length > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(one)
        size += length
    if batch:
        yield batch
