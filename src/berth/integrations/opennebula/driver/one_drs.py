"""What a cluster's ONE_DRS asks of `optimize`."""

from collections.abc import Mapping
from dataclasses import dataclass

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
