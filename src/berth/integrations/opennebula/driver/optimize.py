"""The driver's `optimize`: mend broken rules, then balance or pack a cluster, with Berth's planner.

The planner's steps are meant to run in order, and it knows one group for each server. But oned
starts migrations side by side and checks none. So the planner only proposes: a move is kept if
the placer, which frees no source and knows every rule, can book it. Then the planner tries again.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.fleet.index.occupancy import Occupancy, Seat
from berth.integrations.opennebula.cloud import Cloud, Offer, Vm
from berth.integrations.opennebula.driver import place as driver
from berth.integrations.opennebula.driver.protocol import DriverPlan, Note
from berth.integrations.opennebula.placing.placer import Placer
from berth.integrations.opennebula.placing.roles import GroupMembership
from berth.integrations.opennebula.placing.snapshot import CPU, MEMORY, Snapshot
from berth.integrations.opennebula.placing.supplies import Supplies
from berth.model.errors import Invalid, quoted
from berth.model.names import DISABLED
from berth.model.records import Aggregate, Group, Membership, Record, Rule
from berth.model.schema.plans import MAX_MOVES, Rebalance, Repair
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from berth.planner.usage import capacity_of, enabled, in_use, used_of
from berth.scheduler import wording
from berth.scheduler.scoring import Strategy

_ROUNDS = 4
_SHARE_OF_TIME = 0.6  # Of what is left, for one round.
_PINNED = {"pinned": "true"}
_WEIGHTS = {"CPU_WEIGHT": CPU, "MEMORY_WEIGHT": MEMORY}
_MEASURED = ("CPU_USAGE_WEIGHT", "DISK_WEIGHT", "NET_WEIGHT", "PREDICTIVE")


def optimize(
    cloud: Cloud, offers: Mapping[int, Offer], cluster: int, strategy: Strategy, seconds: float
) -> DriverPlan:
    settings = cloud.drs.get(cluster, {})
    goal = _goal(settings)
    if all(host.cluster != cluster for host in cloud.hosts.values()):
        return DriverPlan([], [Note("WARN", None, f"The input has no host of cluster {cluster}.")])
    run = _Run(Snapshot(cloud), offers, cluster, strategy, goal.max_moves, seconds)
    before = run.figures()
    run.move_misplaced()
    if run.breached():
        run.pursue(Repair())
    run.pursue(goal)

    moves = wording.counted(len(run.placer.spots), "migration")
    notes = [Note("INFO", None, f"{moves}. Before: {before}. After: {run.figures()}.")]
    notes += [
        Note("WARN", None, f"Group {group.name} stays in breach.") for group in run.breached()
    ]
    notes += [Note("WARN", vm, f"It stays. {why}") for vm, why in sorted(run.stuck.items())]
    if ignored := [name for name in _MEASURED if _is_set(settings, name)]:
        message = f"Loads are allocations, not measurements. Not used: {', '.join(ignored)}."
        notes.append(Note("WARN", None, message))
    return DriverPlan(driver.actions_of(run.placer), [*notes, *driver.caveats(run.placer)])


def _goal(settings: Mapping[str, str]) -> Rebalance:
    """From the cluster's ONE_DRS."""
    policy, most = settings.get("POLICY", "balance").lower(), settings.get("MIGRATION_THRESHOLD")
    if policy not in ("balance", "pack"):
        raise Invalid(f"ONE_DRS/POLICY must be balance or pack, not {quoted(policy)}.")
    weighed = [name for weight, name in _WEIGHTS.items() if _is_set(settings, weight)]
    goal = Rebalance(aim="pack" if policy == "pack" else "even", resources=weighed or [CPU, MEMORY])
    if most is None:
        return goal
    if most != "-1" and not (most.isdecimal() and len(most) < 10):
        raise Invalid(f"ONE_DRS/MIGRATION_THRESHOLD must be a count or -1, not {quoted(most)}.")
    return replace(goal, max_moves=MAX_MOVES if most == "-1" else min(int(most), MAX_MOVES))


def _is_set(settings: Mapping[str, str], weight: str) -> bool:
    return bool(settings.get(weight, "").strip("0."))


