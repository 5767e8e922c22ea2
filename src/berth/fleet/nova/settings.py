"""The scheduler options of the Nova that a fleet belongs to."""

from berth.fleet.fleet import Fleet
from berth.model.nova_settings import NovaSettings
from berth.model.records import NovaConfig

CONFIG_ID = "nova"

_NOT_TOLD = NovaSettings()


def nova_settings(fleet: Fleet) -> NovaSettings:
    config = fleet.all(NovaConfig).get(CONFIG_ID)
    return config.settings if config else _NOT_TOLD
