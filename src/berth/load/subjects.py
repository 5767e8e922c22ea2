"""The server or host that a series names, as its key in the history and its size."""

from collections.abc import Sequence
from itertools import compress, count
from operator import not_

import numpy as np

from berth.fleet.fleet import Fleet
from berth.fleet.index.arrays import Ints
from berth.load.history import keys_of
from berth.load.layout import host_size, server_size, tree_of
from berth.model.records import Provider, Server
from berth.model.schema.load import MEASURED

NOBODY = 0  # The key for a name that is unknown or ambiguous.
_WIDTH = 1 + len(MEASURED)
_UNKNOWN = np.full(_WIDTH, NOBODY, np.int64).tobytes()


class Subjects:
    """It remembers servers, since every round of readings names the same ones."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._servers: dict[str | None, bytes] = {}  # By the id or name that was sent.
        fleet.watch(self._changed, Server)

    def find(self, servers: Sequence[str | None], hosts: Sequence[str | None]) -> Ints:
        """A row for each series, which names either a server or a host."""
        rows = list(map(self._servers.get, servers))
        for index in list(compress(count(), map(not_, rows))):
            server, host = servers[index], hosts[index]
            rows[index] = self._server(server) if server else self._host(host or "")
        return np.frombuffer(b"".join(filter(None, rows)), np.int64).reshape(-1, _WIDTH)

    def _server(self, reference: str) -> bytes:
        fleet = self._fleet
        server = fleet.servers.get(reference)
        servers = [server] if server else fleet.named(Server, reference)
        if len(servers) != 1:
            return _UNKNOWN
        row = self._servers[reference] = _row(servers[0].id, server_size(servers[0]))
        return row

    def _host(self, reference: str) -> bytes:
        fleet = self._fleet
        host = fleet.providers.get(reference) or next(iter(fleet.named(Provider, reference)), None)
        if host is None or host.parent is not None:
            return _UNKNOWN
        return _row(host.id, host_size(tree_of(fleet, fleet.columns.rows[host.id])))

    def _changed(self, old: Server | None, new: Server | None) -> None:
        for server in filter(None, (old, new)):
            self._servers.pop(server.id, None)
            self._servers.pop(server.name, None)


def _row(id_: str, size: list[int]) -> bytes:
    return np.array([keys_of([id_]).item(), *size], np.int64).tobytes()
