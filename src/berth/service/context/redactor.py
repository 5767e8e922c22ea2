"""What a caller may see of a view: tenants get opaque ids in place of the fleet's names."""

import hmac

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.model.records import Secret
from berth.model.schema.decisions import Choice, Refusal, Score
from berth.model.schema.views import DecisionView, EventView, GroupView, RuleView, ServerView
from berth.service.context.access import Caller
from berth.service.context.service import OPAQUE_ID_KEY


class Redactor:
    """Keeps nothing of the fleet, so it can be used after the read has ended."""

    def __init__(self, fleet: Fleet, caller: Caller) -> None:
        self._clear = caller.is_operator
        self._key = f"{fleet.all(Secret)[OPAQUE_ID_KEY].value}{caller.project}".encode()

    def opaque(self, name: str) -> str:
        """Stable within a project, and of no use for comparing notes with another."""
        return hmac.digest(self._key, name.encode(), "sha256").hex()[:16]

    def name(self, name: str) -> str:
        return name if self._clear else self.opaque(name)

    def server(self, view: ServerView) -> ServerView:
        host = view.host and self.name(view.host)
        return replace(view, host=host, allocations=self._allocations(view.allocations))

    def group(self, view: GroupView) -> GroupView:
        return replace(view, rules=[self._rule(rule) for rule in view.rules])

    def event(self, view: EventView) -> EventView:
        former_host = view.former_host and self.name(view.former_host)
        return replace(view, server=self.server(view.server), former_host=former_host)

    def decision(self, view: DecisionView) -> DecisionView:
        choices = [self._choice(choice) for choice in view.choices]
        return replace(view, choices=choices, refusal=view.refusal and self._refusal(view.refusal))

    def _refusal(self, refusal: Refusal) -> Refusal:
        if self._clear or not refusal.nearest:
            return refusal
        message = refusal.message.removesuffix(refusal.nearest[0].sentence())
        return replace(refusal, message=message, nearest=())

    def _choice(self, choice: Choice) -> Choice:
        return replace(
            choice,
            host=self.name(choice.host),
            allocations=self._allocations(choice.allocations),
            scores=tuple(Score(self.name(score.host), score.score) for score in choice.scores),
        )

    def _rule(self, rule: RuleView) -> RuleView:
        # Tenants ask for availability zones by name, so those are no secret.
        if rule.domains is None or rule.scope == "availability_zone":
            return rule
        domains = [replace(d, name=d.name and self.name(d.name)) for d in rule.domains]
        return replace(rule, domains=domains)

    def _allocations(self, allocations: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
        return {self.name(provider): amounts for provider, amounts in allocations.items()}
