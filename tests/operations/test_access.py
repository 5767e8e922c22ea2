"""Every route, with no token, each role, and another project's token."""

import pkgutil
import re
from importlib import import_module

import pytest

from berth.api import compute, mogan
from berth.api.native.app import ROUTES as NATIVE
from berth.api.placement.routes import ROUTES as PLACEMENT
from tests.operations.world import ROLES, ROUTES

ONE_OF_A_KIND = ["/healthz", "/readyz", "/metrics", "/ui/", "/opennebula", "/berth/v1/openapi.json"]
PREFIXES = {"identity": "/identity", "image": "/image"}


def served():
    yield from (f"GET {path}" for path in ONE_OF_A_KIND)
    yield "POST /opennebula"
    yield from (f"{route.method} /berth/v1{route.path}" for route in NATIVE)
    yield from (f"{method} {path}" for path, methods in PLACEMENT.items() for method in methods)
    for package, prefix in (compute, "/v2.1"), (mogan, "/v1"):
        for _, name, _ in pkgutil.iter_modules(package.__path__):
            for route in getattr(import_module(f"{package.__name__}.{name}"), "routes", ()):
                yield f"{route.method} {PREFIXES.get(name, prefix)}{route.path}"


def test_the_table_has_every_route():
    def shapes(routes):
        return {re.sub(r"\{.*?\}", "{}", route) for route in routes}

    assert shapes(ROUTES) == shapes(served())


def permitted(role):
    if role == "service only":
        return ["service"]
    return [None, *ROLES] if role == "anyone" else ROLES[ROLES.index(role) :]


@pytest.mark.parametrize("route", ROUTES)
def test_access(route, world, tmp_path):
    row = ROUTES[route]
    least, *others = allowed = permitted(row["role"])
    with world.copy(tmp_path) as berth:

        def send(who):
            return berth.http(world.tokens.get(who), "").request(**world.request(route))

        def stored():
            with berth.service.store.read() as fleet:
                return fleet.records()

        before = stored()
        for who in [None, *ROLES]:
            if who not in allowed:
                assert send(who).status_code == (403 if who else 401), who
        if row.get("owned"):
            assert send("stranger").status_code in (400, 403, 404)
        assert stored() == before

        if route.startswith("GET"):
            stranger = send("stranger")
            assert "secret-" not in stranger.text
            assert not re.search(r"\br\d(h\d)?\b", stranger.text + send("reader").text)
        reply = send(least)
        assert reply.status_code == row["status"] if "status" in row else reply.is_success, (
            reply.text
        )
        for who in others:
            assert send(who).status_code not in (401, 403, 500), who
