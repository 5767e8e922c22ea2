"""The driver's `optimize`: mend broken rules, then balance or pack a cluster, with Berth's planner.

The planner's steps are meant to run in order, but oned starts migrations side by side and checks
none. So the planner only proposes: a move is kept if the scheduler admits it on a snapshot in which
no source is freed. Then the planner tries again.
"""

import time
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.integrations.opennebula.cloud import Cloud, Offer, Vm
from berth.integrations.opennebula.driver.one_drs import OneDrs
from berth.integrations.opennebula.driver.planning import DriverPlacer
from berth.integrations.opennebula.driver.protocol import PLACEMENT_PLAN, DriverPlan, Note
from berth.integrations.opennebula.placing.ranks import HOST_POLICIES, STOCK_CONF, RankConf
from berth.integrations.opennebula.placing.snapshot import CPU, MEMORY
from berth.load.expected import ExpectedLoad
from berth.model.errors import quoted
from berth.model.names import DISABLED
from berth.model.prose import counted
from berth.model.records import Group, Provider, Record, Server
from berth.model.schema.plans import Plan, Rebalance, Repair
from berth.planner.deadline import Deadline
from berth.planner.moves.goals import plan_moves
from berth.planner.moves.measured import plan_by_load
from berth.planner.usage import capacity_of, enabled, in_use, used_of
from berth.scheduler.scoring import Strategy

_CLASSES: list[str] = [CPU, MEMORY]
_DEAD_BAND = 5  # Points of measured load between two hosts, within which readings only wobble.
_ROUNDS = 4
_SHARE_OF_TIME = 0.6  # Of what is left, for one round.


def optimize(
    cloud: Cloud,
    offers: Mapping[int, Offer],
    cluster: int,
    strategy: Strategy | None,
    seconds: float,
    conf: RankConf = STOCK_CONF,
) -> DriverPlan:
    """Plan migrations in one cluster. Unless its ONE_DRS says, it packs only if `place` does."""
    packs = strategy.name == "pack" if strategy else conf.hosts == HOST_POLICIES["packing"]
    drs = OneDrs.read(cloud.drs.get(cluster, {}), pack_by_default=packs)
    hosts = frozenset(id_ for id_, host in cloud.hosts.items() if host.cluster == cluster)
    if not hosts:
        return DriverPlan([], [Note("WARN", None, f"The input has no host of cluster {cluster}.")])
    inside = {offered: offered & hosts for offered in {offer.hosts for offer in offers.values()}}
    offers = {vm: replace(offer, hosts=inside[offer.hosts]) for vm, offer in offers.items()}
    placer = DriverPlacer(cloud, offers, strategy, conf)
    running = [vm for vm in map(cloud.vms.__getitem__, offers) if vm.host in hosts and vm.running]
    unmeasured = sum(vm.usage is None for vm in running)
    if drs.measures and unmeasured < len(running):
        use = {str(vm.id): drs.expected_use(vm) for vm in cloud.vms.values()}
        goal = Rebalance(by="measured", resources=drs.resources or [CPU], tolerance=_DEAD_BAND)
    else:
        use = {}
        goal = Rebalance(aim="pack" if drs.pack else "even", resources=drs.resources or _CLASSES)
    run = _Optimization(placer, hosts, use, drs.max_moves, seconds)
    before = run.figures()
    run.move_misplaced()
    if run.breached():
        run.pursue(Repair(), strategy)
    run.pursue(goal)

    moves = counted(len(placer.targets), "migration")
    notes = [Note("INFO", None, f"{moves}. Before: {before}. After: {run.figures()}.")]
    if drs.measures and unmeasured:
        lack = f"{unmeasured:,} of {len(running):,} VMs have no reading, so their bookings count."
        notes.append(Note("INFO", None, lack))
    notes += [Note("WARN", None, f"Group {g.name} stays in breach.") for g in run.breached()]
    notes += [Note("WARN", None, f"ONE_DRS/{sentence}") for sentence in drs.unused]
    notes += [Note("WARN", vm, f"It stays. {why}") for vm, why in sorted(run.stuck.items())]
    return DriverPlan(placer.actions(), [*notes, *placer.caveats()])


