"""From a request's headers to a Caller, for every dialect."""

from collections.abc import Mapping
from typing import Any

from berth.api.http.keystone import keystone_for
from berth.model.errors import Unauthenticated
from berth.model.limits import MAX_NAME
from berth.model.records import TOKEN_PREFIX
from berth.service.context import request as contexts
from berth.service.context import tokens
from berth.service.context.access import Caller
from berth.service.context.service import Service


def token_of(environ: Mapping[str, Any]) -> str | None:
    token: str | None = environ.get("HTTP_X_AUTH_TOKEN")
    if token:
        return token
    scheme, _, credentials = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else None


def authenticate(service: Service, environ: Mapping[str, Any], token: str | None = None) -> Caller:
    """`token` stands in for the headers where a dialect carries it some other way."""
    caller = _identify(service, environ, token or token_of(environ))
    if context := contexts.current.get():
        context.caller = caller
    return caller


def _identify(service: Service, environ: Mapping[str, Any], token: str | None) -> Caller:
    if not token:
        raise Unauthenticated("Send a token in X-Auth-Token, or as Authorization: Bearer.")
    if service.settings.auth == "noauth2":
        return _on_trust(token, environ)
    if service.settings.auth == "keystone" and not token.startswith(TOKEN_PREFIX):
        return keystone_for(service.settings.keystone_config).authenticate(token)
    return tokens.authenticate(service, token)


def _on_trust(token: str, environ: Mapping[str, Any]) -> Caller:
    """The headers that Placement's noauth2 believes are believed here too."""
    user, _, project = token.partition(":")
    project = environ.get("HTTP_X_PROJECT_ID") or project or user
    if max(len(user), len(project)) > MAX_NAME or not (user + project).isprintable():
        raise Unauthenticated(f"Use USER:PROJECT, each at most {MAX_NAME} printable characters.")
    roles = environ.get("HTTP_X_ROLES", "admin" if user == "admin" else "member")
    if environ.get("HTTP_OPENSTACK_SYSTEM_SCOPE"):
        roles = ""  # A token that is scoped to the system has no role in any project.
    return Caller(user, project, frozenset(map(str.strip, roles.lower().split(","))))
