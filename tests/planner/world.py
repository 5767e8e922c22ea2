"""Small fleets as plain data, with the rules written out again as a second opinion."""

import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import product

from berth.fleet.fleet import Fleet
from berth.fleet.fleet_file import apply_fleet
from berth.fleet.transaction import Transaction
from berth.model.demand import Demand, TraitFilter
from berth.model.names import DISABLED
from berth.model.records import (
    Aggregate,
    Flavor,
    Group,
    Inventory,
    Membership,
    Provider,
    Rule,
    Server,
)
from berth.model.schema.specs import FleetSpec, Request
from berth.model.validation import convert
from berth.planner.moves import steps
from berth.scheduler.book import read_request

AVX, AVX2 = "HW_CPU_X86_AVX", "HW_CPU_X86_AVX2"
CLASSES = ("VCPU", "MEMORY_MB")
RULES = [
    (Rule("anti-affinity"),),
    (Rule("anti-affinity", "rack"),),
    (Rule("anti-affinity", "rack", max=2),),
    (Rule("affinity", "rack"),),
    (Rule("affinity"),),
    (Rule("affinity", "rack"), Rule("anti-affinity")),
    (Rule("anti-affinity", "rack"), Rule("anti-affinity", "feed", max=2)),
]


@dataclass
class Host:
    size: tuple
    rack: str = "r0"
    feed: str = "f0"
    traits: frozenset = frozenset()


@dataclass
class Guest:
    size: tuple
    host: str
    group: str | None = None
    partition: str | None = None
    pinned: bool = False
    traits: frozenset = frozenset()


