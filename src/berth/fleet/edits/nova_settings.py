"""Changing the scheduler options of the fleet's Nova."""

from msgspec.structs import replace

from berth.fleet.edits.flavors import put_flavor
from berth.fleet.nova.flavors import EXTRA_KEY, found_demand
from berth.fleet.nova.settings import CONFIG_ID, nova_settings
from berth.fleet.nova.specs import with_specs, without_specs
from berth.fleet.nova.spelling import spelling_of
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand
from berth.model.errors import at
from berth.model.names import check_class, check_trait
from berth.model.nova_settings import NovaSettings
from berth.model.records import Flavor, NovaConfig


def configure_nova(tx: Transaction, settings: NovaSettings) -> None:
    """Flavors are read again under the new options. Servers keep the demand that they have."""
    for index, alias in enumerate(settings.pci_aliases):
        with at("pci_aliases", index):
            check_class(alias.resource_class, (), allow_new=True)
            for trait in alias.traits:
                check_trait(trait, (), allow_new=True)
    before = nova_settings(tx.fleet)
    if settings == before:
        return
    tx.put(NovaConfig(CONFIG_ID, settings))
    for flavor in list(tx.fleet.all(Flavor).values()):
        with at("flavors", flavor.name):
            if (demand := _read_again(flavor, before, settings)) != flavor.demand:
                put_flavor(tx, replace(flavor, demand=demand))


def _read_again(flavor: Flavor, before: NovaSettings, now: NovaSettings) -> Demand:
    demand = flavor.demand
    if EXTRA_KEY in flavor.extra:
        return replace(found_demand(spelling_of(flavor, before), now), prefer=demand.prefer)
    return with_specs(without_specs(demand, before), dict(demand.specs), now)
