"""The whole fleet at a glance."""

from berth.fleet.overview import fleet_map
from berth.model.schema.overview import FleetMap
from berth.service.context.access import Caller
from berth.service.context.service import Service


def show_map(service: Service, caller: Caller) -> FleetMap:
    caller.require("service")
    with service.store.read() as fleet:
        return fleet_map(fleet)
