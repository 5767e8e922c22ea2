"""A client that books, moves and frees servers through every API, and notes what it was told."""

import http.client
import json
import random
import time
from contextlib import closing
from typing import NamedTuple
from uuid import UUID

from tests.faults.history import (
    DONE,
    NUMA_HOSTS,
    POLICY_OF,
    RACK_OF,
    REFUSED,
    UNKNOWN,
    YARD,
    Read,
    Seat,
    Write,
)

SIZES = (1, 2, 4)
_MOST_HELD = 4
_WRITE_SECONDS, _READ_SECONDS = 10, 1.5
_NATIVE = "/berth/v1"
_OWNER = {"project_id": "admin", "user_id": "admin"}
_HEADERS = {
    "X-Auth-Token": "admin",
    "X-Roles": "admin,service",
    "Content-Type": "application/json",
    "X-OpenStack-Nova-API-Version": "2.60",
    "OpenStack-API-Version": "placement 1.27",
}


class Reply(NamedTuple):
    status: int | None
    body: object
    outcome: str
    began: float
    ended: float


def cpus_in(amounts):
    return amounts.get("VCPU") or amounts["PCPU"]


def seats(servers):
    def seat(server):
        threads = tuple(sorted(cpu for cell in server["numa"] for cpu in cell["cpus"]))
        cpus = cpus_in(server["allocations"][server["host"]])
        return Seat(server["host"], cpus, server["group"], threads)

    return [(server["name"], seat(server)) for server in servers]


