"""A filter and a scorer for Berth. `pip install examples/plugins` adds them."""

from typing import Any


def cooling(hosts: Any, server: Any) -> Any:
    """A filter: servers with 32 vCPUs or more may only go to liquid-cooled hosts."""
    if server.resources.get("VCPU", 0) < 32:
        return True
    return hosts.has_label("cooling", "liquid")


def green(hosts: Any, server: Any) -> Any:
    """A scorer: 1 for a host on solar power, and 0 for any other."""
    return hosts.has_label("power", "solar")
