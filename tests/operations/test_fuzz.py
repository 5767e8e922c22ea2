"""No request, however wrong, gives a 500 or hangs."""

import json
import random
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from berth.api.native.app import ROUTES as NATIVE
from tests.operations.world import ROUTES
from tests.support.damage import TEXTS, mutated
from tests.support.server import InProcess

VERSIONS = ["latest", "1.0", "1.12", "1.28", "2.1", "2.53", "2.100", "9.9", "1." + "9" * 5000, ""]
EFFORTS = ["quick", pytest.param("long", marks=pytest.mark.release)]


def escaped(value):
    return quote(str(value), safe="", errors="surrogatepass")


def spoiled(rng, request, known):
    url, headers, query = request["url"], dict(request["headers"]), dict(request["params"] or {})
    body = request["json"]
    part = rng.choice(
        ["path", "version", *["query"] * 3 * bool(query), *["body"] * 10 * bool(body)]
    )
    if part == "body":
        body = mutated(rng, body, known)
    elif part == "query":
        query = mutated(rng, query, known)
        query = query if isinstance(query, dict) else {"limit": query}
    elif part == "path":
        steps = url.split("/")
        steps[rng.randrange(min(2, len(steps) - 1), len(steps))] = escaped(
            rng.choice(TEXTS + known)
        )
        url = "/" + "/".join(steps).lstrip("/")
    else:
        service = headers["OpenStack-API-Version"].split()[0]
        headers["OpenStack-API-Version"] = f"{service} {rng.choice(VERSIONS)}".strip()
    url += "?" + "&".join(f"{escaped(key)}={escaped(value)}" for key, value in query.items())
    content = None if request["json"] is None else json.dumps(body)
    headers["Content-Type"] = "application/json"
    return {"method": request["method"], "url": url, "content": content, "headers": headers}


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("seed", range(3))
def test_spoiled_requests_to_every_api(seed, effort, world, tmp_path):
    rng, known, failures = random.Random(f"{seed}{effort}"), sorted(world.names.values()), {}
    # Deletions come last, so that the other routes still find what they name.
    routes = sorted(ROUTES, key=lambda route: (route.startswith("DELETE"), rng.random()))
    with world.copy(tmp_path) as berth:
        for route in routes:
            client = berth.http(world.tokens["service" if "reshaper" in route else "admin"], "")
            tries = (2 + 6 * bool({"body", "query"} & ROUTES[route].keys())) * {
                "quick": 1,
                "long": 25,
            }[effort]
            for _ in range(tries):
                request = spoiled(rng, world.request(route), known)
                if client.request(**request).status_code == 500:
                    failures.setdefault(route, f"{request['url']:.200} {request['content']!s:.400}")
    assert not failures
    with InProcess(tmp_path) as reopened, reopened.service.store.read() as fleet:
        assert fleet.tokens.keys()


@pytest.fixture(scope="module")
def described(world, tmp_path_factory):
    with world.copy(tmp_path_factory.mktemp("fuzz")) as berth:
        yield schemathesis.openapi.from_wsgi("/berth/v1/openapi.json", berth.app)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(
    "route",
    sorted(NATIVE, key=lambda route: route.method == "DELETE"),
    ids=lambda route: route.handler.__name__,
)
def test_schemathesis_on_the_native_api(route, effort, described, world):
    operation = described[f"/berth/v1{route.path}"][route.method]
    modes = (
        list(schemathesis.GenerationMode)
        if route.documented_body
        else [schemathesis.GenerationMode.POSITIVE]
    )

    @given(st.one_of([operation.as_strategy(mode) for mode in modes]), st.booleans())
    @settings(
        max_examples={"quick": 6, "long": 60}[effort],
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def check(case, existing):
        if existing:
            case.path_parameters = {name: world.names[name] for name in case.path_parameters}
        reply = case.call(headers={"X-Auth-Token": world.tokens["admin"], "Authorization": ""})
        if reply.status_code != 503:  # Two searches for plans may run at once; a third must wait.
            case.validate_response(reply, checks=[not_a_server_error, response_schema_conformance])

    check()
