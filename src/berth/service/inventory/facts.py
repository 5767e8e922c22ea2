"""What agents know of their hosts' CPUs, and what a set of hosts has in common."""

from typing import Any

import msgspec
import numpy as np

from berth.cpu.baseline import Baseline, BaselineHost, baseline
from berth.cpu.description import Cpu
from berth.cpu.traits import is_cpu_trait
from berth.fleet.demands import check_label_keys
from berth.fleet.lookup import find_host
from berth.fleet.transaction import Transaction
from berth.model.demand import LabelCondition
from berth.model.errors import at
from berth.model.records import HostFacts
from berth.model.schema.agents import CpuInfo, Facts, HostSelection
from berth.service.context.access import Caller
from berth.service.context.service import Service


def show_facts(service: Service, caller: Caller, reference: str) -> Facts:
    caller.require("service")
    with service.store.read() as fleet:
        stored = fleet.all(HostFacts).get(find_host(fleet, reference).id)
    if stored is None:
        return Facts()
    cpu_info = msgspec.convert(stored.cpu_info, CpuInfo) if stored.cpu_info else None
    return Facts(cpu_info, stored.hypervisor_type, stored.hypervisor_version)


def put_facts(service: Service, caller: Caller, reference: str, facts: Facts) -> Facts:
    caller.require("service")
    cpu_info = msgspec.to_builtins(facts.cpu_info) or {}

    def work(tx: Transaction) -> None:
        host = find_host(tx.fleet, reference)
        tx.put(HostFacts(host.id, cpu_info, facts.hypervisor_type, facts.hypervisor_version))

    service.store.write(work)
    return facts


def cpu_baseline(service: Service, caller: Caller, selection: HostSelection) -> Baseline:
    """Compare the traits that guests get, and find a model for the hardware."""
    caller.require("service")
    with service.store.read() as fleet:
        check_label_keys(fleet, selection.labels)
        columns = fleet.columns
        chosen = columns.nothing() if selection.hosts else columns.is_host.copy()
        for index, reference in enumerate(selection.hosts):
            with at("hosts", index):
                chosen[columns.rows[find_host(fleet, reference).id]] = True
        for key, condition in selection.labels.items():
            chosen &= fleet.labels.matches(LabelCondition.parse(key, str(condition)))
        hosts = [columns.provider(row) for row in np.flatnonzero(chosen).tolist()]
        facts = [fleet.all(HostFacts).get(host.id) for host in hosts]
    # Like hosts share one set of traits and one cpu_info, so each is worked out once.
    traits = {held: frozenset(filter(is_cpu_trait, held)) for held in {h.traits for h in hosts}}
    infos = {id(each.cpu_info): each.cpu_info for each in facts if each and each.cpu_info}
    cpus = {key: _cpu(info) for key, info in infos.items()}
    return baseline(
        [
            BaselineHost(
                host.name, traits[host.traits], cpus.get(id(each.cpu_info)) if each else None
            )
            for host, each in zip(hosts, facts, strict=True)
        ]
    )


def _cpu(info: dict[str, Any]) -> Cpu:
    return Cpu(info["arch"], frozenset(info["features"]), info["vendor"], info["model"])
