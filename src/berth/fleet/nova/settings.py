"""The scheduler options of the Nova that a fleet belongs to."""

from berth.fleet.fleet import Fleet
from berth.model.nova_settings import NovaSettings

_NOT_TOLD = NovaSettings()


def nova_settings(fleet: Fleet) -> NovaSettings:
    return _NOT_TOLD
