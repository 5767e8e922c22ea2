"""Routes for host agents, beside the Placement API that they report inventory and traits to."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.cpu.baseline import Baseline
from berth.model.schema.agents import (
    Facts,
    Heartbeat,
    HostSelection,
    TraitRewrites,
    TraitRewriteSpec,
)
from berth.model.schema.numa import LibvirtTuning, NumaLayoutSpec
from berth.service.inventory import facts, liveness, numa, trait_rewrites

routes = Routes()


@routes.get("/hosts/{host}/facts")
def show_facts(call: Call, host: str) -> Facts:
    """Show a host's cpu_info and hypervisor, as its agent last reported them."""
    return facts.show_facts(call.service, call.caller, host)


@routes.put("/hosts/{host}/facts")
def put_facts(call: Call, host: str, body: Facts) -> Facts:
    """Replace a host's cpu_info and hypervisor."""
    return facts.put_facts(call.service, call.caller, host, body)


@routes.put("/hosts/{host}/numa")
def put_layout(call: Call, host: str, body: NumaLayoutSpec) -> None:
    """Replace a host's NUMA layout. The host's view shows it."""
    numa.put_layout(call.service, call.caller, host, body)


@routes.get("/servers/{server}/libvirt")
def libvirt_tuning(call: Call, server: str) -> LibvirtTuning:
    """Show the libvirt elements that put a server on its nodes, threads and pages."""
    return numa.libvirt_tuning(call.service, call.caller, server)


@routes.put("/hosts/{host}/heartbeat")
def heartbeat(call: Call, host: str, body: Heartbeat) -> None:
    """Say that a host is up, and promise the next heartbeat."""
    liveness.heartbeat(call.service, call.caller, host, body.interval)


@routes.delete("/hosts/{host}/heartbeat")
def retire_agent(call: Call, host: str) -> None:
    """Expect no more heartbeats from a host. It then counts as up."""
    liveness.retire_agent(call.service, call.caller, host)


@routes.post("/cpu-baseline")
def cpu_baseline(call: Call, body: HostSelection) -> Baseline:
    """Find what hosts' CPUs have in common, which hold them back, and the best named model."""
    return facts.cpu_baseline(call.service, call.caller, body)


@routes.post("/trait-rewrites")
def rewrite_flavors(call: Call, body: TraitRewriteSpec) -> TraitRewrites:
    """Preview or make the change from flavors' tests on cpu_info:features to traits."""
    return trait_rewrites.rewrite_flavors(call.service, call.caller, body)
