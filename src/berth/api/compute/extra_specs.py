"""The former names of what `berth.fleet.nova` now does."""

from functools import partial

from berth.fleet.nova import spelling
from berth.fleet.nova.flavors import NovaFlavor as Spelling
from berth.fleet.nova.flavors import nova_demand
from berth.model.nova_settings import NovaSettings

__all__ = ["Spelling", "derive", "to_demand"]

to_demand = partial(nova_demand, settings=NovaSettings())
derive = partial(spelling.derive, settings=NovaSettings())
