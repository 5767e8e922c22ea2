"""One round of the agent's work, and the loop that repeats it."""

import logging
import random
import threading
import time
from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from berth.agent.api import Api
from berth.agent.drivers import probe
from berth.agent.drivers.libvirt import LibvirtDriver
from berth.agent.layout import with_devices
from berth.agent.load import LoadMeter
from berth.agent.reporter import AgentReport, ProviderChange, Reporter
from berth.agent.settings import AgentSettings
from berth.agent.tree import Driver, ProviderTree
from berth.integrations.openstack.credentials import SignInRefused
from berth.model.errors import BerthError, Invalid
from berth.model.schema.agents import Facts, Heartbeat
from berth.model.schema.numa import NumaLayoutSpec, NumaNodeSpec, NumaNodeView
from berth.model.schema.views import ProviderView
from berth.model.validation import convert

log = logging.getLogger("berth.agent")


class _Host(Struct):
    """What the agent reads of a host's view."""

    resources: dict[str, object]
    providers: list[ProviderView]
    numa: list[NumaNodeView] | None = None  # A server that is too old has none.


class Agent:
    """Probes one host with its drivers, and reports it."""

    def __init__(self, api: Api, settings: AgentSettings, drivers: Sequence[Driver]) -> None:
        self._api = api
        self._settings = settings
        self._drivers = drivers
        self._meter = LoadMeter(api, settings)
        self._may_be_watched = True  # By the heartbeats of an earlier run, too.
        self.last = AgentReport()  # What the latest round did, even if it then failed.

    def report(self, *, dry_run: bool = False, interval: float | None = None) -> AgentReport:
        """Probe and report once. With an `interval`, promise the next round within it."""
        reporter = Reporter(self._api, self._settings, dry_run=dry_run)
        report = self.last = reporter.report
        # A failed probe sends no heartbeat: a host whose libvirt is dead should get no servers.
        tree = probe(self._settings.name, self._drivers)
        try:
            reporter.send(tree)
        finally:
            if report.host_id:
                self._send_to_berth(report, tree, dry_run, interval)
        return report

    def retire(self) -> None:
        """Tell Berth to expect no more heartbeats."""
        path = f"/hosts/{quote(self._settings.name, safe='')}/heartbeat"
        self._api.write_native("DELETE", path)

    def run(self, interval: float, stop: threading.Event) -> None:
        """Report until `stop` is set. Refused credentials, or a wrong setting, end it sooner."""
        said: set[str] = set()
        started = False
        while not stop.is_set():
            began = time.monotonic()
            failure = ""
            try:
                self.report(interval=interval)
            except BerthError as error:
                if isinstance(error, SignInRefused) or (isinstance(error, Invalid) and not started):
                    raise
                failure = str(error)
            said = self._log(failure, said)
            started = True
            # A little early, by chance, so that hosts that booted together drift apart.
            stop.wait(began + interval * random.uniform(0.9, 1) - time.monotonic())

    def _log(self, failure: str, said: set[str]) -> set[str]:
        """Log every change, but a standing state only as it begins. Return those states."""
        for change in self.last.changes:
            log.info("%s: %s", change.provider, change.change)
        states = dict.fromkeys(self.last.warnings, logging.WARNING)
        if failure:
            states[failure] = logging.ERROR
        else:
            states[f"{self._settings.name} is up to date at {self._api.url}."] = logging.INFO
        for message, level in states.items():
            if message not in said:
                log.log(level, "%s", message)
        return set(states)

    def _send_heartbeat(self, path: str, interval: float, beside_nova: bool) -> None:
        """Nova watches its own services, and should not lose a host because this one stopped."""
        if not beside_nova:
            self._api.write_native("PUT", path, Heartbeat(interval))
        elif self._may_be_watched:
            self._api.write_native("DELETE", path)
        self._may_be_watched = not beside_nova

    def _send_load(self, report: AgentReport) -> None:
        libvirt = (each.connection for each in self._drivers if isinstance(each, LibvirtDriver))
        self._meter.send(report.host_id or "", next(libvirt, None))
        report.warnings += self._meter.warnings

    def _send_to_berth(
        self, report: AgentReport, tree: ProviderTree, dry_run: bool, interval: float | None
    ) -> None:
        path = f"/hosts/{report.host_id}"
        stored = self._api.get_native(f"{path}/facts", Facts)
        if stored is None:
            return
        if interval and not dry_run:
            self._send_heartbeat(f"{path}/heartbeat", interval, report.beside_nova)
            self._send_load(report)
        fields = {name: getattr(tree, name) or None for name in Facts.__struct_fields__}
        facts = convert(fields, Facts)
        if facts not in (stored, Facts()):
            if not dry_run:
                self._api.write_native("PUT", f"{path}/facts", facts)
            report.changes.append(ProviderChange(tree.host.name, "~ cpu_info"))
        if tree.layout and (host := self._api.get_native(path, _Host)):
            self._send_layout(report, tree, host, dry_run)

    def _send_layout(
        self, report: AgentReport, tree: ProviderTree, host: _Host, dry_run: bool
    ) -> None:
        if host.numa is None:
            return
        stored = [node.layout for node in host.numa]
        if "PCPU" in host.resources and not self._settings.dedicated_cpus:
            if not stored:
                report.warnings.append(
                    "The host has PCPU, but the agent was not told which threads those are, so it "
                    "reports no NUMA layout. Give it --nova-conf or --dedicated-cpus."
                )
            return
        children = [provider.name for provider in host.providers[1:]]
        layout = with_devices(tree.layout, _nodes_of(children, tree, stored))
        if layout != stored:
            if not dry_run:
                path = f"/hosts/{report.host_id}/numa"
                self._api.write_native("PUT", path, NumaLayoutSpec(layout))
            report.changes.append(ProviderChange(tree.host.name, "~ NUMA layout"))


def _nodes_of(
    children: list[str], tree: ProviderTree, stored: list[NumaNodeSpec]
) -> dict[str, int]:
    """Where child providers are attached. A driver's word comes first, and the operator's last."""
    known = {name: node.node for node in stored for name in node.devices}
    # Nova names a PCI device's provider after its host and address.
    known |= {f"{tree.host.name}_{address}": node for address, node in tree.pci_nodes.items()}
    known |= {c.name: c.numa_node for c in tree.children.values() if c.numa_node is not None}
    return {name: known[name] for name in children if name in known}
