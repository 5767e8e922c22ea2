"""Hosts' NUMA layouts as their agents report them, and servers' pins for libvirt."""

from berth.fleet.lookup import find_host
from berth.fleet.numa.layouts import set_layout
from berth.fleet.numa.libvirt import tuning_xml
from berth.fleet.transaction import Transaction
from berth.model.errors import at
from berth.model.records import Server
from berth.model.schema.numa import LibvirtTuning, NumaLayoutSpec
from berth.service.context.access import Caller
from berth.service.context.service import Service


def put_layout(service: Service, caller: Caller, reference: str, layout: NumaLayoutSpec) -> None:
    caller.require("service")

    def work(tx: Transaction) -> None:
        host = find_host(tx.fleet, reference)
        with at("nodes"):
            set_layout(tx, host.id, layout.nodes)

    service.store.write(work)


def libvirt_tuning(service: Service, caller: Caller, reference: str) -> LibvirtTuning:
    """It shows the host's shared threads, which a tenant has no business with."""
    caller.require("service")
    with service.store.read() as fleet:
        return LibvirtTuning(tuning_xml(fleet, caller.find(fleet, Server, reference)))
