"""From MONITORING elements to `MeasuredUse`. A reading that makes no sense counts as none."""

from collections.abc import Callable
from contextlib import suppress

from berth.integrations.opennebula.cloud import MeasuredUse
from berth.integrations.opennebula.xml.documents import Element, Fields, as_number, child, children
from berth.model.errors import Invalid


def vm_usage(monitoring: Element) -> MeasuredUse | None:
    fields = Fields(monitoring)
    return _usage(fields, "", fields)


def host_usage(monitoring: Element) -> MeasuredUse | None:
    return _usage(Fields(child(monitoring, "CAPACITY")), "USED_", Fields(monitoring))


def usage_by_id(
    data: Element, read: Callable[[Element], MeasuredUse | None]
) -> dict[int, MeasuredUse]:
    """Read a MONITORING_DATA document."""
    found = {}
    for monitoring in children(data, "MONITORING"):
        with suppress(Invalid):
            if usage := read(monitoring):
                found[Fields(monitoring).id()] = usage
    return found


def _usage(figures: Fields, prefix: str, heading: Fields) -> MeasuredUse | None:
    if (cpu := _reading(figures, f"{prefix}CPU")) is None:
        return None
    kibibytes = _reading(figures, f"{prefix}MEMORY")
    forecast, at = _reading(figures, f"{prefix}CPU_FORECAST"), _reading(heading, "TIMESTAMP")
    return MeasuredUse(cpu, kibibytes and kibibytes / 1024, forecast, at)


def _reading(fields: Fields, name: str) -> float | None:
    value = as_number(fields[name]) if name in fields else None
    return value if value is not None and value >= 0 else None
