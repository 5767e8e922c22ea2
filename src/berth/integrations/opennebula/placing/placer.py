"""Putting VMs to Berth's scheduler, one after another, and booking them in a snapshot."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from berth.fleet.index.arrays import Mask
from berth.fleet.index.occupancy import Occupancy, Seat
from berth.integrations.opennebula.cloud import Host, Offer, Vm
from berth.integrations.opennebula.placing.roles import GroupMembership
from berth.integrations.opennebula.placing.snapshot import Snapshot
from berth.integrations.opennebula.placing.supplies import Share, Supplies
from berth.model.demand import Demand
from berth.model.errors import quoted
from berth.model.records import HOST_SCOPE, Migration, Rule, Server
from berth.model.schema.decisions import Refusal
from berth.scheduler import wording
from berth.scheduler.filters.funnel import Funnel, restrictions_for
from berth.scheduler.request import Evaluation, ResolvedRequest, Restriction
from berth.scheduler.schedule import choose, feasible_hosts
from berth.scheduler.scoring import Strategy

# Under these a guest sees its first host's CPU, and cannot move to a lesser one while it runs.
_HOST_CPU_MODELS = ("host-passthrough", "host-model")


class Assignment(NamedTuple):
    host: int
    share: Share | None


class Placer:
    """A moving VM counts on both hosts. `spots` holds what has been booked, by VM."""

    def __init__(
        self,
        snapshot: Snapshot,
        strategy: Strategy,
        offers: Mapping[int, Offer],
        supplies: Supplies | None = None,
    ) -> None:
        self.snapshot, self.strategy, self.offers = snapshot, strategy, offers
        self.spots: dict[int, Assignment] = {}
        self._fleet, self._supplies = snapshot.fleet, supplies
        self._masks: dict[object, Mask] = {}
        self._native: dict[str, Occupancy] = {}
        self._out_of_sight: dict[str, Vm] = {}  # By group: a member on an unlisted host.
        for vm in snapshot.cloud.vms.values():
            self._seat(vm)
            if vm.host in snapshot.unlisted and (tie := snapshot.named_ties.get(vm.id)):
                self._out_of_sight[tie.group.id] = vm

    def place(self, vm: Vm, *more: Restriction) -> Assignment | str:
        """Book the best host, or say why there is none."""
        if obstacle := self.obstacle(vm):
            return obstacle
        request = self._request(vm, more)
        row = next(feasible_hosts(self._fleet, request, self.strategy), None)
        if row is not None:
            return self._book(vm, row)
        refusal = choose(self._fleet, request, self.strategy)
        assert isinstance(refusal, Refusal)
        # Owners read this, so it leaves out the nearest misses, which name hosts.
        counts = ", ".join(reason.message for reason in refusal.reasons)
        hosts = wording.counted(refusal.hosts, "host")
        return f"No host fits. Of {hosts}, {counts}." if counts else "No host is open to it."

    def place_regardless(self, vm: Vm, *more: Restriction) -> Assignment | None:
        """Book the least bad host: what its attributes require is only preferred."""
        request = self._request(vm, more)
        groups = tuple(replace(g, rules=tuple(map(_softened, g.rules))) for g in request.groups)
        for demand in request.demand, Demand(request.demand.resources):
            loose = ResolvedRequest(
                demand, groups, request.partition, request.member, request.restrictions
            )
            for row in feasible_hosts(self._fleet, loose, self.strategy):
                return self._book(vm, row)
        return None

    def open_to(self, vm: Vm) -> Mask:
        """The hosts that `place` could choose now."""
        evaluation = Evaluation.of(self._fleet, self._request(vm, ()))
        return Funnel.of(self._fleet.columns, restrictions_for(evaluation)).passed

    def unbook(self, vm: Vm) -> None:
        spot, id_ = self.spots.pop(vm.id), _booking_id(vm)
        self._fleet.set(Server, id_, None)
        if vm.host is not None:
            self._fleet.set(Migration, id_, None)
        if self._supplies and spot.share:
            self._supplies.give_back(vm, self.snapshot.rows[spot.host], spot.share)
        self._seat(vm)

    def only(self, host: int) -> Restriction:
        return Restriction("labels", self.snapshot.mask([host]), wording.being("not its target"))

    def obstacle(self, vm: Vm) -> str | None:
        """A reason that holds on every host."""
        if fault := self.snapshot.faults.get(vm.id):
            return fault
        tie = self.snapshot.named_ties.get(vm.id)
        if tie and (member := self._out_of_sight.get(tie.group.id)):
            for rule in tie.group.rules:
                if rule.hard and rule.scope != HOST_SCOPE and member.id != vm.id:
                    return (
                        f"VM {member.id} of group {quoted(tie.group.name)} is on a host whose"
                        f" {rule.scope} OpenNebula did not send. Install Berth's driver with"
                        " --opennebula-url so that it can look it up."
                    )
        return self._supplies.obstacle(vm) if self._supplies else None

    def occupancy(self, tie: GroupMembership, rule: Rule) -> Occupancy:
        return self._native.get(tie.group.id) or self._fleet.occupancy(tie.group.id, rule)

    def _offered(self, vm: Vm) -> Mask:
        hosts = self.offers[vm.id].hosts
        if hosts not in self._masks:
            self._masks[hosts] = self.snapshot.mask(hosts)
        return self._masks[hosts]

    def _fixed_restrictions(self, vm: Vm) -> Iterator[Restriction]:
        """Those that no booking changes."""
        snapshot = self.snapshot
        barred = wording.being("ruled out by its requirements or access rights")
        yield Restriction("labels", self._offered(vm), barred)
        if role := snapshot.roles.get(vm.id):
            phrase = wording.being(f"ruled out for role {role.name}")
            if role.only_hosts:
                yield Restriction("labels", snapshot.mask(role.only_hosts), phrase)
            if role.never_hosts:
                yield Restriction("labels", ~snapshot.mask(role.never_hosts), phrase)
        if features := vm.cpu_features:
            phrase = wording.lacking(f"the CPU features {', '.join(sorted(features))}")
            yield Restriction("traits", self._with_features(features), phrase)
        model, home = vm.cpu_model, snapshot.cloud.hosts.get(-1 if vm.host is None else vm.host)
        if model and model not in _HOST_CPU_MODELS:
            runs = self._where(model, lambda host: model in (host.cpu_models or [model]))
            yield Restriction("traits", runs, wording.lacking(f"the CPU model {model}"))
        elif model and home and vm.running:
            phrase = wording.lacking("CPU features that the guest started with")
            yield Restriction("traits", self._with_features(home.cpu_features), phrase)

    def _request(self, vm: Vm, more: Iterable[Restriction]) -> ResolvedRequest:
        snapshot, member = self.snapshot, str(vm.id)
        restrictions = [*self._fixed_restrictions(vm), *more]
        if vm.host is not None:
            elsewhere = ~snapshot.mask([vm.host])
            restrictions.insert(0, Restriction("labels", elsewhere, wording.being("its own host")))
        for group, partition in snapshot.native_ties.get(vm.id, ()):
            admits = self._native[group.id].admitting(member, partition, len(snapshot.hosts))
            restrictions.append(
                Restriction("group", admits, wording.barred_by(group, *group.rules))
            )
        if self._supplies:
            restrictions += self._supplies.restrictions(vm, self.offers[vm.id])
        named, partition = snapshot.named_ties.get(vm.id, (None, None))
        return ResolvedRequest(
            snapshot.demand(vm), (named,) if named else (), partition, member, tuple(restrictions)
        )

    def _book(self, vm: Vm, row: int) -> Assignment:
        host, id_ = self.snapshot.hosts[row].id, _booking_id(vm)
        if vm.host is not None:
            self._fleet.set(Migration, id_, Migration(id_, str(vm.id)))
        self._fleet.set(Server, id_, self.snapshot.server(vm, host, id_))
        share = self._supplies.take(vm, self.offers[vm.id], row) if self._supplies else None
        self.spots[vm.id] = Assignment(host, share)
        self._seat(vm)
        return self.spots[vm.id]

    def _seat(self, vm: Vm) -> None:
        for group, partition in self.snapshot.native_ties.get(vm.id, ()):
            if group.id not in self._native:
                self._native[group.id] = Occupancy(*group.rules)
            spot = self.spots.get(vm.id)
            hosts = (host for host in (vm.host, spot.host if spot else None) if host is not None)
            rows = frozenset(self.snapshot.rows[host] for host in hosts)
            self._native[group.id].seat(str(vm.id), Seat(partition, rows))

    def _with_features(self, features: frozenset[str]) -> Mask:
        return self._where(("features", features), lambda host: features <= host.cpu_features)

    def _where(self, key: object, passes: Callable[[Host], bool]) -> Mask:
        if key not in self._masks:
            self._masks[key] = np.array(list(map(passes, self.snapshot.hosts)), np.bool_)
        return self._masks[key]


def _booking_id(vm: Vm) -> str:
    return str(vm.id) if vm.host is None else f"{vm.id}/target"


def _softened(rule: Rule) -> Rule:
    return Rule("soft-anti-affinity" if rule.apart else "soft-affinity", rule.scope)
