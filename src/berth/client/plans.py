"""The routes of plans, for `berth plan` and its applier."""

from collections.abc import Iterator
from dataclasses import dataclass

from berth.client.client import Client, every, path_of
from berth.model.schema.plans import AbortSpec, BeginSpec, ConfirmSpec, Goal, PlanSummary, PlanView


@dataclass(frozen=True)
class Plans:
    client: Client

    def create(self, goal: Goal) -> PlanSummary:
        """Start a search. Ask `show` until the state is no longer `planning`."""
        return self.client.request("POST", "plans", goal, into=PlanSummary)

    def all(self) -> Iterator[PlanSummary]:
        return every(self.client, "plans", PlanSummary)

    def show(self, plan: str) -> PlanView:
        return self.client.request("GET", path_of("plans", plan), into=PlanView)

    def stop(self, plan: str) -> PlanSummary:
        return self._post(plan, "stop")

    def begin(self, plan: str, spec: BeginSpec) -> PlanSummary:
        return self._post(plan, "begin", spec)

    def confirm(self, plan: str, spec: ConfirmSpec) -> PlanSummary:
        return self._post(plan, "confirm", spec)

    def abort(self, plan: str, spec: AbortSpec) -> PlanSummary:
        return self._post(plan, "abort", spec)

    def delete(self, plan: str) -> None:
        self.client.request("DELETE", path_of("plans", plan), into=object)

    def _post(self, plan: str, action: str, body: object = None) -> PlanSummary:
        return self.client.request("POST", path_of("plans", plan, action), body, into=PlanSummary)
