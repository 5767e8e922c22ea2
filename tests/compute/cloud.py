"""Short ways to call each of Berth's APIs."""

from uuid import uuid4

VERSIONS = {"OpenStack-API-Version": "compute 2.100, placement 1.39"}
NETWORKS = [{"net_id": str(uuid4())}]


class Cloud:
    def __init__(self, berth):
        self.berth = berth
        self._http = berth.http(None, "")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._http.close()

    def send(self, line, body=None, by="admin", version=None):
        method, path = line.split(" ", 1)
        versions = {"OpenStack-API-Version": version} if version else VERSIONS
        return self._http.request(method, path, json=body, headers={"X-Auth-Token": by, **versions})

    def __call__(self, line, body=None, **options):
        reply = self.send(line, body, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def refused(self, status, line, body=None, **options):
        reply = self.send(line, body, **options)
        assert reply.status_code == status, reply.text
        return reply.text

    def add_racks(self, racks, each):
        hosts = [
            {
                "name": f"h{index}",
                "resources": {"VCPU": 8, "MEMORY_MB": 8192, "DISK_GB": 100},
                "labels": {"affinity_zone": f"r{index // each}"},
            }
            for index in range(racks * each)
        ]
        self("POST /berth/v1/fleet", {"hosts": hosts})

    def flavor(self, name, specs=None, **sizes):
        fields = {"id": name, "name": name, "vcpus": 1, "ram": 64, "disk": 0} | sizes
        self("POST /v2.1/flavors", {"flavor": fields})
        if specs:
            self(f"POST /v2.1/flavors/{name}/os-extra_specs", {"extra_specs": specs})

    def group(self, policy="anti-affinity", by="admin", **rules):
        body = {"server_group": {"name": "g", "policy": policy, "rules": rules}}
        return self("POST /v2.1/os-server-groups", body, by=by)["server_group"]["id"]

    def boot(self, flavor="small", hints=None, by="admin", **fields):
        return self("POST /v2.1/servers", nova_body(flavor, hints, **fields), by=by)["server"]["id"]

    def host_of(self, server):
        return self(f"GET /berth/v1/servers/{server}")["host"]

    def hosts_that_take(self, flavor):
        names = (host["name"] for host in self("GET /berth/v1/hosts")["hosts"])
        tries = ((n, self.send("POST /v2.1/servers", nova_body(flavor, host=n))) for n in names)
        return [name for name, reply in tries if reply.is_success]

    def provider_ids(self):
        return {host["name"]: host["id"] for host in self("GET /berth/v1/hosts")["hosts"]}

    def holding(self, consumer, *providers):
        """A consumer's entry in a Placement write: one VCPU on each provider."""
        return {
            "allocations": {provider: {"resources": {"VCPU": 1}} for provider in providers},
            "consumer_generation": self(f"GET /allocations/{consumer}").get("consumer_generation"),
            "consumer_type": "INSTANCE",
            "project_id": "shop",
            "user_id": "ann",
        }

    def claim(self, consumer, *providers):
        return self.send(f"PUT /allocations/{consumer}", self.holding(consumer, *providers))

    def hand_over(self, giver, taker):
        held = self(f"GET /allocations/{giver}")["allocations"]
        body = {giver: self.holding(giver), taker: self.holding(taker, *held)}
        return self.send("POST /allocations", body)


def nova_body(flavor="small", hints=None, **fields):
    server = {"name": "vm", "flavorRef": flavor, "imageRef": "cirros"} | fields
    return {"server": server, "OS-SCH-HNT:scheduler_hints": hints or {}}


def mogan_body(flavor="small", hints=None, **fields):
    server = {"name": "bm", "flavor_uuid": flavor, "image_uuid": "i", "networks": NETWORKS} | fields
    return {"server": server, "scheduler_hints": hints or {}}
