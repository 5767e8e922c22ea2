"""Actions that oned has accepted but not finished, which a driver's input does not show.

`place` runs while the moves of an `optimize` plan are queued, and `optimize` while deploys are.
A cluster's plan can be read over XML-RPC. The placement plan cannot, so the driver keeps a log.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from boltons.fileutils import atomic_save
from msgspec.structs import replace

from berth.integrations.opennebula.cloud import Cloud, ClusterPlan, Vm
from berth.integrations.opennebula.driver.protocol import PLACEMENT_PLAN, Action
from berth.model.errors import Unavailable

# oned does not tell a driver that it dropped a plan, so in the end that is assumed.
KEPT_SECONDS = 3_600


class LoggedAction(msgspec.Struct, frozen=True, omit_defaults=True):
    """An action of an earlier plan, with enough of its VM to count one that the input lacks.

    oned writes a dated ERROR on a VM whose action it rejects, so a new one means `failed`.
    """

    plan: int
    vm: int
    host: int
    at: float
    owner: int | None = None
    cpu: int = 0
    memory: int = 0
    attributes: dict[str, str] = {}
    last_error: str = ""
    failed: bool = False


def read_log(path: Path) -> list[LoggedAction]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[LoggedAction])
    except FileNotFoundError:
        return []
    except (OSError, msgspec.DecodeError) as error:
        raise Unavailable(f"Cannot read the log of plans in {path}: {error}.") from None


def write_log(path: Path, log: Iterable[LoggedAction]) -> None:
    latest = {(entry.plan, entry.vm, entry.host): entry for entry in log}
    try:
        with atomic_save(str(path), file_perms=0o600, overwrite_part=True) as file:
            file.write(msgspec.json.encode(list(latest.values())))
    except OSError as error:
        raise Unavailable(f"Cannot write the log of plans to {path}: {error.strerror}.") from None


def logged(cloud: Cloud, plan_id: int, actions: Iterable[Action], now: float) -> list[LoggedAction]:
    pairs = ((cloud.vms[action.vm], action.host) for action in actions)
    return [
        LoggedAction(
            plan_id, vm.id, host, now, vm.owner, vm.cpu, vm.memory, vm.attributes, vm.last_error
        )
        for vm, host in pairs
    ]


def unfinished(
    log: Iterable[LoggedAction], cloud: Cloud, plan_id: int, now: float
) -> list[LoggedAction]:
    """The logged actions that may yet run or have failed, oldest first, as `plan_id` sees them."""

    def is_over(entry: LoggedAction) -> bool:
        vm, target = cloud.vms.get(entry.vm), cloud.hosts.get(entry.host)
        if (vm and vm.host == entry.host) or (target and entry.vm in target.vms):
            return True
        if entry.plan != PLACEMENT_PLAN:
            return False
        if vm is None:  # The input of `place` has every VM that waits.
            return cloud.complete or plan_id == PLACEMENT_PLAN
        return vm.host is not None and not vm.rescheduled

    def checked(entry: LoggedAction) -> LoggedAction:
        vm = cloud.vms.get(entry.vm)
        rejected = vm and vm.waiting and vm.last_error not in ("", entry.last_error)
        return replace(entry, failed=True) if rejected and entry.plan == PLACEMENT_PLAN else entry

    kept = (entry for entry in log if now < entry.at + KEPT_SECONDS and not is_over(entry))
    return sorted(map(checked, kept), key=lambda entry: entry.at)


def with_queued_actions(cloud: Cloud, plan_id: int, log: Sequence[LoggedAction] | None) -> Cloud:
    """Count each VM on the hosts that it may yet be sent to. What XML-RPC shows beats the log."""
    vms, plans = dict(cloud.vms), dict(cloud.plans)
    targets = [
        move
        for cluster, plan in plans.items()
        if cluster != plan_id or plan.under_way  # A new plan replaces one that awaits approval.
        for move in plan.targets.items()
    ]
    starts_at_once = cloud.drs.get(plan_id, {}).get("AUTOMATION", "").lower() == "full"
    homes = {vm: host.id for host in cloud.hosts.values() for vm in host.vms} if log else {}
    for entry in log or ():
        if entry.failed:
            if vm := vms.get(entry.vm):
                vms[vm.id] = replace(vm, failed_on=vm.failed_on | {entry.host})
        elif entry.plan == plan_id == PLACEMENT_PLAN and vms[entry.vm].waiting:
            vms[entry.vm] = replace(vms[entry.vm], sent_to=entry.host)
        elif entry.plan not in plans and (entry.plan != plan_id or plan_id < 0 or starts_at_once):
            if not cloud.complete:
                sizes, home = (entry.cpu, entry.memory), homes.get(entry.vm)
                vms.setdefault(entry.vm, Vm(entry.vm, entry.owner, *sizes, home, entry.attributes))
            targets.append((entry.vm, entry.host))
    for id_, host in targets:
        if (vm := vms.get(id_)) and host != vm.host:
            vms[id_] = replace(vm, other_hosts=vm.other_hosts | {host})
    if log is not None:
        plans = dict.fromkeys([PLACEMENT_PLAN, *cloud.drs], ClusterPlan()) | plans
    return replace(cloud, vms=vms, plans=plans)
