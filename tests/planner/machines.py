"""A pretend cloud for the applier: it knows where machines are, and objects to any breach."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager

from berth.cli.offline import _InProcess
from berth.client.mover import MoveFailed, Mover, MoveUncertain
from berth.client.plans import Plans
from berth.fleet.fleet import Fleet
from berth.model.names import DISABLED
from berth.model.records import Sequence
from berth.planner.deadline import Deadline
from berth.service.plans import search_process
from tests.support.server import InProcess


class Machines(Mover):
    """`where` has each guest's host, and `arriving` the target of those that are on their way."""

    def __init__(self, world, waived=()):
        self.world, self.waived = world, waived
        self.where, self.arriving = world.start(), {}
        self.disabled, self.maintained, self.calls = set(), [], []
        self.most_at_once = self.most_on_a_host = 0
        self.refuses = self.crashes = lambda request: False
        self.pause = lambda: None
        self._lock, self._running = threading.Lock(), []

    def start(self, move, with_group=False):
        world, guest, host = self.world, self.world.guests[move.name], self.world.hosts[move.target]
        assert self.where[move.name] == move.source
        assert move.name not in self.arriving
        assert DISABLED not in host.traits
        assert move.target not in self.disabled
        if move.how == "live":
            assert not guest.pinned
            assert world.hosts[guest.host].traits - {DISABLED} <= host.traits
        seats = [*self.where.items(), *self.arriving.items()]
        sizes = [world.guests[name].size for name, at in seats if at == move.target]
        for total, *amounts in zip(host.size, guest.size, *sizes, strict=True):
            assert sum(amounts) <= total
        for rule in () if guest.group in self.waived else world.groups.get(guest.group, ()):
            if not (with_group and rule.policy == "affinity"):
                assert world.admits(rule, move.name, move.target, seats)
        self.arriving[move.name] = move.target

    def finish(self, move):
        self.where[move.name] = self.arriving.pop(move.name, move.target)

    def move(self, request):
        with self._lock:
            self.calls.append((request.name, request.target))
            if request.resumed and request.target in (
                self.where[request.name],
                self.arriving.get(request.name),
            ):
                return self.finish(request)
            if not request.resumed and self.refuses(request):
                raise MoveFailed("It would not.")
            self.start(request, request.group is not None)
            self._running.append(request)
            hosts = Counter(h for each in self._running for h in (each.source, each.target))
            self.most_at_once = max(self.most_at_once, len(self._running))
            self.most_on_a_host = max(self.most_on_a_host, *hosts.values())
        self.pause()
        with self._lock:
            self._running.remove(request)
            if self.crashes(request):
                raise MoveUncertain("The applier died before the machine arrived.")
            self.finish(request)
            if self.crashes(request):
                raise MoveUncertain("The applier died after the machine arrived.")
        return None

    def disable_host(self, host, reason):
        self.disabled.add(host)

    def enable_host(self, host):
        self.disabled.remove(host)

    def maintain(self, request):
        with self._lock:
            assert request.host not in {*self.where.values(), *self.arriving.values()}
            self.maintained.append(request.host)

    def misbehave(self, seed):
        rng = random.Random(seed)
        self.refuses = lambda _: rng.random() < 0.3
        self.crashes = lambda _: rng.random() < 0.06
        self.pause = lambda: time.sleep(rng.random() / 100)


def search_here(job, records, go_on):
    """The search without its process, which would take longer to start than the search runs."""
    fleet = Fleet(record for table in records.values() for record in table)
    return search_process._search(fleet, job, Deadline(job.time_limit))


@contextmanager
def serving(world, folder):
    """The plans of a Berth that has this world recorded."""

    def record(tx):
        tx.trusted = True
        for each in [*world.fleet().records(), Sequence("Server", len(world.guests) + 1000)]:
            tx.put(each)

    with InProcess(folder) as berth:
        berth.service.store.write(record)
        with _InProcess(berth.http()._transport) as client:
            yield Plans(client)
