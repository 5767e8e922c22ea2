"""Placement's default policy."""

from berth.model.errors import Forbidden
from berth.service.context.access import Caller

PROJECT_USAGES = "usages"
RESHAPE = "reshaper:reshape"


def authorize(caller: Caller, action: str, project: str | None, *, new_defaults: bool) -> None:
    """Admins and services may do all but two actions alike. `project` is the one asked about."""
    if action == RESHAPE:
        allowed = "service" in caller.roles or ("admin" in caller.roles and not new_defaults)
    elif action == PROJECT_USAGES:
        allowed = caller.is_operator or (caller.acts_as("reader") and project == caller.project)
    else:
        allowed = caller.is_operator
    if not allowed:
        raise Forbidden(f"Policy does not allow placement:{action} to be performed.")
