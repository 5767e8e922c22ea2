"""A small cloud with one of everything, and the request of routes.yaml for each route."""

import json
import re
import shutil
import time
from pathlib import Path
from uuid import uuid4

import yaml

from berth.model.schema.specs import TokenSpec
from berth.service.context.tokens import add_token
from tests.support.fleets import group, racks
from tests.support.server import InProcess

ROUTES = yaml.load(Path(__file__).with_name("routes.yaml").read_text(), yaml.CSafeLoader)
ROLES = ["reader", "member", "service", "admin"]


class World:
    """Each role has a token in the project acme. The `stranger` is a member of another."""

    def __init__(self, folder):
        self._folder = folder
        with InProcess(folder, auth="token") as berth:
            specs = [TokenSpec(role, "acme", role) for role in ROLES]
            specs += [TokenSpec("stranger", "bolt", "member"), TokenSpec("spare", "bolt")]
            made = berth.service.store.write(lambda tx: [add_token(tx, spec) for spec in specs])
            self.tokens = {token.name: token.secret for token in made}
            self.names = _populate(berth.http(self.tokens["admin"], ""))
        self.names |= {"token": "spare", "secret": self.tokens["reader"]}

    def copy(self, folder):
        shutil.copy(self._folder / "berth.db", folder)
        return InProcess(folder, auth="token")

    def request(self, route):
        """The arguments for HTTPX's `request`."""
        row = ROUTES[route]
        method, url = route.split()
        version = f"compute {row.get('version', '2.64')}" if "/v2.1" in url else "placement 1.39"
        request = {
            "method": method,
            "url": url,
            "params": row.get("query"),
            "json": row.get("body"),
        }
        filled = re.sub(r"\{(\w+)\}", lambda found: self.names[found[1]], json.dumps(request))
        return json.loads(filled) | {"headers": {"OpenStack-API-Version": version}}


def _populate(admin):
    def call(method, path, body=None):
        version = {"OpenStack-API-Version": "compute 2.64" if "v2.1" in path else "placement 1.39"}
        reply = admin.request(method, path, json=body, headers=version).raise_for_status()
        return reply.json() if reply.content else None

    flavors = [{"name": name, "resources": {"VCPU": 1}} for name in ("used", "spare")]
    groups = [group("secret-group", ("anti-affinity", "rack"))]
    hosts = racks(3, 1)
    hosts[0]["labels"]["tier"] = hosts[1]["labels"]["tier"] = "a"
    call("POST", "/berth/v1/fleet", {"hosts": hosts, "flavors": flavors, "groups": groups})
    request = {"name": "secret-server", "flavor": "used", "group": "secret-group"}
    more = {"labels": {"tier": "a"}, "metadata": {"note": "x"}}
    booked = call("POST", "/berth/v1/servers", request | more)
    (server,) = booked["servers"]
    names = {
        "server": server["id"],
        "group": server["group_id"],
        "decision": booked["decision"],
        "host": call("GET", "/berth/v1/hosts/r2h0")["id"],
        "flavor": call("GET", "/berth/v1/flavors/spare")["id"],
        "consumer": str(uuid4()),
        "new": str(uuid4()),
        "node": "r2h0",
        "class": "VCPU",
        "custom": "CUSTOM_SPARE",
        "project": "acme",
        "key": "note",
        "image": call("POST", "/image/v2/images", {"name": "spare"})["id"],
        "source": "cloud",
    }
    aggregate = call("POST", "/v2.1/os-aggregates", {"aggregate": {"name": "spare"}})["aggregate"]
    call("POST", f"/v2.1/flavors/{names['flavor']}/os-extra_specs", {"extra_specs": {"note": "x"}})
    call("PUT", "/berth/v1/hosts/r2h0/facts", {"cpu_info": {"arch": "x86_64", "features": ["sse"]}})
    call("PUT", "/traits/CUSTOM_SPARE")
    call("PUT", "/resource_classes/CUSTOM_SPARE")
    provider = call("GET", "/berth/v1/hosts/r1h0")["id"]
    claim = {"allocations": {provider: {"resources": {"VCPU": 1}}}, "consumer_generation": None}
    owner = {"consumer_type": "INSTANCE", "project_id": "p", "user_id": "u"}
    call("PUT", f"/allocations/{names['consumer']}", claim | owner)
    plan = call("POST", "/berth/v1/plans", {"kind": "drain", "names": [server["host"]]})["id"]
    while call("GET", f"/berth/v1/plans/{plan}")["plan"] is None:
        time.sleep(0.05)
    return names | {"plan": plan, "aggregate": aggregate["uuid"], "number": str(aggregate["id"])}
