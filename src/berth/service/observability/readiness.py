"""Whether this process can serve."""

from berth.service.context.service import Service


def check_ready(service: Service) -> None:
    """Raise Unavailable, with the reason, if reads or writes are failing."""
    service.store.check_ready()
