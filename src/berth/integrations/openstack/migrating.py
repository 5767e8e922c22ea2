"""One migration or evacuation in Nova, from the request to its real end.

Nova answers most requests with success before it has asked its scheduler, so the outcome is read
from the migration's record and from the instance.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import tenacity

from berth.client.mover import Immovable, MoveFailed, MoveUncertain
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.compute import ComputeNode, Instance, InstanceMigration
from berth.integrations.openstack.placement.reader import read_consumer
from berth.model.errors import BerthError, Conflict, Forbidden, Unavailable

T = TypeVar("T")

_ACTIONS_VERSION = 64  # From 2.95, an evacuation would leave every instance stopped.
_EVACUABLE = ("active", "stopped", "error")
_RESTORING = {"paused": "pause", "stopped": "os-stop", "suspended": "suspend"}
_FIRST_POLL, _SLOWEST_POLL = 0.25, 5.0
_TIDYING_SECONDS = 30


class TargetRefused(MoveFailed):
    """Nova's scheduler, or its check of the two hosts, ruled the target out."""


class InstanceMove:
    """Takes one instance to one compute node. Nova's scheduler is never bypassed."""

    def __init__(
        self, cloud: OpenStackCloud, instance: Instance, target: ComputeNode, timeout: float
    ) -> None:
        self._nova, self._placement = cloud.nova, cloud.placement
        self._instance, self._target, self._timeout = instance, target, timeout
        self._name, self._source = instance.name or instance.id, instance.node

    def migrate(self, *, live: bool) -> None:
        host = self._target.service.host
        if live:
            self._run("os-migrateLive", {"host": host, "block_migration": "auto"})
        elif self._instance.vm_state == "stopped":
            self._run("migrate", {"host": host})
        else:
            raise Immovable(f"{self._name} is not stopped any more, and a cold move would stop it.")

    def evacuate(self, state: str | None) -> None:
        """Afterwards the instance is in the `state` that it had before its host died."""
        if self._instance.vm_state not in _EVACUABLE:
            self._act("os-resetState", {"state": "error"})
        self._run("evacuate", {"host": self._target.service.host})
        if self._instance.vm_state == "active" and (action := _RESTORING.get(state or "")):
            try:
                self._act(action)
            except MoveFailed as error:
                raise MoveUncertain(
                    f"{self._name} has moved, but is not {state}. {error}"
                ) from None
            self._until_idle()

    def take_over(self) -> bool:
        """See an earlier run's move to its end. Returns whether it reached the target."""
        self._until_idle()
        self._see_through(lambda: self._migrations()[:1])
        return self._has_arrived()

    def _run(self, action: str, body: dict[str, str]) -> None:
        earlier = {migration.uuid for migration in self._migrations()}

        def begun() -> list[InstanceMigration]:
            return [migration for migration in self._migrations() if migration.uuid not in earlier]

        try:
            self._act(action, body)
        except Unavailable:  # The request may have got through all the same.
            self._wait(begun, "Nova has not said whether it took the request", _TIDYING_SECONDS)
        self._until_idle()
        migrations = self._see_through(begun)
        instance = self._instance
        if self._has_arrived() and instance.status != "ERROR":
            return
        why = self._failure()
        if instance.node != self._source or (instance.status == "ERROR" and action != "evacuate"):
            raise MoveUncertain(
                f"Nova left {self._name} {instance.status} on {instance.node}: {why}"
            )
        # Only a live or cold migration that got past the checks has been given a destination.
        refused = action == "evacuate" or not any(migration.dest_node for migration in migrations)
        kind = TargetRefused if refused else MoveFailed
        raise kind(f"Nova did not move {self._name} to {self._target.service.host}: {why}")

    def _act(self, action: str, body: dict[str, str] | None = None) -> None:
        """Send an action once only, as a second might start a second move."""
        path = f"/servers/{self._instance.id}/action"
        reply = self._nova.send(
            "POST", path, {action: body}, version=_ACTIONS_VERSION, tries=1
        ).reply
        try:
            self._nova.check(reply)
        except (Conflict, Forbidden) as error:
            raise Immovable(str(error)) from None
        except BerthError as error:
            raise MoveFailed(str(error)) from None

    def _until_idle(self, *, confirmed: bool = False) -> None:
        def idle() -> Instance | None:
            instance = self._nova.instance(self._instance.id)
            if instance is None:
                raise Immovable(f"{self._name} was deleted while it moved.")
            unsettled = (None, "resized") if confirmed else (None,)
            return None if instance.task_state or instance.vm_state in unsettled else instance

        self._instance = self._wait(idle, f"Nova is still busy with {self._name}")

    def _see_through(self, read: Callable[[], list[InstanceMigration]]) -> list[InstanceMigration]:
        """Wait for these migrations to end, confirm a cold one, and wait for the source to be free.

        An idle instance is not enough: an evacuated one is idle before Nova records its new host.
        """

        def ended() -> bool:
            return all(migration.over or migration.status == "finished" for migration in read())

        self._wait(ended, f"Nova's migration of {self._name} has not ended")
        self._until_idle()
        migrations = read()
        if self._instance.vm_state == "resized" and self._has_arrived():
            try:
                self._act("confirmResize")
            except MoveFailed as error:
                # Nova confirms by itself if resize_confirm_window is set.
                if all(migration.status == "finished" for migration in self._migrations()[:1]):
                    raise MoveUncertain(f"{self._name} awaits confirmation. {error}") from None
            self._until_idle(confirmed=True)

        def freed() -> bool:
            return not any(m.uuid and read_consumer(self._placement, m.uuid) for m in migrations)

        self._wait(freed, f"Nova still holds the source of {self._name}", _TIDYING_SECONDS)
        return migrations

    def _has_arrived(self) -> bool:
        return self._instance.node == self._target.hypervisor_hostname

    def _migrations(self) -> list[InstanceMigration]:
        return self._nova.migrations(instance_uuid=self._instance.id)

    def _failure(self) -> str:
        details = self._nova.last_errors(self._instance.id)
        fault = self._instance.fault.message if self._instance.fault else None
        return " ".join((details[0] if details else fault or "Its log says why.").split())

    def _wait(self, found: Callable[[], T | None], trouble: str, seconds: float | None = None) -> T:
        seconds = self._timeout if seconds is None else seconds
        polling = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda result: not result),
            stop=tenacity.stop_after_delay(seconds),
            wait=tenacity.wait_exponential(multiplier=_FIRST_POLL, exp_base=1.5, max=_SLOWEST_POLL),
        )
        try:
            return cast(T, polling(found))
        except tenacity.RetryError:
            raise MoveUncertain(f"After {seconds:g} s, {trouble}.") from None
