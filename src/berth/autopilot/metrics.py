"""What the autopilot tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge


class AutopilotMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.rounds = Counter(
            "berth_autopilot_rounds",
            "Rounds, by outcome: ok, error, or the cause of standing still.",
            ["outcome"],
            registry=registry,
        )
        self.actions = Counter(
            "berth_autopilot_actions", "Entries of its log.", ["task", "stage"], registry=registry
        )
        self.moves = Counter("berth_autopilot_moves", "Moves made.", ["task"], registry=registry)
        self.last_round = Gauge(
            "berth_autopilot_last_round_timestamp_seconds",
            "When the last round ended.",
            registry=registry,
        )
