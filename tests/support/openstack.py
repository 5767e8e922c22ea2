"""A stand-in for Keystone, Nova, Placement and Glance, for what a real Nova is too slow or too
healthy to show: large clouds, outages, expiring tokens. test_nova_cloud.py uses the real one.

It keeps the real services' awkward habits: pages, deleted servers among the changes, generations
that do not rise when an allocation goes, and refusals that are answered with success.
"""

import json
import random
import re
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import UUID

import yaml

PASSWORD = "right"
LONG_AGO = "2020-01-01T00:00:00Z"


def stamp():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Refusal(Exception):
    def __init__(self, status, message=""):
        self.status, self.body = status, {"error": {"code": status, "message": message}}


class FakeCloud:
    """`meddle(method, path)` is called before each answer, and may raise a Refusal."""

    def __init__(self, *, microversion=100, page=1000):
        self.microversion, self.page = microversion, page
        self._rng, self._lock = random.Random(1), threading.RLock()
        self.providers, self.services, self.aggregates, self.flavors = {}, {}, {}, {}
        self.instances, self.groups, self.images, self.topologies = {}, {}, {}, {}
        self.consumers, self.migrations, self.unmapped, self.refused = {}, [], set(), set()
        self.tokens, self.sign_ins, self.calls, self.bytes_sent = set(), 0, [], 0
        self.meddle = lambda method, path: None
        self.url, self._late = None, []
        self.add_image("debian")

    def new_id(self):
        return str(UUID(int=self._rng.getrandbits(128), version=4))

    # Building a cloud

    def add_host(self, host, *, vcpus=16, memory_mb=65536, traits=(), **labels):
        """As in most clouds, the provider's name is longer than the service's."""
        totals = {"VCPU": vcpus, "MEMORY_MB": memory_mb, "DISK_GB": 2000}
        id_ = self.new_id()
        self.providers[id_] = {
            "name": f"{host}.cloud", "host": host, "generation": 1, "traits": list(traits),
            "inventories": {name: {"total": total} for name, total in totals.items()},
            "aggregates": [], "allocations": {},
        }  # fmt: skip
        self.services[host] = {
            "id": self.new_id(), "host": host, "binary": "nova-compute", "status": "enabled",
            "state": "up", "forced_down": False, "disabled_reason": None, "node": id_,
        }  # fmt: skip
        for key, value in labels.items():
            name = f"{key}-{value}"
            new = {"uuid": self.new_id(), "name": name, "metadata": {key: value}, "hosts": []}
            self.aggregates.setdefault(name, new)["hosts"].append(host)
            self.providers[id_]["aggregates"].append(self.aggregates[name]["uuid"])

    def node(self, host):
        return self.services[host]["node"]

    def add_flavor(self, name, vcpus, ram, specs=None):
        sizes = {"vcpus": vcpus, "ram": ram, "disk": 20, "swap": 0, "extra_specs": specs or {}}
        self.flavors[name] = {"id": f"id-{name}", "name": name, **sizes}

    def add_image(self, name, properties=None):
        self.images[name] = {"id": name, "disk_format": "raw", "min_ram": 0, **(properties or {})}

    def add_group(self, name, policy, members):
        id_ = self.new_id()
        owner = {"project_id": "shop", "user_id": "ann"}
        self.groups[id_] = {"id": id_, "name": name, "policy": policy, "members": members, **owner}
        return id_

    def boot(self, name, host, flavor, *, image="debian", project="shop", **shown):
        id_, sizes = self.new_id(), self.flavors[flavor]
        embedded = {key: sizes[key] for key in ("vcpus", "ram", "disk", "swap", "extra_specs")}
        self.instances[id_] = {
            "id": id_, "name": name, "tenant_id": project, "user_id": "ann", "metadata": {},
            "flavor": embedded | {"original_name": flavor, "ephemeral": 0},
            "image": image and {"id": image, "properties": {}}, "locked": False,
            "created": LONG_AGO, "addresses": {}, "hostId": "0" * 56, "tags": [],
            "links": [{"rel": r, "href": f"/servers/{id_}"} for r in ("self", "bookmark")],
            "OS-EXT-STS:task_state": None, "OS-EXT-AZ:availability_zone": "nova",
            "pinned_availability_zone": None, "scheduler_hints": {},
        }  # fmt: skip
        self.change(id_, host=host, state="active", **shown)
        self.instances[id_]["updated"] = LONG_AGO
        self.allocate(id_, host, self.amounts(id_))
        return id_

    def amounts(self, id_):
        flavor = self.instances[id_]["flavor"]
        disk = {"DISK_GB": flavor["disk"]} if self.instances[id_]["image"] else {}
        return {"VCPU": flavor["vcpus"], "MEMORY_MB": flavor["ram"], **disk}

    def change(self, id_, *, host=None, state=None, task=False, **shown):
        instance = self.instances[id_]
        if host:
            instance["OS-EXT-SRV-ATTR:host"] = host
            instance["OS-EXT-SRV-ATTR:hypervisor_hostname"] = f"{host}.cloud"
        if state:
            status = {"stopped": "SHUTOFF", "resized": "VERIFY_RESIZE"}.get(state, state.upper())
            instance |= {"OS-EXT-STS:vm_state": state, "status": status}
        if task is not False:
            instance["OS-EXT-STS:task_state"] = task
        instance |= {"updated": stamp(), **shown}

    def allocate(self, consumer, host, amounts):
        provider = self.providers[self.node(host)]
        provider["generation"] += 1
        provider["allocations"][consumer] = {"resources": amounts, "consumer_generation": 1}
        self.consumers.setdefault(consumer, {})[self.node(host)] = amounts

    def free(self, consumer):
        for id_ in self.consumers.pop(consumer, ()):
            del self.providers[id_]["allocations"][consumer]

    def delete(self, id_):
        self.free(id_)
        self.change(id_, state="deleted")

    def host_of(self, id_):
        return self.instances[id_]["OS-EXT-SRV-ATTR:host"]

    def begin_migration(self, id_, target, kind="live-migration"):
        migration = self._record(id_, kind, "running", dest_node=f"{target}.cloud")
        self.free(id_)
        self.allocate(migration["uuid"], self.host_of(id_), self.amounts(id_))
        self.allocate(id_, target, self.amounts(id_))
        self.change(id_, task="migrating")
        return migration

    def end_migration(self, migration, status="completed"):
        migration |= {"status": status, "updated_at": stamp()}
        self.free(migration["uuid"])
        target = migration["dest_node"].removesuffix(".cloud")
        self.change(migration["instance_uuid"], host=target, task=None)

    def evacuate(self, id_, target):
        self._record(id_, "evacuation", "done")
        self.allocate(id_, target, self.amounts(id_))
        stopped = self.instances[id_]["OS-EXT-STS:vm_state"] == "stopped"
        self.change(id_, host=target, state="stopped" if stopped else "active")

    def _record(self, id_, kind, status, dest_node=None):
        migration = {
            "id": len(self.migrations), "uuid": self.new_id(), "instance_uuid": id_,
            "migration_type": kind, "status": status, "dest_node": dest_node, "updated_at": stamp(),
        }  # fmt: skip
        self.migrations.insert(0, migration)
        return migration

    # Serving it

    @contextmanager
    def running(self, tls=None):
        with ThreadingHTTPServer(("127.0.0.1", 0), _Exchange) as server:
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.cloud = self
            self.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()

    def write_clouds_yaml(self, path, password=PASSWORD, **more):
        auth = {"auth_url": f"{self.url}/identity/v3", "username": "admin", "password": password}
        auth |= {"project_id": "admin", "user_domain_id": "default"}
        cloud = {"auth_type": "v3password", "auth": auth, **more}
        path.write_text(yaml.safe_dump({"clouds": {"fake": cloud}}))
        return str(path)

    def answer(self, method, target, headers, body):
        """The status, headers and body of a reply."""
        url = urlsplit(target)
        with self._lock:
            self.calls.append((method, url.path))
            try:
                self.meddle(method, url.path)
                if url.path == "/identity/v3/auth/tokens":
                    return self._sign_in(body)
                if headers.get("X-Auth-Token") not in self.tokens:
                    raise Refusal(401)
                service, _, path = url.path[1:].partition("/")
                handle = {
                    "compute": self._nova,
                    "placement": self._placement,
                    "image": self._glance,
                }
                reply = handle[service](path, dict(parse_qsl(url.query)), body, headers)
                return 200 if method != "POST" else 202, {}, reply
            except KeyError:
                return 404, {}, Refusal(404).body
            except Refusal as refusal:
                return refusal.status, {}, refusal.body

    def _sign_in(self, body):
        self.sign_ins += 1
        if body["auth"]["identity"]["password"]["user"]["password"] != PASSWORD:
            raise Refusal(401, "The request you have made requires authentication.")
        self.tokens.add(token := self.new_id())
        paths = {"compute": "compute/v2.1/admin", "placement": "placement", "image": "image"}
        catalog = [
            {"type": kind, "endpoints": [{"interface": "public", "url": f"{self.url}/{path}"}]}
            for kind, path in paths.items()
        ]
        expiry = f"{datetime.fromtimestamp(time.time() + 3600, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return (
            201,
            {"X-Subject-Token": token},
            {"token": {"expires_at": expiry, "catalog": catalog}},
        )

    def _glance(self, path, *_):
        return self.images[path.removeprefix("v2/images/")]

    def _placement(self, path, query, *_):
        match path.split("/"):
            case [""]:
                return {"versions": [{"max_version": "1.39"}]}
            case ["resource_providers"]:
                listed = (
                    {"uuid": id_, "parent_provider_uuid": None, "name": each["name"]}
                    | {"generation": each["generation"]}
                    for id_, each in self.providers.items()
                    if query.get("name", each["name"]) == each["name"]
                )
                return {"resource_providers": list(listed)}
            case ["resource_providers", id_, part]:
                return {part: self.providers[id_][part]}
            case ["allocations", id_]:
                held = {p: {"resources": a} for p, a in self.consumers.get(id_, {}).items()}
                owner = {"project_id": "shop", "user_id": "ann", "consumer_generation": 1}
                return {"allocations": held} | (owner if held else {})
        raise KeyError(path)

    def _nova(self, path, query, body, headers):  # noqa: C901
        asked = int(re.search(r"2\.(\d+)", headers["OpenStack-API-Version"])[1])
        if asked > self.microversion:
            raise Refusal(406)
        match path.removeprefix("v2.1/").split("/"):
            case [""]:
                return {"version": {"version": f"2.{self.microversion}"}}
            case ["os-aggregates"]:
                return {"aggregates": list(self.aggregates.values())}
            case ["os-services"]:
                services = self.services.values()
                return {
                    "services": [s for s in services if query.get("host", s["host"]) == s["host"]]
                }
            case ["os-services", id_]:
                service = next(s for s in self.services.values() if s["id"] == id_)
                service |= {"disabled_reason": None} | body
                return {"service": service}
            case ["os-hypervisors", "detail"]:
                return self._hypervisors(query, asked)
            case ["flavors", "detail"]:
                return self._paged("flavors", list(self.flavors.values()), query)
            case ["os-server-groups"]:
                return {
                    "server_groups": list(self.groups.values())[int(query["offset"]) :][: self.page]
                }
            case ["os-migrations"]:
                since, of = query.get("changes-since", ""), query.get("instance_uuid")
                found = [m for m in self.migrations if m["updated_at"] >= since]
                found = [dict(m) for m in found if of in (None, m["instance_uuid"])]
                self._finish_evacuations()
                return self._paged("migrations", found, query, "uuid")
            case ["servers"] | ["servers", "detail"]:
                since = query.get("changes-since")
                found = [
                    each
                    for each in reversed(self.instances.values())
                    if (each["updated"] >= since if since else each["status"] != "DELETED")
                    and each["status"] != "SOFT_DELETED"
                ]
                page = self._paged("servers", found, query)
                return page | {"servers": [_as_of(asked, each) for each in page["servers"]]}
            case ["servers", id_] if self.instances[id_]["status"] != "DELETED":
                return {"server": _as_of(asked, self.instances[id_])}
            case ["servers", id_, "topology"]:
                return self.topologies[id_]
            case ["servers", id_, "action"]:
                return self._act(id_, *next(iter(body.items())))
        raise KeyError(path)

    def _finish_evacuations(self):
        """Nova has an evacuated instance idle for a moment before it records the new host."""
        while self._late:
            migration, target = self._late.pop()
            self.migrations.remove(migration)
            self.evacuate(migration["instance_uuid"], target)

    def _paged(self, key, items, query, by="id"):
        start = [each[by] for each in items].index(query["marker"]) + 1 if "marker" in query else 0
        page = items[start : start + self.page]
        return {key: page} | ({f"{key}_links": [{}]} if len(page) == self.page else {})

    def _hypervisors(self, query, asked):
        nodes = [
            {"id": id_, "hypervisor_type": "QEMU", "hypervisor_hostname": each["name"]}
            | {"service": {"host": each["host"]}}
            | ({"cpu_info": each.get("cpu_info", {})} if asked < 88 else {})
            for id_, each in self.providers.items()
        ]
        page = self._paged("hypervisors", nodes, query)
        mapped = [n for n in page["hypervisors"] if n["service"]["host"] not in self.unmapped]
        return page if mapped == page["hypervisors"] else {"hypervisors": mapped}

    def _act(self, id_, action, body):
        state = self.instances[id_]["OS-EXT-STS:vm_state"]
        allowed = {
            "os-migrateLive": ("active", "paused"),
            "migrate": ("active", "stopped"),
            "evacuate": ("active", "stopped", "error"),
            "confirmResize": ("resized",),
        }
        if (
            state not in allowed.get(action, [state])
            or self.instances[id_]["OS-EXT-STS:task_state"]
        ):
            raise Refusal(409, f"Cannot '{action}' instance {id_} while it is in vm_state {state}")
        if action == "evacuate" and not self.services[self.host_of(id_)]["forced_down"]:
            raise Refusal(400, "Compute service is still in use.")
        assert not (body or {}).get("force")
        target = (body or {}).get("host")
        if (id_, target) in self.refused:
            self._record(id_, action, "error")
            self.change(id_, state="error" if action == "evacuate" else state)
        elif action == "os-migrateLive":
            self.end_migration(self.begin_migration(id_, target))
        elif action == "migrate":
            self.begin_migration(id_, target, "migration")["status"] = "finished"
            self.change(id_, host=target, state="resized", task=None)
        elif action == "confirmResize":
            self.end_migration(
                next(m for m in self.migrations if m["instance_uuid"] == id_), "confirmed"
            )
            self.change(id_, state="stopped")
        elif action == "evacuate":
            self._late.append((self._record(id_, "evacuation", "pre-migrating"), target))
        else:
            states = {"pause": "paused", "os-stop": "stopped", "os-resetState": "error"}
            self.change(id_, state=states[action])


def _as_of(microversion, instance):
    if microversion >= 100:
        return instance
    hidden = {"scheduler_hints", *(["pinned_availability_zone"] if microversion < 96 else [])}
    shown = {key: value for key, value in instance.items() if key not in hidden}
    if microversion < 98 and instance["image"]:
        shown["image"] = {"id": instance["image"]["id"]}
    return shown


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        cloud, sent = self.server.cloud, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, reply = cloud.answer(
            self.command, self.path, self.headers, json.loads(sent) if sent else None
        )
        body = b"" if reply is None else json.dumps(reply).encode()
        cloud.bytes_sent += len(body)
        self.send_response(status)
        for header in (
            headers | {"Content-Type": "application/json", "Content-Length": len(body)}
        ).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = _serve  # noqa: N815

    def log_message(self, *_):
        pass
