"""Carrying a plan out through Nova."""

import threading
import time

from berth.client import Client
from berth.client.client import path_of
from berth.client.mover import Immovable, MoveFailed, Mover, MoveRequest, MoveUncertain
from berth.fleet.sources import OPENSTACK
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.compute import ComputeNode, ComputeService
from berth.integrations.openstack.migrating import InstanceMove, TargetRefused
from berth.integrations.openstack.source import OpenStackFollower
from berth.model.errors import BerthError, Invalid
from berth.model.schema.freshness import RefusalSpec

_DISABLED_BY_BERTH = "Berth: "
_LONGEST_REASON = 255


class NovaMover(Mover):
    """Has Nova make each move, and then shows Berth the cloud as it is. No follower is needed.

    `timeout` is the seconds that one move may take.
    """

    parallel = 4

    def __init__(self, cloud: OpenStackCloud, client: Client, timeout: float) -> None:
        self._cloud, self._client, self._timeout = cloud, client, timeout
        self._follower, self._following = OpenStackFollower(cloud, client), threading.Lock()
        self._shown_since = 0.0  # When the last reading that Berth has began.
        self._states: dict[str, str | None] = {}  # Before any evacuation that failed.
        picture = self._follower.read()
        providers = self._follower.source.reading.holdings.providers
        if not any(host.id in providers for host in client.hosts()):
            raise Invalid(
                f"The Nova at {cloud.nova.url} has none of Berth's hosts. Check --os-cloud, or run "
                "`berth follow openstack --once` and make a new plan."
            )
        self._follower.hand_over(picture)

    def move(self, request: MoveRequest) -> None:
        if request.origin != "placement":
            raise Immovable(f"Berth booked {request.name} itself, so Nova does not know it.")
        try:
            try:
                self._move(request)
            except TargetRefused:
                path = path_of("sources", OPENSTACK, "refusals")
                refusal = RefusalSpec(request.server, request.target)
                self._catch_up()
                self._client.request("POST", path, refusal, into=object)
                raise
            except MoveFailed:
                self._catch_up()
                raise
            self._catch_up()
        except (MoveFailed, MoveUncertain):
            raise
        except BerthError as error:
            raise MoveUncertain(str(error)) from None

    def disable_host(self, host: str, reason: str) -> None:
        service = self._service(host)
        if service and service.status == "enabled":
            reason = (_DISABLED_BY_BERTH + reason)[:_LONGEST_REASON]
            self._update(service, {"status": "disabled", "disabled_reason": reason})

    def enable_host(self, host: str) -> None:
        """A service that an operator had disabled stays so."""
        service = self._service(host)
        if service and (service.disabled_reason or "").startswith(_DISABLED_BY_BERTH):
            self._update(service, {"status": "enabled"})

    def _move(self, request: MoveRequest) -> None:
        instance = self._cloud.nova.instance(request.server)
        if instance is None:
            return  # It was deleted, which frees its host as well as a move would.
        target = self._node(request.target)
        if target is None:
            raise MoveFailed(f"Nova has no compute node {request.target}.")
        if request.resumed or instance.node == target.hypervisor_hostname:
            if InstanceMove(self._cloud, instance, target, self._timeout).take_over():
                return
            instance = self._cloud.nova.instance(request.server) or instance
        source = self._node(request.source or "")
        if source is None or instance.node != source.hypervisor_hostname:
            raise Immovable(f"{request.name} is on {instance.node} now, not on {request.source}.")
        move = InstanceMove(self._cloud, instance, target, self._timeout)
        if request.how == "restart":
            services = self._cloud.nova.services(host=source.service.host)
            if not all(service.down for service in services):
                raise Immovable(
                    f"Nova takes {source.service.host} to be up. If it is really off, run "
                    f"`openstack compute service set --down {source.service.host} nova-compute`."
                )
            move.evacuate(self._states.setdefault(instance.id, instance.vm_state))
        elif instance.locked:
            raise Immovable(f"{request.name} has been locked in Nova.")
        else:
            move.migrate(live=request.how == "live" and instance.vm_state != "stopped")

    def _node(self, host: str) -> ComputeNode | None:
        """A host has its provider's name, which need not be that of its compute service."""
        reading = self._follower.source.reading
        ids = (id_ for id_, entry in reading.holdings.providers.items() if entry.name == host)
        return reading.hypervisors.get(next(ids, ""))

    def _service(self, host: str) -> ComputeService | None:
        """None for an Ironic node, whose service runs other nodes too."""
        node = self._node(host)
        if node is None or node.bare_metal:
            return None
        return next(iter(self._cloud.nova.services(host=node.service.host)), None)

    def _update(self, service: ComputeService, change: dict[str, str]) -> None:
        nova = self._cloud.nova
        nova.check(nova.send("PUT", f"/os-services/{service.id}", change).reply)
        self._catch_up()

    def _catch_up(self) -> None:
        """Moves that end together share one reading."""
        asked = time.monotonic()
        with self._following:
            if self._shown_since < asked:
                self._follower.catch_up()
                self._shown_since = self._follower.source.reading.began
