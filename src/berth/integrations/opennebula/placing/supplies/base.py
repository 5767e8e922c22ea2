"""What every kind of supply does."""

from collections.abc import Iterator
from typing import Protocol

from berth.fleet.index.arrays import Mask
from berth.integrations.opennebula.cloud import Offer, Vm
from berth.scheduler import wording
from berth.scheduler.request import Restriction


class HostSupply(Protocol):
    """Nothing that a moving VM leaves behind is counted as free: the move may come last."""

    def obstacle(self, vm: Vm, offer: Offer) -> str | None:
        """A reason that holds on every host."""
        return None

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        """Which hosts can supply the VM now."""

    def take(self, vm: Vm, offer: Offer, row: int) -> None:
        """Supply the VM on a host that passed the restrictions."""

    def give_back(self, vm: Vm, row: int) -> None:
        """Undo `take`."""


def needing(passes: Mask, what: str) -> Restriction:
    return Restriction("capacity", passes, wording.lacking(what))
