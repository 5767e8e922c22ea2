"""Tokens. Secrets are long and random, so a fast hash is enough to store them safely."""

import hashlib
import secrets
from uuid import uuid4

from berth.fleet.fleet import Fleet
from berth.fleet.lookup import find
from berth.fleet.transaction import Transaction
from berth.fleet.views import moment
from berth.model.errors import Unauthenticated
from berth.model.records import TOKEN_PREFIX, Token
from berth.model.schema.specs import TokenSpec
from berth.model.schema.views import TokenView
from berth.service.context.access import Caller
from berth.service.context.guarded_store import UNKNOWN_TOKEN
from berth.service.context.paging import Page, Paging, paginate
from berth.service.context.request import current
from berth.service.context.service import Service


def authenticate(service: Service, secret: str) -> Caller:
    """A known token costs no turn at the mutex."""
    context = current.get()
    if context and context.on_loop and (token := remembered(service, secret)):
        context.unconfirmed_token = token.id
    elif not (token := token_with(service.store.peek(refresh=True), secret)):
        # A revocation that is then not committed, or a reload, can hide a token from a peek.
        with service.store.read(only=Token) as fleet:
            token = token_with(fleet, secret)
    if token is None:
        raise Unauthenticated(UNKNOWN_TOKEN)
    return Caller(token.id, token.project, frozenset([token.role]))


def remembered(service: Service, secret: str) -> Token | None:
    """The token as this process last knew it. Never waits."""
    return token_with(service.store.peek(refresh=False), secret)


def token_with(fleet: Fleet, secret: str) -> Token | None:
    if not secret.startswith(TOKEN_PREFIX):
        return None
    return next(map(fleet.all(Token).get, tuple(fleet.tokens[_digest(secret)])), None)


def add_token(tx: Transaction, spec: TokenSpec) -> TokenView:
    secret = f"{TOKEN_PREFIX}{secrets.token_urlsafe(32)}"
    number = tx.next_number(Token)
    token = Token(str(uuid4()), number, spec.name, _digest(secret), spec.project, spec.role, tx.now)
    tx.put(token)
    return _view(token, secret)


def create_token(service: Service, caller: Caller, spec: TokenSpec) -> TokenView:
    caller.require("admin")
    return service.store.write(lambda tx: add_token(tx, spec))


def list_tokens(service: Service, caller: Caller, paging: Paging) -> Page[TokenView]:
    caller.require("admin")
    with service.store.read() as fleet:
        return paginate(fleet.all(Token).values(), paging, _view)


def show_token(service: Service, caller: Caller, reference: str) -> TokenView:
    caller.require("admin")
    with service.store.read() as fleet:
        return _view(find(fleet, Token, reference))


def revoke_token(service: Service, caller: Caller, reference: str) -> None:
    caller.require("admin")
    service.store.write(lambda tx: tx.delete(find(tx.fleet, Token, reference)))


def _view(token: Token, secret: str | None = None) -> TokenView:
    created_at = moment(token.created_at)
    return TokenView(token.id, token.name, token.project, token.role, created_at, secret)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
