"""oned's XML-RPC interface, and the scheduler of OpenNebula 6.10."""

import json
import struct
import xmlrpc.client
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from tests.support.opennebula import pools
from tests.support.opennebula.world import World, usage
from tests.support.stub_service import stub_service

CREDENTIALS = "berth:s3cret"
POOLS = {
    ("one.hostpool.info",): pools.host_pool,
    ("one.clusterpool.info",): pools.cluster_pool,
    ("one.vmpool.infoextended", -2, -1, -1, -1): pools.vm_pool,
    ("one.vmgrouppool.info", -2, -1, -1): pools.group_pool,
    ("one.datastorepool.info",): pools.datastore_pool,
    ("one.hostpool.monitoring", 0): pools.host_monitoring,
    ("one.vmpool.monitoring", -2, 0): pools.vm_monitoring,
}


@contextmanager
def oned(world, before_reply=lambda method: None, forbidden=()):
    """Yield the XML-RPC address of a daemon that shows this world."""

    def respond(_, body):
        (session, *arguments), method = xmlrpc.client.loads(body)
        if session != CREDENTIALS:
            result = [False, f"[{method}] User couldn't be authenticated, aborting call.", 256]
        elif method in forbidden:
            result = [False, f"[{method}] User [2] : Not authorized to perform USE.", 512]
        elif method == "one.cluster.info":
            result = [True, pools.cluster_info(world, *arguments), 0]
        else:
            result = [True, POOLS[method, *arguments](world), 0]
        reply = xmlrpc.client.dumps((result,), methodresponse=True).encode()
        before_reply(method)
        return reply

    with stub_service(respond) as url:
        yield f"{url}RPC2"


@dataclass
class Scheduler:
    """`post` takes a request's body and returns the reply's, or None if the call failed.

    `sent` lists the attributes of sched.conf. A deploy of a VM in `failing` fails once.
    """

    world: World
    post: object
    sent: tuple = ()
    max_vm: int = 5000
    max_dispatch: int = 30
    max_host: int = 1
    piece: int = 16_200
    failing: set = field(default_factory=set)
    by_own_rank: list = field(default_factory=list)
    replies: list = field(default_factory=list)

    def run(self, most_cycles=200):
        """Run until a cycle dispatches nothing. Return how many each cycle dispatched."""
        counts = []
        while len(counts) < most_cycles and (dispatched := self.cycle()):
            counts.append(dispatched)
        return counts

    def cycle(self):
        waiting, candidates, needs = self._match()
        if not waiting:
            return 0
        answers = self._read(self.post(self._body(waiting, candidates, needs)), candidates)
        waiting.sort(key=lambda vm: (-float(vm.attributes.get("USER_PRIORITY", 0)), vm.id))
        deploys = Counter()
        for vm in waiting:
            if self.max_dispatch and deploys.total() >= self.max_dispatch:
                break
            for host in [answers[vm.id]] if vm.id in answers else reversed(candidates[vm.id]):
                if deploys[host] < self.max_host and self._deploy(vm, host, needs[vm.id]):
                    deploys[host] += 1
                    self.by_own_rank += [vm.id] * (vm.id not in answers)
                    break
        return deploys.total()

    def request(self):
        return self._body(*self._match())

    def _match(self):
        """Judge each VM alone. The default rank prefers the host with the fewest VMs."""
        world = self.world
        self._residents = world.residents()
        self._used = {host: usage(self._residents[host]) for host in world.hosts}
        self._rivals = defaultdict(set)
        for one, other in (pair for group in world.groups for pair in group.pairs_apart()):
            self._rivals[one].add(other)
            self._rivals[other].add(one)
        waiting = [vm for _, vm in sorted(world.vms.items()) if vm.waiting]
        waiting = waiting[-self.max_vm :]  # The pool comes newest first, so the oldest are cut.
        needs = {vm.id: usage([vm]) for vm in waiting}
        only = self._affined_hosts(needs)
        ranked = sorted(world.hosts, key=lambda host: -len(self._residents[host]))
        roomy = cache(lambda need: {host for host in world.hosts if self._fits(host, need)})
        candidates = {}
        for vm in waiting:
            hosts = roomy(needs[vm.id]).intersection(world.allowed_hosts(vm)) - self._barred(vm)
            hosts &= only.get(vm.id, hosts)
            candidates[vm.id] = [host for host in ranked if host in hosts]
        return waiting, candidates, needs

    def _affined_hosts(self, needs):
        """Until one member runs, the first carries the demand of all and the others get no host."""
        only = {}
        for together in (vms for group in self.world.groups for vms in group.sets_together()):
            hosts = {self.world.vms[vm].host for vm in together} - {None}
            waiting = sorted(together & needs.keys())
            if not hosts and waiting:
                leader, *waiting = waiting
                needs[leader] = usage([self.world.vms[vm] for vm in (leader, *waiting)])
                needs.update(dict.fromkeys(waiting, (0, 0)))
            only.update(dict.fromkeys(waiting, hosts))
        return only

    def _fits(self, host, need):
        (cpu, memory), limits = self._used[host], self.world.hosts[host]
        return cpu + need[0] <= limits.cpu and memory + need[1] <= limits.memory

    def _barred(self, vm):
        return {self.world.vms[rival].host for rival in self._rivals[vm.id]}

    def _body(self, waiting, candidates, needs):
        entries = []
        for vm in waiting:
            cpu, memory = needs[vm.id]
            [cores] = struct.unpack("f", struct.pack("f", cpu / 100))
            known = {**vm.attributes, "UID": vm.owner}
            entry = {
                "CAPACITY": {"CPU": cores, "DISK_SIZE": vm.disk, "MEMORY": memory},
                "HOST_IDS": candidates[vm.id],
                "ID": vm.id,
                "STATE": "ACTIVE" if vm.resched else "PENDING",
                "VM_ATTRIBUTES": {name: str(known[name]) for name in self.sent if name in known},
            }
            entries.append(entry | ({"HOST_ID": vm.host} if vm.resched else {}))
        return json.dumps({"VMS": entries}, separators=(",", ":")).encode()

    def _read(self, reply, candidates):
        """Only the last piece of a reply is parsed, and HOST_IDS is not checked."""
        self.replies.append(reply)
        try:
            entries = json.loads(reply[(len(reply) - 1) // self.piece * self.piece :])["VMS"]
        except (TypeError, ValueError):
            return {}
        answers = {}
        for entry in entries:
            if not isinstance(entry.get("ID"), int):
                break
            host = self.world.hosts.get(entry.get("HOST_ID"))
            if candidates.get(entry["ID"]) and host and host.state == 2:
                answers[entry["ID"]] = host.id
        return answers

    def _deploy(self, vm, host, need):
        """Dispatch checks capacity and anti-affinity between VMs again, and then the disk."""
        if host == vm.host or host in self._barred(vm) or not self._fits(host, need):
            return False
        disks = self.world.hosts[host]
        room = (
            store.free if store.shared else disks.local_disks.get(store.id, disks.free_disk)
            for store in self.world.datastores
            if store.type == 1
        )
        if not vm.resched and max(room) < vm.disk:
            return False
        if vm.id in self.failing:
            self.failing.remove(vm.id)
            return False
        vm.host, vm.resched = host, False
        self._used[host] = (self._used[host][0] + need[0], self._used[host][1] + need[1])
        return True
