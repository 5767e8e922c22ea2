"""The name under which Nova knows this host."""

import socket
from contextlib import suppress

from berth.agent.settings import AgentSettings


def novas_name(settings: AgentSettings) -> str:
    """Nova asks libvirt. Without that driver, follow libvirt's rule, which is not `getfqdn`'s."""
    if "libvirt" in settings.drivers:
        from berth.agent.drivers.libvirt import hostname

        return hostname(settings)
    name = socket.gethostname()
    if "." not in name:
        with suppress(OSError):
            canonical = socket.getaddrinfo(name, None, flags=socket.AI_CANONNAME)[0][3]
            return name if not canonical or canonical.startswith("localhost") else canonical
    return name
