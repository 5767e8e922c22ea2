"""Reading the aggregates, compute nodes, groups and servers of a running Nova."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from berth.integrations.remote import MISSHAPEN, open_api
from berth.model.errors import Forbidden, Invalid, Unavailable
from berth.model.schema.nova import NovaListing
from berth.model.validation import convert

_VERSION = "2.64"  # Rocky: the first with a group's rules.
_PAGE = 1000
_MIGRATION_OVER = {"cancelled", "completed", "confirmed", "done", "error", "failed", "reverted"}


def read_listing(url: str, token: str, *, dry_run: bool) -> NovaListing:
    began = time.monotonic()
    with _reading(url, token) as nova:
        # First, because only an admin may: to others Nova lists their own groups in silence.
        aggregates = [_aggregate(each) for each in _get(nova, "os-aggregates")["aggregates"]]
        nodes = [_node(each) for each in _paged(nova, "os-hypervisors/detail", "hypervisors")]
        groups = [_group(each) for each in _groups(nova)]
    found = {"aggregates": aggregates, "nodes": nodes, "groups": groups}
    return convert(found | {"age": time.monotonic() - began, "dry_run": dry_run}, NovaListing)


def unknown_consumers(url: str, token: str, ids: Collection[str]) -> list[str]:
    """Those that are neither a server nor a migration under way."""
    with _reading(url, token) as nova:
        # Only an admin may list migrations; to others, most servers would seem not to exist.
        migrations = _paged(nova, "os-migrations", "migrations", "uuid")
        known = {each["uuid"] for each in migrations if each["status"] not in _MIGRATION_OVER}
        known |= {each["id"] for each in _paged(nova, "servers", "servers", all_tenants=1)}
        # A list leaves out servers that are soft-deleted, or whose cell is down.
        suspects = (id_ for id_ in ids if id_ not in known)
        return [id_ for id_ in suspects if nova.get(f"servers/{id_}").status_code == 404]


@contextmanager
def _reading(url: str, token: str) -> Iterator[httpx.Client]:
    try:
        with open_api("Nova", url, token) as nova:
            nova.headers["OpenStack-API-Version"] = f"compute {_VERSION}"
            yield nova
    except httpx.HTTPError as error:
        raise Unavailable(f"Nova at {url} did not answer: {error}") from None
    except MISSHAPEN:
        raise _not_nova(url, "its reply has another form") from None


def _get(nova: httpx.Client, path: str, **params: Any) -> Any:
    reply = nova.get(path, params=params)
    if reply.status_code in (401, 403):
        raise Forbidden(f"Nova refused to list {path}. Give it an admin's unexpired token.")
    if reply.status_code == 406:
        raise Invalid(f"This Nova is older than microversion {_VERSION} (Rocky).")
    if reply.status_code >= 500:
        raise Unavailable(f"Nova answered {reply.status_code} when asked for {path}.")
    if not reply.is_success:
        raise _not_nova(str(nova.base_url), f"it answered {reply.status_code}")
    return reply.json()


def _not_nova(url: str, why: str) -> Invalid:
    advice = "`openstack endpoint list --service compute` shows the address."
    return Invalid(f"{url} is not Nova's API ({why}). {advice}")


def _paged(nova: httpx.Client, path: str, key: str, by: str = "id", **params: Any) -> Iterator[Any]:
    while True:
        page = _get(nova, path, **params)
        yield from page[key]
        if not (page[key] and page.get(f"{key}_links")):
            return
        if params.get("marker") == (last := page[key][-1][by]):
            raise _not_nova(str(nova.base_url), "it sends the same page again")
        params["marker"] = last


def _groups(nova: httpx.Client) -> list[Any]:
    """Nova pages these by offset, so a deletion meanwhile would hide one. Pages overlap to tell."""
    groups: dict[str, Any] = {}
    last = None
    while True:
        offset = max(len(groups) - 1, 0)
        page = _get(nova, "os-server-groups", all_projects=True, offset=offset, limit=_PAGE)
        found = page["server_groups"]
        if last is not None and not (found and found[0]["id"] == last):
            raise Unavailable("Nova's groups changed while they were being read. Try again.")
        before = len(groups)
        groups |= {group["id"]: group for group in found}
        if len(groups) == before:
            return list(groups.values())
        last = found[-1]["id"]


def _aggregate(told: Any) -> dict[str, Any]:
    same = {key: told[key] for key in ("name", "metadata", "hosts")}
    return {"id": told["uuid"], **same}


def _node(told: Any) -> dict[str, Any]:
    bare_metal = told["hypervisor_type"] == "ironic"
    return {"id": told["id"], "host": told["service"]["host"], "bare_metal": bare_metal}


def _group(told: Any) -> dict[str, Any]:
    return {
        **{key: told[key] for key in ("id", "name", "policy", "members")},
        "project": told["project_id"],
        "user": told["user_id"],
        "max_server_per_host": int(told["rules"].get("max_server_per_host", 1)),
    }
