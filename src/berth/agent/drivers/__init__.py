"""Find drivers by name: Berth's own, and those of other packages."""

from collections.abc import Sequence
from importlib.metadata import EntryPoint, entry_points

from berth.agent.settings import AgentSettings
from berth.agent.tree import Driver, Node, ProviderTree
from berth.model.errors import BerthError, Invalid, Unavailable, did_you_mean, quoted

GROUP = "berth.drivers"
SAVED = ("file", "hyperv", "ironic", "vmware", "xenapi")
BUILT_IN = {
    "libvirt": "berth.agent.drivers.libvirt:LibvirtDriver",
    "linux": "berth.agent.drivers.linux:LinuxDriver",
} | dict.fromkeys(SAVED, "berth.agent.drivers.saved:SavedDriver")


def load_drivers(settings: AgentSettings) -> list[Driver]:
    known = {point.name: point for point in entry_points(group=GROUP)}
    known |= {name: EntryPoint(name, target, GROUP) for name, target in BUILT_IN.items()}
    drivers = []
    for name in settings.drivers:
        if name not in known:
            advice = did_you_mean(name, known) or f" Choose from {', '.join(sorted(known))}."
            raise Invalid(f"Unknown driver {quoted(name)}.{advice}")
        try:
            # Others get only their own options, so that the settings are free to change.
            given = settings if name in BUILT_IN else dict(settings.options)
            drivers.append(known[name].load()(given))
        except BerthError:
            raise
        except Exception as error:
            raise Invalid(f"The driver {name} could not be loaded: {error!r}.") from error
    return drivers


def probe(name: str, drivers: Sequence[Driver]) -> ProviderTree:
    """Return the whole tree or raise, so that half a probe is never reported."""
    tree = ProviderTree(Node(name))
    for driver in drivers:
        try:
            driver.update_provider_tree(tree)
        except BerthError:
            raise
        except Exception as error:
            cause = str(error) or repr(error)
            raise Unavailable(f"{type(driver).__name__} could not probe: {cause}") from error
    return tree
