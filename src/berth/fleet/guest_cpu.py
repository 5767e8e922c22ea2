"""The CPU traits that a guest sees, and those that it needs in order to start."""

from berth.fleet.fleet import Fleet
from berth.model.records import Server


def seen_by(fleet: Fleet, server: Server) -> frozenset[str] | None:
    """What a guest sees, or None if that is its host's CPU.

    One that was started afresh on its host sees as much of its own CPU as that host has.
    """
    if server.cpu_traits is not None or server.own_cpu is None:
        return server.cpu_traits
    host = fleet.host_of(server)
    return server.own_cpu.traits & host.traits if host else server.own_cpu.traits


def needed_to_start(server: Server) -> frozenset[str]:
    """A hypervisor does not start a guest with a named model on a CPU that lacks some of it."""
    own = server.own_cpu
    return own.traits if own and own.model else frozenset()
