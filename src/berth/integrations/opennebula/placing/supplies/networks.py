"""Leases for the NICs whose network the scheduler chooses."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from berth.fleet.index.arrays import Ints
from berth.integrations.opennebula.cloud import Offer, Vm
from berth.integrations.opennebula.placing.ranks import RankConf, figure_in, rank_or
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies.base import HostSupply, needing
from berth.scheduler.request import Restriction

_MOST_NICS = 256


class Networks(HostSupply):
    """`chosen` has, for each VM that was supplied, a network for each automatic NIC."""

    def __init__(self, snapshot: Snapshot, conf: RankConf) -> None:
        self.chosen: dict[int, dict[int, int]] = {}
        self._networks, self._conf = snapshot.cloud.networks, conf
        self._clusters: Ints = np.array([host.cluster for host in snapshot.hosts], np.int64)
        self._leased = Counter[int]()

    def obstacle(self, vm: Vm, offer: Offer) -> str | None:
        too_many = vm.host is None and len(offer.networks) > _MOST_NICS
        return f"It has over {_MOST_NICS} automatic NICs." if too_many else None

    def restrictions(self, vm: Vm, offer: Offer) -> Iterator[Restriction]:
        if vm.host is None and offer.networks:
            clusters = np.unique(self._clusters).tolist()
            served = [id_ for id_ in clusters if self._choose(vm, offer, id_) is not None]
            different = self._conf.different_networks and len(offer.networks) > 1
            what = "a different network" if different else "a network"
            yield needing(
                np.isin(self._clusters, served), f"{what} with a free lease for each automatic NIC"
            )

    def take(self, vm: Vm, offer: Offer, row: int) -> None:
        chosen = self._choose(vm, offer, int(self._clusters[row])) if vm.host is None else None
        self.chosen[vm.id] = chosen or {}
        self._leased.update(self.chosen[vm.id].values())

    def give_back(self, vm: Vm, row: int) -> None:
        self._leased.subtract(self.chosen.pop(vm.id).values())

    def _choose(self, vm: Vm, offer: Offer, cluster: int) -> dict[int, int] | None:
        """Give each NIC its best network with room. If it has none, an earlier NIC makes way."""
        options = {nic: self._ranked(vm, nic, ids, cluster) for nic, ids in offer.networks.items()}
        chosen: dict[int, int] = {}

        def has_room(network: int) -> bool:
            most = min(self._free(network), 1 if self._conf.different_networks else len(options))
            return sum(taken == network for taken in chosen.values()) < most

        def connect(nic: int, tried: set[int]) -> bool:
            if (best := next(filter(has_room, options[nic]), None)) is not None:
                chosen[nic] = best
                return True
            for network in options[nic]:
                if network not in tried:
                    tried.add(network)
                    rivals = [other for other, taken in chosen.items() if taken == network]
                    if any(other != nic and connect(other, tried) for other in rivals):
                        chosen[nic] = network
                        return True
            return False

        return chosen if all(connect(nic, set()) for nic in sorted(options)) else None

    def _ranked(self, vm: Vm, nic: int, offered: frozenset[int], cluster: int) -> list[int]:
        rank = rank_or(vm.nic_ranks.get(nic, ""), self._conf.networks)

        def order(id_: int) -> tuple[float, int, int]:
            figures, leased = self._networks[id_].figures, self._leased[id_]
            value = rank.of(lambda n: figure_in(figures, n) + leased * (n == "USED_LEASES"))
            return -float(value), -self._free(id_), id_

        known = offered & self._networks.keys()
        return sorted((id_ for id_ in known if cluster in self._networks[id_].clusters), key=order)

    def _free(self, network: int) -> int:
        return self._networks[network].free_leases - self._leased[network]