class _Optimization:
    """The moves so far.

    `stuck` says why a VM stays, where its owner would not expect it. With `expected_use`, by VM
    and class, load is measured and not booked.
    """

    def __init__(
        self,
        placer: DriverPlacer,
        hosts: frozenset[int],
        expected_use: Mapping[str, Mapping[str, float]],
        max_moves: int,
        seconds: float,
    ) -> None:
        self._placer, self._snapshot, self._hosts = placer, placer.snapshot, hosts
        self._expected_use, self._max_moves = expected_use, max_moves
        self._deadline = time.monotonic() + seconds
        self._as_found = self._snapshot.fleet.records()
        self._planned: Fleet | None = None
        # A VM with a PCI device cannot migrate live, and `place` moves those marked RESCHED.
        vms = [
            vm
            for vm in map(self._snapshot.cloud.vms.__getitem__, placer.offers)
            if vm.host in hosts and vm.running
            if not (vm.blocked or vm.pci or vm.rescheduled or vm.other_hosts)
        ]
        unsettled = dict(self._groups_with_unseen_actions())
        self.stuck = {vm.id: why for vm in vms if (why := self._why_stuck(vm, unsettled))}
        self._movable = {vm.id: vm for vm in vms if vm.id not in self.stuck}

    def move_misplaced(self) -> None:
        """Move each VM whose host its role or its traits rule out."""
        for vm in list(self._movable.values()):
            if self._moves_left and self._placer.is_misplaced(vm):
                if reason := self._placer.place(vm):
                    self.stuck[vm.id] = f"Its role or its traits rule out its host. {reason}"
                self._settle(vm.id)

    def pursue(self, goal: Rebalance | Repair, strategy: Strategy | None = None) -> None:
        for _ in range(_ROUNDS):
            seconds = (self._deadline - time.monotonic()) * _SHARE_OF_TIME
            if seconds <= 0 or not self._moves_left or not self._movable:
                return
            plan = self._propose(replace(goal, max_moves=self._moves_left), strategy, seconds)
            kept = [self._keep(int(move.server), int(move.target)) for move in plan.moves]
            if all(kept) or not any(kept):
                return

    def breached(self) -> list[Group]:
        """The groups that break a hard rule once the moves so far are made."""
        fleet = self._planned_fleet()
        return [
            group
            for group in self._snapshot.groups.all()
            if any(fleet.occupancy(group.id, r).breaches() for r in group.rules if r.hard)
        ]

    def figures(self) -> str:
        fleet = self._planned_fleet()
        in_service = enabled(fleet)
        loads = [used_of(fleet, n) / np.maximum(capacity_of(fleet, n), 1) for n in _CLASSES]
        highest = np.maximum(*loads)[in_service].max(initial=0)
        busy = counted(int((in_use(fleet) & in_service).sum()), "host")
        summary = f"{busy} in use, highest load {highest:.0%}"
        if not self._expected_use:
            return summary
        expected = self._expected()
        cpu = expected.by_host()[:, 0, 0] / expected.totals[:, 0]
        return f"{summary}, highest measured CPU {cpu[in_service].max(initial=0):.0%}"

    @property
    def _moves_left(self) -> int:
        return self._max_moves - len(self._placer.targets)

    def _propose(self, goal: Rebalance | Repair, strategy: Strategy | None, seconds: float) -> Plan:
        fleet, allowed, deadline = self._planned_fleet(), self._allowed(), Deadline(seconds)
        if isinstance(goal, Rebalance) and goal.by == "measured":
            return plan_by_load(fleet, goal, self._expected(), allowed=allowed, deadline=deadline)
        return plan_moves(fleet, goal, allowed=allowed, strategy=strategy, deadline=deadline)

    def _expected(self) -> ExpectedLoad:
        return ExpectedLoad.given(self._planned_fleet(), _CLASSES, self._expected_use)

    def _groups_with_unseen_actions(self) -> Iterator[tuple[Group, int]]:
        """Without the driver's log, a member that waits may have been given any host."""
        if PLACEMENT_PLAN not in self._snapshot.cloud.plans:
            for vm in self._snapshot.cloud.vms.values():
                for group in self._snapshot.groups.of(vm.id) if vm.waiting else ():
                    if any(rule.hard for rule in group.rules):
                        yield group, vm.id

    def _why_stuck(self, vm: Vm, unsettled: Mapping[Group, int]) -> str | None:
        for group in self._snapshot.groups.of(vm.id) if unsettled else ():
            if group in unsettled:
                return f"VM {unsettled[group]} of group {quoted(group.name)} is being placed."
        if vm.topology:
            return "It is tied to NUMA nodes, and is moved only when it is rescheduled."
        return self._placer.obstacle(vm) or self._placer.bound_by_cpu(vm)

    def _keep(self, vm: int, host: int) -> bool:
        placer = self._placer
        if vm not in self._movable or placer.place(self._movable[vm], placer.only(host)):
            return False
        self._settle(vm)
        return True

    def _settle(self, vm: int) -> None:
        del self._movable[vm]
        self._planned = None

    def _allowed(self) -> dict[str, frozenset[str]]:
        ids = np.array([str(host.id) for host in self._snapshot.hosts], object)
        by_kind: dict[object, frozenset[str]] = {}
        by_mask: dict[bytes, frozenset[str]] = {}
        allowed = {}
        for vm in self._movable.values():
            if (kind := self._placer.kind(vm)) not in by_kind:
                hosts = self._placer.open_to(vm)
                if (key := hosts.tobytes()) not in by_mask:
                    by_mask[key] = frozenset(ids[hosts])
                by_kind[kind] = by_mask[key]
            allowed[str(vm.id)] = by_kind[kind]
        return allowed

    def _planned_fleet(self) -> Fleet:
        """The cluster once the moves so far are made. Only VMs that may still move are unpinned."""
        if self._planned is None:
            self._planned = Fleet(map(self._as_planned, self._as_found))
        return self._planned

    def _as_planned(self, record: Record) -> Record:
        if isinstance(record, Provider):
            outside = () if record.number in self._hosts else [DISABLED]
            return replace(record, name=record.id, traits=record.traits.union(outside))
        if not isinstance(record, Server):
            return record
        vm = record.number if record.id == str(record.number) else -1
        if vm in self._movable:
            return replace(record, cpu_traits=frozenset())  # `_allowed` has judged its CPU.
        allocations = record.allocations
        if record.demand and vm in self._placer.targets:
            allocations = {str(self._placer.targets[vm]): record.demand.resources}
        return replace(record, allocations=allocations, pinned="It stays.")
