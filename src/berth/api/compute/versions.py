"""Microversions. Within 2.x each is known by its second number."""

import re

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.model.errors import BerthError, Invalid, quoted

LATEST = 100

# What each microversion changes, of the things that Berth serves.
SERVER_LOCK = 9
FORCED_DOWN = 11
OWNED_GROUPS = 13
SOFT_POLICIES = 15
SERVER_DESCRIPTION = 19
SERVER_TAGS = 26
CPU_INFO_OBJECT = 28
AGGREGATE_UUID = 41
EMBEDDED_FLAVOR = 47
HYPERVISOR_UUID = 53
FLAVOR_DESCRIPTION = 55
INLINE_EXTRA_SPECS = 61
TRUSTED_CERTIFICATES = 63
GROUP_RULES = 64
SERVER_GROUPS_SHOWN = 71
LOCK_REASON = 73
NUMERIC_SWAP = 75
WHOLE_UPDATES = 75
NO_HYPERVISOR_USAGE = 88
HOSTNAME_FOR_ALL = 90
PINNED_ZONE = 96
IMAGE_PROPERTIES = 98
HINTS_SHOWN = 100

routes = Routes()


class _NotAcceptable(BerthError):
    code = "not_acceptable"
    status = 406


def negotiate(call: Call) -> None:
    standard = call.request.get_header("OpenStack-API-Version", default="")
    named = re.search(r"(?:^|,)\s*compute\s+([^,]*)", standard, re.IGNORECASE)
    legacy = call.request.get_header("X-OpenStack-Nova-API-Version", default="2.1")
    text = (named[1] if named else legacy).strip()
    found = re.fullmatch(r"([0-9]{1,6})\.([0-9]{1,6})", f"2.{LATEST}" if text == "latest" else text)
    if found is None:
        raise Invalid(f"The API version {quoted(text)} is not of the form 2.64.")
    major, minor = map(int, found.groups())
    if major != 2 or not 1 <= minor <= LATEST:
        raise _NotAcceptable(
            f"Version {text} is not supported by the API. Minimum is 2.1 and maximum is 2.{LATEST}."
        )
    call.request.context.version = minor
    call.response.set_headers(
        {
            "OpenStack-API-Version": f"compute 2.{minor}",
            "X-OpenStack-Nova-API-Version": f"2.{minor}",
            "Vary": "OpenStack-API-Version, X-OpenStack-Nova-API-Version",
        }
    )


def since(call: Call, version: int) -> bool:
    return bool(call.request.context.version >= version)


@routes.get("", public=True)
def discover(call: Call) -> Json:
    links = [{"rel": "self", "href": f"{call.root}/v2.1/"}]
    versions = {"min_version": "2.1", "version": f"2.{LATEST}"}
    return {"version": {"id": "v2.1", "status": "CURRENT", **versions, "links": links}}