class Client:
    """`ids` maps the names of hosts, flavors and groups. Writes go to one replica at a time."""

    def __init__(self, number, seed, ports, ids, history):
        self._rng = random.Random(f"{seed}/{number}")
        self._number, self._ports, self._ids, self._history = number, ports, ids, history
        self._home = number % len(ports)
        self._made = 0
        self._has_planned = False
        self._held = {}  # By name: the id and the seat.
        self._doubtful = set()  # Only ever deleted from now on.

    def step(self):
        rng = self._rng
        if self._doubtful and rng.random() < 0.5:
            self._free(rng.choice(sorted(self._doubtful)))
        elif rng.random() < 0.02:
            self.read(None)
        elif rng.randrange(_MOST_HELD + 1) > len(self._held):
            routes = [self._native, self._nova, self._mogan, self._claim, self._claim_two]
            routes += [self._reshape, self._record, self._pin]
            # A plan's search starts a process, which is too heavy to do often.
            is_due = self._number == 0 and (self._made % 25 == 0 or not self._has_planned)
            (self._plan if is_due else rng.choice(routes))()
        elif self._held:
            name = rng.choice(sorted(self._held))
            changes = [self._move, self._migrate, self._resize, self._reclaim, self._hand_over]
            if self._held[name][1].threads:
                changes = [self._repin] * len(changes)
            rng.choice(changes + [self._free] * 4)(name)

    def read(self, name):
        """Read one server, or all, from a replica that did not take the write."""
        port = self._ports[(self._home + self._rng.randint(1, 2)) % len(self._ports)]
        reply = self._call("GET", f"{_NATIVE}/servers/{name or ''}", port=port)
        if reply.status not in (200, 404):
            return None
        found = [] if reply.status == 404 else [reply.body] if name else reply.body["servers"]
        self._history.reads.append(Read(seats(found), reply.began, reply.ended, name))
        return found

    # New servers

    def _native(self):
        name, seat = self._new()
        count = self._rng.choice([1, 1, 2])
        body = {"name": name, "flavor": f"f{seat.vcpu}", "count": count}
        body |= {"group": seat.group} if seat.group else {}
        wanted = dict.fromkeys([name] if count == 1 else [f"{name}-1", f"{name}-2"], seat)
        for _ in range(3):
            reply = self._call("POST", f"{_NATIVE}/servers", body, {"Idempotency-Key": name})
            if reply.outcome == DONE:
                wanted = dict(seats(reply.body["servers"]))
            self._wrote("native create", reply, wanted)
            if reply.outcome != UNKNOWN:
                return

    def _nova(self):
        name, seat = self._new()
        body = {"server": {"name": name, "flavorRef": self._ids[f"f{seat.vcpu}"]}}
        body["os:scheduler_hints"] = {"group": self._ids[seat.group]} if seat.group else {}
        self._wrote("nova create", self._call("POST", "/v2.1/servers", body), {name: seat})

    def _mogan(self):
        name, seat = self._new()
        networks = [{"net_id": "any"}]
        server = {"name": name, "flavor_uuid": self._ids[f"f{seat.vcpu}"], "networks": networks}
        hints = {"group": self._ids[seat.group]} if seat.group else {}
        body = {"server": server | {"image_uuid": self._uuid()}, "scheduler_hints": hints}
        self._wrote("mogan create", self._call("POST", "/v1/servers", body), {name: seat})

    def _record(self):
        name, seat = self._new()
        body = {"servers": [{"name": name, "host": YARD, "flavor": f"f{seat.vcpu}"}]}
        reply = self._call("POST", f"{_NATIVE}/fleet", body)
        self._wrote("record", reply, {name: Seat(YARD, seat.vcpu)})

    def _pin(self):
        name, seat = self._new()
        body = {"name": name, "resources": {"VCPU": seat.vcpu, "MEMORY_MB": 64}}
        body["specs"] = {"hw:cpu_policy": "dedicated"}
        reply = self._call("POST", f"{_NATIVE}/servers", body)
        self._wrote("pinned create", reply, {name: Seat(None, seat.vcpu)})

    def _claim(self):
        id_, seat = self._uuid(), self._somewhere()
        reply = self._call("PUT", f"/allocations/{id_}", self._allocation(seat))
        self._wrote("placement put", reply, {id_: seat})

    def _claim_two(self):
        wanted = {self._uuid(): self._somewhere() for _ in range(2)}
        body = {id_: self._allocation(seat) for id_, seat in wanted.items()}
        self._wrote("placement post", self._call("POST", "/allocations", body), wanted)

    def _reshape(self):
        id_, seat = self._uuid(), self._somewhere()
        provider = self._ids[seat.host]
        now = self._call("GET", f"/resource_providers/{provider}/inventories")
        if now.status == 200:
            claim = self._allocation(seat) | {"consumer_generation": None}
            body = {"inventories": {provider: now.body}, "allocations": {id_: claim}}
            reply = self._call(
                "POST", "/reshaper", body, {"OpenStack-API-Version": "placement 1.30"}
            )
            self._wrote("placement reshape", reply, {id_: seat})

    def _plan(self):
        name, seat = self._new()
        seat = seat._replace(vcpu=1, group=None)
        goal = {"kind": "batch", "time_limit": 1, "requests": [{"name": name, "flavor": "f1"}]}
        reply = self._call("POST", f"{_NATIVE}/plans", goal)
        for _ in range(200):
            if reply.outcome != DONE or reply.body["state"] != "planning":
                break
            time.sleep(0.3)
            reply = self._call("GET", f"{_NATIVE}/plans/{reply.body['id']}")
        if reply.outcome == DONE:
            reply = self._call("POST", f"{_NATIVE}/plans/{reply.body['id']}/begin", {"step": 1})
            if reply.outcome == DONE and reply.body["state"] == "stale":
                reply = reply._replace(outcome=REFUSED)
            self._has_planned |= reply.outcome == DONE
            self._wrote("batch plan", reply, {name: seat})

    # Changes

    def _move(self, name):
        self._go(name, "native move", _NATIVE + "/servers/{}/move", lambda host: {"host": host})

    def _migrate(self, name):
        path = "/v2.1/servers/{}/action"
        self._go(name, "nova migrate", path, lambda host: {"migrate": {"host": host}})

    def _go(self, name, route, path, body):
        id_, seat = self._held[name]
        if id_ != name:  # Those of Placement are not Berth's to move.
            host = self._rng.choice([host for host in RACK_OF if host != seat.host])
            reply = self._call("POST", path.format(id_), body(host))
            self._wrote(route, reply, {name: seat._replace(host=host)})

    def _resize(self, name):
        id_, seat = self._held[name]
        if id_ != name:
            vcpu = self._rng.choice([size for size in SIZES if size != seat.vcpu])
            body = {"resize": {"flavorRef": self._ids[f"f{vcpu}"]}}
            reply = self._call("POST", f"/v2.1/servers/{id_}/action", body)
            self._wrote("nova resize", reply, {name: Seat(None, vcpu, seat.group)})

    def _reclaim(self, name):
        """A plain allocation, which a member's group rules must bind too."""
        id_, old = self._held[name]
        seat = old._replace(host=self._somewhere().host)
        reply = self._call("PUT", f"/allocations/{id_}", self._allocation(seat))
        self._wrote("placement move", reply, {name: seat})

    def _repin(self, name):
        id_, seat = self._held[name]
        (other,) = set(NUMA_HOSTS) - {seat.host}
        reply = self._call("POST", f"{_NATIVE}/servers/{id_}/move", {"host": other})
        self._wrote("pinned move", reply, {name: Seat(other, seat.vcpu)})

    def _hand_over(self, name):
        """Begin a move as Nova does: a migration takes the source, and the server the target."""
        id_, source = self._held[name]
        if id_ == name:
            wanted = {self._uuid(): source, id_: source._replace(host=self._somewhere().host)}
            body = {consumer: self._allocation(seat) for consumer, seat in wanted.items()}
            self._wrote("placement hand-over", self._call("POST", "/allocations", body), wanted)

    def _free(self, name):
        routes = {"native": f"{_NATIVE}/servers", "nova": "/v2.1/servers", "mogan": "/v1/servers"}
        routes["placement"] = "/allocations"
        id_ = self._held[name][0] if name in self._held else name
        api = "placement" if _is_id(name) else self._rng.choice(sorted(routes))
        api = api if _is_id(id_) else "native"
        reply = self._call("DELETE", f"{routes[api]}/{id_}")
        if reply.status == 404:
            self._history.reads.append(Read([], reply.began, reply.ended, name))
            self._forget(name)
        else:
            self._wrote(f"{api} delete", reply, {name: None})

    # Keeping the record

    def _wrote(self, route, reply, effects):
        for name, effect in effects.items():
            write = Write(route, name, effect, reply.began, reply.ended, reply.outcome)
            self._history.writes.append(write)
            if reply.outcome == DONE and effect is None:
                self._forget(name)
            elif reply.outcome != REFUSED:
                self._held.pop(name, None)
                self._doubtful.add(name)
            found = self.read(name)
            if reply.outcome == DONE and found and write.explains(seat := seats(found)[0][1]):
                write.effect = seat  # Now with the host that Berth chose.
                self._held[name] = found[0]["id"], seat
                self._doubtful.discard(name)

    def _forget(self, name):
        self._held.pop(name, None)
        self._doubtful.discard(name)

    def _call(self, method, path, body=None, headers=None, port=None):
        seconds = _READ_SECONDS if port else _WRITE_SECONDS
        port, began = port or self._ports[self._home], time.monotonic()
        status, answer, outcome = None, None, REFUSED
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=seconds)) as link:
                link.connect()
                if link.sock.getsockname()[1] == port:  # TCP lets a socket connect to itself.
                    raise ConnectionRefusedError
                outcome = UNKNOWN
                link.request(method, path, body and json.dumps(body), _HEADERS | (headers or {}))
                response = link.getresponse()
                text, status = response.read().decode(), response.status
        except (OSError, http.client.HTTPException):
            pass
        else:
            answer = json.loads(text or "null")
            unknown = status == 503 and "Look before you repeat it" in text
            outcome = DONE if status < 300 else UNKNOWN if unknown else REFUSED
            excused = status == 503 and response.getheader("Retry-After")
            if status >= 300 and status not in (404, 409) and not excused:
                self._history.surprises.append(f"{method} {path}: {status} {text}")
        reply = Reply(status, answer, outcome, began, time.monotonic())
        if status in (None, 503) and port == self._ports[self._home]:
            self._home = self._rng.randrange(len(self._ports))
            time.sleep(0.2)
        return reply

    def _new(self):
        self._made += 1
        group = self._rng.choice([*POLICY_OF, *[None] * 4])
        return f"c{self._number}n{self._made}", Seat(None, self._rng.choice(SIZES), group)

    def _somewhere(self):
        return Seat(self._rng.choice(list(RACK_OF)), self._rng.choice(SIZES))

    def _allocation(self, seat):
        return {"allocations": {self._ids[seat.host]: {"resources": {"VCPU": seat.vcpu}}}} | _OWNER

    def _uuid(self):
        return str(UUID(int=self._rng.getrandbits(128), version=4))


def _is_id(name):
    return len(name) == 36
