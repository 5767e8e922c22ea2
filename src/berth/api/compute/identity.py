"""Enough of Keystone for a client to sign in and find the other services.

Berth has tokens and no passwords: signing in checks a token and hands the same one back.
"""

import time
from http import HTTPStatus
from wsgiref.types import WSGIApplication

from msgspec import Struct

from berth.api.compute.replies import timestamp
from berth.api.http import rest
from berth.api.http.auth import authenticate
from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import NotFound, Unauthenticated, quoted
from berth.model.schema.specs import Condition, Name
from berth.service.context.access import Caller
from berth.service.context.service import Service

routes = Routes()

_DOMAIN = {"id": "default", "name": "Default"}
_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"
_SECONDS_UNTIL_NEXT_SIGN_IN = 24 * 3600
_CATALOG = {
    "compute": "/v2.1",
    "placement": "/placement",
    "baremetal_compute": "/v1",
    "identity": "/identity/v3",
    "image": "/image",
}


class _Named(Struct):
    id: Condition | None = None
    name: Name | None = None
    password: str = ""
    secret: str = ""


class _Password(Struct):
    user: _Named


class _AuthIdentity(Struct):
    password: _Password | None = None
    token: _Named | None = None
    application_credential: _Named | None = None


class _AuthScope(Struct):
    project: _Named | None = None


class _Auth(Struct):
    identity: _AuthIdentity
    scope: _AuthScope | str | None = None


class _SignIn(Struct):
    auth: _Auth


def create_app(service: Service) -> WSGIApplication:
    def error_body(status: int, message: str) -> Json:
        return {"error": {"code": status, "title": HTTPStatus(status).phrase, "message": message}}

    return rest.create_app(service, "/identity", routes, error_body)


@routes.get("", public=True)
def list_versions(call: Call) -> Json:
    return {"versions": {"values": [_version(call)]}}


@routes.get("/v3", public=True)
def discover(call: Call) -> Json:
    return {"version": _version(call)}


@routes.post("/v3/auth/tokens", status=201, public=True)
def sign_in(call: Call) -> Json:
    auth = call.body(_SignIn).auth
    scope = auth.scope.project if isinstance(auth.scope, _AuthScope) else None
    project = (scope.id or scope.name) if scope else None
    token = _token(call, auth.identity, project)
    if not token or not (token.isascii() and token.isprintable()):
        raise Unauthenticated("Give a Berth token as the password, the token or the secret.")
    caller = authenticate(call.service, {}, token)
    if project not in (None, caller.project):
        raise Unauthenticated(
            f"This token is for the project {quoted(caller.project)}. Name that one, or none."
        )
    call.response.set_header("X-Subject-Token", token)
    return {"token": _described(call, caller)}


@routes.get("/v3/projects/{project}")
def show_project(call: Call, project: str) -> Json:
    """A project is only a name on tokens, so there is one of any name."""
    if call.caller.visible_project() not in (None, project):
        raise NotFound(f"There is no project {quoted(project)}.")
    return {"project": {"id": project, "name": project, "domain_id": "default", "enabled": True}}


def _version(call: Call) -> Json:
    links = [{"rel": "self", "href": f"{call.root}/identity/v3/"}]
    return {"id": "v3.14", "status": "stable", "links": links}


def _token(call: Call, identity: _AuthIdentity, project: str | None) -> str | None:
    if identity.application_credential is not None:
        return identity.application_credential.secret
    if identity.password is None:
        return identity.token.id if identity.token else None
    user = identity.password.user
    if call.service.settings.auth != "noauth2":
        return user.password
    return ":".join(filter(None, (user.name or user.id, project)))


def _described(call: Call, caller: Caller) -> Json:
    now = time.time()
    catalog = [
        {"id": kind, "type": kind, "name": kind, "endpoints": _endpoints(kind, call.root + path)}
        for kind, path in _CATALOG.items()
    ]
    return {
        "methods": ["token"],
        "user": {"id": caller.user, "name": caller.user, "domain": _DOMAIN},
        "project": {"id": caller.project, "name": caller.project, "domain": _DOMAIN},
        "roles": [{"id": role, "name": role} for role in sorted(caller.roles)],
        "issued_at": timestamp(now, _TIME),
        "expires_at": timestamp(now + _SECONDS_UNTIL_NEXT_SIGN_IN, _TIME),
        "catalog": catalog,
    }


def _endpoints(kind: str, url: str) -> list[Json]:
    region = {"region": "RegionOne", "region_id": "RegionOne"}
    return [
        {"id": f"{kind}-{interface}", "interface": interface, "url": url, **region}
        for interface in ("public", "internal", "admin")
    ]