@dataclass
class World:
    """A `state` maps each guest's name to its host's. Names serve as ids."""

    hosts: dict
    guests: dict = field(default_factory=dict)
    groups: dict = field(default_factory=dict)

    def start(self):
        return {name: guest.host for name, guest in self.guests.items()}

    def fleet(self):
        records = [Flavor("large", 1, "large", Demand(dict.fromkeys(CLASSES, 7)))]
        labels = {(k, getattr(host, k)) for host in self.hosts.values() for k in ("rack", "feed")}
        for number, (key, value) in enumerate(sorted(labels)):
            records.append(Aggregate(value, number, value, {key: value}))
        for number, (name, host) in enumerate(self.hosts.items(), 1):
            stock = dict(zip(CLASSES, map(Inventory, host.size), strict=True))
            joined = frozenset([host.rack, host.feed])
            records.append(Provider(name, number, name, None, 0, stock, host.traits, joined))
        for number, (name, rules) in enumerate(self.groups.items()):
            records.append(Group(name, number, name, "p", "u", rules))
        for number, (name, guest) in enumerate(self.guests.items(), 1):
            amounts = dict(zip(CLASSES, guest.size, strict=True))
            demand = Demand(amounts, TraitFilter(guest.traits))
            fields = {"name": name, "demand": demand, "metadata": {"pinned": str(guest.pinned)}}
            records.append(Server(name, number, "p", "u", {guest.host: amounts}, **fields))
            if guest.group:
                records.append(Membership(name, guest.group, guest.partition))
        return Fleet(records)

    def used(self, state, host):
        sizes = [self.guests[name].size for name, at in state.items() if at == host]
        return [sum(size[index] for size in sizes) for index in range(len(CLASSES))]

    def has_room(self, state, host, size):
        triples = zip(self.used(state, host), size, self.hosts[host].size, strict=True)
        return all(used + more <= total for used, more, total in triples)

    def domain(self, rule, host):
        return host if rule.scope == "host" else getattr(self.hosts[host], rule.scope)

    def members(self, group):
        return [name for name, guest in self.guests.items() if guest.group == group]

    def unit(self, name):
        return (self.guests[name].partition,) if self.guests[name].partition else name

    def admits(self, rule, name, target, seats):
        """`seats` are (guest, host) pairs; a guest that is moving has two."""
        domain, members = self.domain(rule, target), self.members(self.guests[name].group)
        there = {n for n, host in seats if n in members and self.domain(rule, host) == domain}
        if name in there:
            return True
        if rule.policy == "affinity":
            return bool(there) or not any(n in members and n != name for n, _ in seats)
        units = set(map(self.unit, there))
        return self.unit(name) in units or len(units) < rule.max

    def fault(self, state, step):
        """Why a step, given as {guest: target}, may not be taken; None if it may."""
        both, seats = dict(state), list(state.items())
        for name, target in step.items():
            guest, host = self.guests[name], self.hosts[target]
            if guest.pinned or state[name] != guest.host or target == guest.host:
                return "pinned, moved twice or not moved"
            if DISABLED in host.traits:
                return "disabled"
            if not (self.hosts[guest.host].traits - {DISABLED}) | guest.traits <= host.traits:
                return "traits"
            arrived = [self.guests[n].size for n, at in step.items() if at == target]
            if not self.has_room(
                both, target, [sum(sizes) for sizes in zip(*arrived, strict=True)]
            ):
                return "capacity"
            for rule in self.groups.get(guest.group, ()):
                if len(step) > 1 and rule.policy == "affinity":
                    after = {
                        self.domain(rule, (state | step)[n]) for n in self.members(guest.group)
                    }
                    if len(after) > 1:
                        return "group torn apart"
                elif not self.admits(rule, name, target, seats):
                    return "rule"
            seats.append((name, target))
        return None

    def replay(self, plan):
        """The end state of a plan in which no server moves twice."""
        state = self.start()
        for step in plan.steps:
            assert all(state[move.server] == move.source for move in step.moves)
            assert (step.group is not None) == (len(step.moves) > 1)
            moves = {move.server: move.target for move in step.moves}
            assert self.fault(state, moves) is None, step
            state |= moves
        return state

    def reachable(self, max_moves, closed=()):
        """Every state that some plan leads to, with its number of moves."""
        targets = [host for host in self.hosts if host not in closed]
        gangs = [
            self.members(group)
            for group, rules in self.groups.items()
            if any(rule.policy == "affinity" for rule in rules) and len(self.members(group)) > 1
        ]
        options = [{name: target} for name in self.guests for target in targets]
        for gang in gangs:
            options += [
                dict(zip(gang, hosts, strict=True)) for hosts in product(targets, repeat=len(gang))
            ]
        found, seen = [(self.start(), 0)], set()
        for state, moves in found:
            for step in options:
                key = tuple((state | step).values())
                if (
                    key not in seen
                    and moves + len(step) <= max_moves
                    and not self.fault(state, step)
                ):
                    seen.add(key)
                    found.append((state | step, moves + len(step)))
        return found

    def peak(self, state):
        return max(
            -(-100 * used // total)
            for name, host in self.hosts.items()
            if DISABLED not in host.traits
            for used, total in zip(self.used(state, name), host.size, strict=True)
        )

    def out_of_place(self, state):
        total = 0
        for group, rules in self.groups.items():
            for rule in rules:
                seats = [(self.domain(rule, state[name]), name) for name in self.members(group)]
                if rule.policy == "affinity":
                    total += len(seats) - max(Counter(d for d, _ in seats).values(), default=0)
                else:
                    loads = Counter(d for d, _ in {(d, self.unit(name)) for d, name in seats})
                    total += sum(max(load - rule.max, 0) for load in loads.values())
        return total


def fleet_of(**sections):
    fleet = Fleet()
    with Transaction(fleet) as tx:
        apply_fleet(tx, convert(sections, FleetSpec), "p", "u")
    return fleet


def host(name, vcpus=32, gb=128, traits=(), **labels):
    resources = {"VCPU": vcpus, "MEMORY_MB": gb * 1024}
    return {"name": name, "resources": resources, "traits": list(traits), "labels": labels}


def server(name, on, vcpus=2, gb=8, **more):
    return {"name": name, "host": on, "resources": {"VCPU": vcpus, "MEMORY_MB": gb * 1024}} | more


def group(name, policy="anti-affinity", scope="host"):
    return {"name": name, "rules": [{"policy": policy, "scope": scope}]}


def targets(plan):
    return [move.target for move in plan.moves]


def order_of(fleet, **request):
    return read_request(fleet, convert({"name": "x", **request}, Request), "p", "u")


def carry_out(fleet, plan):
    """As the applier does, with every write checked."""
    for step in plan.steps:
        with Transaction(fleet) as tx:
            for server, allocations in steps.check_step(fleet, step).items():
                steps.hold(tx, fleet.servers[server], allocations)
            tx.trusted = step.group is not None
        for move in step.moves:
            with Transaction(fleet) as tx:
                steps.confirm(tx, move.server, move.how)


def generate(seed, hosts, guests, *, breaches=False):
    rng = random.Random(seed)
    world = World({}, groups={f"g{n}": rng.choice(RULES) for n in range(max(2, guests // 5))})
    for number in range(hosts):
        traits = rng.choice([{AVX}, {AVX}, {AVX}, {AVX, AVX2}])
        if number and rng.random() < 0.05:
            traits = traits | {DISABLED}
        rack, feed = f"r{rng.randrange(max(2, hosts // 3))}", f"f{rng.randrange(2)}"
        size = (rng.choice([8, 10, 12]), rng.choice([8, 10, 12]))
        world.hosts[f"h{number}"] = Host(size, rack, feed, frozenset(traits))
    for number in range(guests):
        name, state = f"s{number}", world.start()
        group = rng.choice([None, *world.groups]) if rng.random() < 0.7 else None
        partition = rng.choice([None, None, "a", "b"]) if group else None
        guest = Guest(
            (rng.randint(1, 6), rng.randint(1, 6)), "", group, partition, rng.random() < 0.08
        )
        options = [host for host in world.hosts if world.has_room(state, host, guest.size)]
        world.guests[name] = guest
        for rule in () if breaches else world.groups.get(group, ()):
            options = [host for host in options if world.admits(rule, name, host, state.items())]
        if options:
            guest.host = rng.choice(options)
        else:
            del world.guests[name]
    return world
