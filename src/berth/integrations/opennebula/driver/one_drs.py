"""What a cluster's ONE_DRS asks of `optimize`."""

from collections.abc import Mapping
from dataclasses import dataclass

from berth.integrations.opennebula.cloud import MeasuredUse, Vm
from berth.integrations.opennebula.placing.snapshot import CPU, MEMORY
from berth.integrations.opennebula.xml.documents import as_number
from berth.model.errors import Invalid, quoted
from berth.model.schema.plans import MAX_MOVES, Rebalance

_MOVE_LIMITS = ("MIGRATION_THRESHOLD", "HOST_MIGRATION_THRESHOLD")
_NOT_WEIGHED = ("DISK_WEIGHT", "NET_WEIGHT")


@dataclass(frozen=True)
class OneDrs:
    """`predictive` is the forecast's share in a VM's load. `unused` says what Berth passes over."""

    pack: bool
    max_moves: int
    cpu_usage_weight: float
    cpu_weight: float
    memory_weight: float
    predictive: float
    unused: tuple[str, ...]

    @property
    def resources(self) -> list[str]:
        """The classes that have a weight."""
        weights = {CPU: self.cpu_weight + self.cpu_usage_weight, MEMORY: self.memory_weight}
        return [name for name, weight in weights.items() if weight]

    @property
    def measures(self) -> bool:
        """Whether to go by measured load. As in OneDRS, that is so if no weight is given."""
        return not self.pack and bool(self.cpu_usage_weight or not self.resources)

    def expected_use(self, vm: Vm) -> dict[str, float]:
        """A VM's load by class. One that runs without a reading has none for CPU."""
        use: dict[str, float] = {MEMORY: vm.memory}
        if vm.power != "running" or vm.usage:
            cpu = self._blended(vm.usage) if vm.usage and vm.power == "running" else 0
            booked = self.cpu_weight / (self.cpu_weight + self.cpu_usage_weight or 1)
            use[CPU] = cpu * (1 - booked) + vm.cpu * booked
        return use

    def _blended(self, usage: MeasuredUse) -> float:
        forecast = usage.cpu_forecast or usage.cpu  # OpenNebula gives 0 while it has none.
        return usage.cpu * (1 - self.predictive) + forecast * self.predictive

    @classmethod
    def read(cls, settings: Mapping[str, str], *, pack_by_default: bool) -> "OneDrs":
        def number(name: str, least: int = 0) -> float:
            value = as_number(settings.get(name, "0"))
            if value is None or value < least:
                message = f"must be a number from {least} up, not {quoted(settings[name])}"
                raise Invalid(f"ONE_DRS/{name} {message}.")
            return value

        policy = settings.get("POLICY", "pack" if pack_by_default else "balance").lower()
        if policy not in ("balance", "pack"):
            raise Invalid(f"ONE_DRS/POLICY must be balance or pack, not {quoted(policy)}.")
        limits = [number(name, -1) for name in _MOVE_LIMITS if name in settings]
        counts = [MAX_MOVES if limit < 0 else min(int(limit), MAX_MOVES) for limit in limits]
        unused = [
            f"{name} is not used: Berth weighs CPU and memory."
            for name in _NOT_WEIGHED
            if as_number(settings.get(name, "0")) != 0
        ]
        if as_number(settings.get("DS_MIGRATION_THRESHOLD", "0")) != 0:
            unused.append("DS_MIGRATION_THRESHOLD is not used: every VM keeps its datastore.")
        return cls(
            policy == "pack",
            min(counts, default=Rebalance().max_moves),
            number("CPU_USAGE_WEIGHT"),
            number("CPU_WEIGHT"),
            number("MEMORY_WEIGHT"),
            min(number("PREDICTIVE"), 1),
            tuple(unused),
        )
