"""Which of its filters the fleet's Nova runs, and its other scheduler options."""

from berth.fleet.edits.nova_settings import configure_nova
from berth.fleet.nova.settings import nova_settings
from berth.model.nova_settings import NovaSettings
from berth.service.context.access import Caller
from berth.service.context.service import Service


def show(service: Service, caller: Caller) -> NovaSettings:
    caller.require("service")
    with service.store.read() as fleet:
        return nova_settings(fleet)


def replace(service: Service, caller: Caller, settings: NovaSettings) -> NovaSettings:
    caller.require("admin")
    service.store.write(lambda tx: configure_nova(tx, settings))
    return settings
