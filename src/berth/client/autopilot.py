"""The routes of the autopilot's state."""

from collections.abc import Iterator
from dataclasses import dataclass

from berth.client.client import Client, every
from berth.model.schema.autopilot import ActionSpec, ActionView, AutopilotView, PauseSpec, TurnSpec


@dataclass(frozen=True)
class AutopilotClient:
    client: Client

    def show(self) -> AutopilotView:
        return self.client.request("GET", "autopilot", into=AutopilotView)

    def pause(self, spec: PauseSpec) -> AutopilotView:
        return self.client.request("POST", "autopilot/pause", spec, into=AutopilotView)

    def resume(self) -> AutopilotView:
        return self.client.request("POST", "autopilot/resume", into=AutopilotView)

    def take_turn(self, spec: TurnSpec) -> AutopilotView:
        return self.client.request("PUT", "autopilot/turn", spec, into=AutopilotView)

    def record(self, spec: ActionSpec) -> ActionView:
        return self.client.request("POST", "autopilot/actions", spec, into=ActionView)

    def actions(self) -> Iterator[ActionView]:
        """Newest first."""
        return every(self.client, "autopilot/actions", ActionView)
