"""The followed clouds: how old Berth's picture of each is, and what each has refused."""

import time

from berth.fleet.edits.sources import note_refusal
from berth.fleet.lookup import find, find_host
from berth.fleet.sources import source_views
from berth.fleet.transaction import Transaction
from berth.model.errors import NotFound, quoted
from berth.model.records import Server, Source
from berth.model.schema.freshness import RefusalSpec, Sources
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.placement.identity import database_id


def list_sources(service: Service, caller: Caller) -> Sources:
    caller.require("reader")
    with service.store.read(Source) as fleet:
        views = source_views(fleet, time.time())
    return Sources(views, database_id(service))


def record_refusal(service: Service, caller: Caller, name: str, spec: RefusalSpec) -> None:
    caller.require("admin")

    def work(tx: Transaction) -> None:
        source = tx.fleet.all(Source).get(name)
        if source is None:
            raise NotFound(f"Berth follows no cloud named {quoted(name)}.")
        server, host = find(tx.fleet, Server, spec.server), find_host(tx.fleet, spec.host)
        note_refusal(tx, source, server.id, host.id)

    service.store.write(work)
