"""The followed clouds, and how old Berth's picture of each is."""

import time

from berth.fleet.sources import source_views
from berth.model.records import Source
from berth.model.schema.freshness import Sources
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.placement.identity import database_id


def list_sources(service: Service, caller: Caller) -> Sources:
    caller.require("reader")
    with service.store.read(Source) as fleet:
        views = source_views(fleet, time.time())
    return Sources(views, database_id(service))
