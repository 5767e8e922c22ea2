"""Which hosts have room for a VM's disks. OpenNebula 6 checks that only once it has an answer."""

from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Datastore, Offer, Vm
from berth.integrations.opennebula.placing.ranks import STOCK_CONF
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.storage import Storage
from berth.scheduler.request import Restriction

_ANY_LOCAL = -1


class DiskRoom:
    """Only a preference: Berth's user may not see every datastore that a VM's owner may use.

    If it sees no system datastore at all, each host's own disk is taken for one.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        stores = snapshot.cloud.datastores
        self._known = any(store.takes_vms for store in stores.values())
        if not self._known:
            clusters = frozenset(host.cluster for host in snapshot.hosts)
            stores = {_ANY_LOCAL: Datastore(_ANY_LOCAL, True, shared=False, clusters=clusters)}
        self._storage = Storage(snapshot, stores, STOCK_CONF)
        self._offer = Offer(frozenset(), frozenset(stores))

    def preference(self, vm: Vm) -> tuple[Restriction, ...]:
        """Nothing, unless some hosts have the room and some lack it."""
        asked = vm if self._known else replace(vm, datastore=None)
        restrictions = self._storage.restrictions(asked, self._offer)
        return tuple(step for step in restrictions if step.passes.any() and not step.passes.all())
