"""No wrong value, in any place of a body, path or query, is a fault of the server."""

import json
from urllib.parse import quote
from uuid import uuid4

from berth.api.compute import aggregates, flavors, groups, hypervisors, identity, image, servers
from berth.api.mogan import aggregates as mogan_aggregates
from berth.api.mogan import flavors as mogan_flavors
from berth.api.mogan import groups as mogan_groups
from berth.api.mogan import servers as mogan_servers
from tests.compute.cloud import mogan_body, nova_body

JUNK = [None, True, -1, 2**31 - 1, 2**70, 1.5, "", " ", "²", "\x00", ":", "x" * 300, [], [[]], {}]
MOUNTED = {
    "/v2.1": (aggregates, flavors, groups, hypervisors, servers),
    "/v1": (mogan_aggregates, mogan_flavors, mogan_groups, mogan_servers),
    "/identity": (identity,),
    "/image": (image,),
}
QUERY_KEYS = (
    *("limit", "marker", "offset", "position", "sort_key", "sort_dir", "fields", "name", "id"),
    *("all_tenants", "is_public", "minRam", "changes-since", "with_servers"),
)


def spoilt(value):
    """Each copy of a value with one thing in it made junk."""
    yield from JUNK
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: other} for other in spoilt(inner))
            yield {other: value[other] for other in value if other != key}
    elif isinstance(value, list) and value:
        yield from ([other] for other in spoilt(value[0]))


def test_bodies(cloud):
    server, aggregate = cloud.boot(), cloud("GET /v1/aggregates")["aggregates"][0]["uuid"]
    hints = {"group": cloud.group(), "partition": "0"}
    sizes = {"name": "f", "id": "f", "ram": 1, "vcpus": 1, "disk": 1, "swap": 1}
    specs = {"resources1:VCPU": "1", "aggregate_instance_extra_specs:a": "b", "berth:label:c": "d"}
    rules = {"scope": "host", "max_server_per_host": "2"}
    told = {"id": str(uuid4()), "name": "g", "project": "p", "user": "u", "policy": "affinity"}
    password = {"password": {"user": {"name": "ann", "password": "x"}}}
    calls = {
        "POST /v2.1/flavors": {"flavor": sizes},
        "POST /v2.1/flavors/small/os-extra_specs": {"extra_specs": specs},
        "POST /v2.1/os-aggregates": {"aggregate": {"name": "a", "availability_zone": "z"}},
        "POST /v2.1/os-aggregates/1/action": {"set_metadata": {"metadata": {"a": "b"}}},
        "POST /v2.1/os-server-groups": {
            "server_group": {"name": "g", "policy": "anti-affinity", "rules": rules}
        },
        "POST /v2.1/servers": nova_body(hints=hints, max_count=1, availability_zone="nova"),
        f"POST /v2.1/servers/{server}/action": {"migrate": {"host": "h1"}},
        f"POST /v2.1/servers/{server}/action?": {"resize": {"flavorRef": "small"}},
        f"PUT /v2.1/servers/{server}": {"server": {"name": "a", "description": "b"}},
        "POST /v1/servers": mogan_body(hints=hints, min_count=1),
        "POST /v1/flavors": {"name": "m", "description": "", "resources": {"a": 1}},
        f"PATCH /v1/aggregates/{aggregate}": [{"op": "add", "path": "/metadata/a", "value": "b"}],
        "POST /identity/v3/auth/tokens": {
            "auth": {"identity": password, "scope": {"project": {"name": "shop"}}}
        },
        "POST /berth/v1/nova/filter": {"instance": str(uuid4()), "group": told, "providers": ["a"]},
    }
    for line, body in calls.items():
        for other in spoilt(body):
            assert cloud.send(line, other).status_code < 500, f"{line} {json.dumps(other)}"
    for path in "/v2.1/flavors/detail", "/v2.1/servers/detail", "/v1/servers", "/berth/v1/fleet":
        cloud(f"GET {path}")


def test_paths_and_queries(cloud):
    cloud.boot()
    texts = ["²", "\x00", "-1", "9" * 30, "\\", "0001-01-01T00:00:00+14:00"]
    for prefix, modules in MOUNTED.items():
        for route in (route for module in modules for route in module.routes):
            template = prefix + route.path.replace(":path}", "}")
            steps = dict.fromkeys(step[1:-1] for step in template.split("/") if "{" in step)
            for text in map(quote, texts):
                path = template.format(**dict.fromkeys(steps, text))
                for key in QUERY_KEYS if route.method == "GET" and not steps else ("x",):
                    status = cloud.send(f"{route.method} {path}?{key}={text}", {}).status_code
                    assert status < 500 or path.endswith("/uptime"), (path, key, text)
            if not route.public:
                cloud.refused(401, f"{route.method} {path}", {}, by="")