class _Run:
    """`stuck` has the VMs that stay for a reason that their owners would not expect."""

    def __init__(
        self,
        snapshot: Snapshot,
        offers: Mapping[int, Offer],
        cluster: int,
        strategy: Strategy,
        max_moves: int,
        seconds: float,
    ) -> None:
        self._snapshot, self._strategy, self._max_moves = snapshot, strategy, max_moves
        self._deadline = time.monotonic() + seconds
        cloud = snapshot.cloud
        self._hosts = {id_ for id_, host in cloud.hosts.items() if host.cluster == cluster}
        inside = {
            hosts: hosts & self._hosts for hosts in {offer.hosts for offer in offers.values()}
        }
        offers = {vm: replace(offer, hosts=inside[offer.hosts]) for vm, offer in offers.items()}
        self.placer = Placer(snapshot, strategy, offers, Supplies(snapshot))
        self._servers = list(snapshot.fleet.servers.values())
        # A VM with a PCI device cannot migrate live, and `place` moves those marked RESCHED.
        vms = [
            vm
            for vm in map(cloud.vms.__getitem__, offers)
            if vm.host in self._hosts and vm.running and not (vm.pinned or vm.pci or vm.rescheduled)
        ]
        self.stuck = dict(driver.unverifiable(snapshot, vms))
        self.stuck |= {vm.id: why for vm in vms if (why := self.placer.obstacle(vm))}
        self._movable = {vm.id: vm for vm in vms if vm.id not in self.stuck}
        self._members: dict[Group, dict[int, GroupMembership]] = defaultdict(dict)
        for vm in cloud.vms:
            for tie in snapshot.ties(vm):
                self._members[tie.group][vm] = tie

    def move_misplaced(self) -> None:
        """Move each VM whose host its role or its traits rule out."""
        for vm in list(self._movable.values()):
            if self._moves_left and self._is_misplaced(vm):
                del self._movable[vm.id]
                if isinstance(outcome := self.placer.place(vm), str):
                    self.stuck[vm.id] = f"Its role or its traits rule out its host. {outcome}"

    def pursue(self, goal: Rebalance | Repair) -> None:
        for _ in range(_ROUNDS):
            seconds = (self._deadline - time.monotonic()) * _SHARE_OF_TIME
            if seconds <= 0 or not self._moves_left or not self._movable:
                return
            deadline = Deadline(seconds)
            plan = plan_moves(
                self._planned_fleet(),
                replace(goal, max_moves=self._moves_left),
                allowed=self._allowed(),
                strategy=self._strategy,
                deadline=deadline,
            )
            kept = [self._keep(int(move.server), int(move.target)) for move in plan.moves]
            if all(kept) or not any(kept):
                return

    def breached(self) -> list[Group]:
        """The groups that break a hard rule once the moves so far are made."""
        return [group for group in self._members if self._is_breached(group)]

    def figures(self) -> str:
        fleet = self._planned_fleet()
        counted = enabled(fleet)
        loads = [used_of(fleet, n) / np.maximum(capacity_of(fleet, n), 1) for n in (CPU, MEMORY)]
        highest = np.maximum(*loads)[counted].max(initial=0)
        busy = wording.counted(int((in_use(fleet) & counted).sum()), "host")
        return f"{busy} in use, highest load {highest:.0%}"

    @property
    def _moves_left(self) -> int:
        return self._max_moves - len(self.placer.spots)

    def _is_misplaced(self, vm: Vm) -> bool:
        snapshot, role = self._snapshot, self._snapshot.roles.get(vm.id)
        if role and (vm.host in role.never_hosts or vm.host not in (role.only_hosts or [vm.host])):
            return True
        return not snapshot.demand(vm).traits.accepts(snapshot.fleet.providers[str(vm.host)].traits)

    def _is_breached(self, group: Group) -> bool:
        hard = (rule for rule in group.rules if rule.hard)
        return any(self._occupancy(group, rule).breaches() for rule in hard)

    def _occupancy(self, group: Group, rule: Rule) -> Occupancy:
        """Unlike the placer's, it has each moving VM on its target alone."""
        snapshot, occupancy = self._snapshot, Occupancy(rule)
        domains = snapshot.fleet.labels.domains(rule.scope)
        for vm, tie in self._members[group].items():
            spot = self.placer.spots.get(vm)
            host = spot.host if spot else snapshot.cloud.vms[vm].host
            if host is not None:
                domain = int(domains[snapshot.rows[host]])
                occupancy.seat(str(vm), Seat(tie.partition, frozenset([domain])))
        return occupancy

    def _keep(self, vm: int, host: int) -> bool:
        if isinstance(self.placer.place(self._movable[vm], self.placer.only(host)), str):
            return False
        del self._movable[vm]
        return True

    def _allowed(self) -> dict[str, frozenset[str]]:
        ids = np.array([str(host.id) for host in self._snapshot.hosts], object)
        shared: dict[bytes, frozenset[str]] = {}
        allowed = {}
        for vm in self._movable.values():
            hosts = self.placer.open_to(vm)
            if (key := hosts.tobytes()) not in shared:
                shared[key] = frozenset(ids[hosts])
            allowed[str(vm.id)] = shared[key]
        return allowed

    def _planned_fleet(self) -> Fleet:
        """The cluster once the moves so far are made. Only VMs that may still move are unpinned."""
        fleet = self._snapshot.fleet
        records: list[Record] = [*fleet.all(Aggregate).values(), *self._groups()]
        for host in fleet.providers.values():
            outside = () if host.number in self._hosts else [DISABLED]
            records.append(replace(host, name=host.id, traits=host.traits.union(outside)))
        movable = set(map(str, self._movable))
        targets = {str(vm): str(spot.host) for vm, spot in self.placer.spots.items()}
        for server in self._servers:
            if server.demand and server.id in targets:
                server = replace(server, allocations={targets[server.id]: server.demand.resources})
            records.append(server if server.id in movable else replace(server, metadata=_PINNED))
        return Fleet(records)

    def _groups(self) -> Iterator[Record]:
        """As many whole groups as have no VM in common, those in breach first."""
        taken: set[int] = set()
        for group in dict.fromkeys([*self.breached(), *self._members]):
            members = self._members[group]
            if taken.isdisjoint(members):
                taken.update(members)
                yield group
                yield from (Membership(str(vm), group.id, t.partition) for vm, t in members.items())
