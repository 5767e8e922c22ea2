"""The routes of plans, for `berth plan` and its applier."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from berth.client.client import Client, every, path_of
from berth.model.errors import Conflict
from berth.model.schema.plans import (
    AbortSpec,
    BeginSpec,
    ConfirmSpec,
    Goal,
    PlanSummary,
    PlanView,
    Step,
)

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Plans:
    client: Client

    def create(self, goal: Goal) -> PlanSummary:
        """Start a search. `wait` returns its result."""
        return self.client.request("POST", "plans", goal, into=PlanSummary)

    def all(self) -> Iterator[PlanSummary]:
        return every(self.client, "plans", PlanSummary)

    def show(self, plan: str) -> PlanView:
        return self.client.request("GET", path_of("plans", plan), into=PlanView)

    def status(self, plan: str) -> PlanSummary:
        return self.client.request("GET", path_of("plans", plan), into=PlanSummary)

    def step(self, plan: str, number: int) -> Step:
        """A step as it is stored now, which may be with another target than was planned."""
        made = self.wait(plan).plan
        assert made is not None
        return made.steps[number - 1]

    def wait(self, plan: str, meanwhile: Callable[[PlanView], None] = lambda _: None) -> PlanView:
        """Return a plan once its search has ended. Raise a Conflict if that failed."""
        while (view := self.show(plan)).state == "planning":
            meanwhile(view)
            time.sleep(_POLL_SECONDS)
        if view.plan is None:
            raise Conflict(f"Plan {plan} failed. {view.message}")
        return view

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
