"""What a request for servers must pass before any host is looked at."""

from collections.abc import Callable

import msgspec

from berth.fleet.fleet import Fleet
from berth.model.errors import TooLarge
from berth.model.limits import MAX_BOOKING_BYTES, MAX_DEMAND_BYTES
from berth.model.schema.specs import Request
from berth.scheduler.request import ResolvedRequest
from berth.service.context.access import Caller
from berth.service.context.label_access import LabelAccess
from berth.service.context.quotas import within_quota

_encode = msgspec.json.Encoder().encode


def admit(
    fleet: Fleet,
    caller: Caller,
    resolve: Callable[[Fleet], ResolvedRequest],
    written: Request | None = None,
) -> ResolvedRequest:
    """Resolve a request, and check its flavor, its labels, its size and its project's quota.

    `written` is the request as the caller sent it, if that was in the native form.
    """
    labels = None if caller.is_operator else LabelAccess(fleet, caller)
    if labels and written:
        labels.check_keys([*written.labels, *(written.prefer.labels if written.prefer else ())])
        labels.check_specs(written.specs)
    if written:  # Looking up the names in a huge request would itself take long.
        _check_conditions_size(len(_encode([written.traits, written.parts, written.prefer])))
    request = resolve(fleet)
    if request.flavor is not None:
        caller.check_may_book(request.flavor)
    if labels:
        labels.check_conditions(request.demand, request.flavor.demand if request.flavor else None)
    _check_size(request)
    return within_quota(fleet, request)


def _check_conditions_size(size: int) -> None:
    if size > MAX_DEMAND_BYTES:
        raise TooLarge(
            f"The conditions of this request take {size >> 10:,} KiB, and the limit is "
            f"{MAX_DEMAND_BYTES >> 10} KiB. Give the hosts one trait or label that sums them up."
        )


def _check_size(request: ResolvedRequest) -> None:
    """Each server stores its own copy of what was asked, so `count` multiplies it."""
    try:
        demand, rest = len(_encode(request.demand)), len(_encode([request.metadata, request.extra]))
    except UnicodeEncodeError:
        return  # The store refuses such text, in words of its own.
    _check_conditions_size(demand)
    if request.count > (most := MAX_BOOKING_BYTES // (demand + rest)):
        raise TooLarge(
            f"Each of these servers would store {(demand + rest) >> 10:,} KiB of conditions and "
            f"metadata, and one request may store {MAX_BOOKING_BYTES >> 20} MiB. "
            f"Ask for at most {most:,} at a time.",
            field=("count",),
        )
