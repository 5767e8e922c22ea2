"""How oned 7 runs a driver's plans: slowly, side by side, and with few checks."""

from collections import Counter
from itertools import count
from xml.etree import ElementTree

from tests.support.opennebula.world import APPLYING, DONE, ERROR, READY, Action, Plan, usage

MAX_ACTIONS_PER_HOST, MAX_ACTIONS_PER_CLUSTER = 1, 30


class PlanManager:
    """An action takes `duration()` ticks. A migration fails at its end if `fails()`."""

    def __init__(self, world, duration=lambda: 1, fails=lambda: False):
        self.world, self.duration, self.fails = world, duration, fails
        self.broken_hosts, self._clock = set(), count()

    def is_applying(self, number):
        return number in self.world.plans and self.world.plans[number].state == APPLYING

    def add(self, document):
        """A plan is dropped if the one before it is still being applied."""
        xml = ElementTree.fromstring(document)
        number = int(xml.findtext("ID"))
        actions = [
            Action(int(a.findtext("VM_ID")), a.findtext("OPERATION"), int(a.findtext("HOST_ID")))
            for a in xml.findall("ACTION")
        ]
        if actions and not self.is_applying(number):
            drs = self.world.clusters.get(number, {}).get("ONE_DRS", {})
            at_once = number == -1 or drs.get("AUTOMATION") == "full"
            self.world.plans[number] = Plan(actions, APPLYING if at_once else READY)

    def approve(self, number):
        if number in self.world.plans and self.world.plans[number].state == READY:
            self.world.plans[number].state = APPLYING

    def tick(self):
        for plan in self.world.plans.values():
            if plan.state == APPLYING:
                self._advance(plan)

    def finish(self):
        """Tick until no plan is being applied, and return how many ticks that took."""
        ticks = 0
        while any(map(self.is_applying, self.world.plans)):
            self.tick()
            ticks += 1
        return ticks

    def _advance(self, plan):
        busy = Counter(action.host for action in plan.actions if action.state == APPLYING)
        for action in (action for action in plan.actions if action.state == READY):
            if busy[action.host] >= MAX_ACTIONS_PER_HOST or busy.total() >= MAX_ACTIONS_PER_CLUSTER:
                break
            action.state = APPLYING if self._start(action) else ERROR
            if action.state == ERROR:
                vm = self.world.vms[action.vm]
                vm.attributes = vm.attributes | {"ERROR": f"{next(self._clock)}: Rejected."}
            busy[action.host] += action.state == APPLYING
        for action in (action for action in plan.actions if action.state == APPLYING):
            action.ticks_left -= 1
            if not action.ticks_left:
                self._end(action)
        if all(action.state in (DONE, ERROR) for action in plan.actions):
            plan.state = DONE

    def _start(self, action):
        """Capacity is checked on a deploy alone, and groups never."""
        vm, host = self.world.vms[action.vm], self.world.hosts[action.host]
        if action.operation == "deploy":
            cpu, memory = usage([vm, *self.world.residents()[host.id]])
            full = cpu > host.cpu or memory > host.memory
            if vm.host is not None or full or host.id in self.broken_hosts:
                return False
            vm.booting = True
        elif vm.booting or vm.leaving is not None or vm.host in (None, host.id):
            return False
        vm.leaving, vm.host, vm.resched = vm.host, host.id, False
        action.ticks_left = self.duration()
        return True

    def _end(self, action):
        vm, action.state = self.world.vms[action.vm], DONE
        if vm.leaving is not None and self.fails():
            vm.host, action.state = vm.leaving, ERROR
        vm.leaving, vm.booting = None, False
