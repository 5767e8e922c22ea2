"""What a caller may see of a view: tenants get opaque ids in place of the fleet's names."""

import hmac
import re
from functools import partial

from msgspec.structs import replace

from berth.fleet.fleet import Fleet
from berth.model.demand import Demand, LabelCondition
from berth.model.records import Flavor, Secret
from berth.model.schema.decisions import Choice, Reason, Refusal, Score
from berth.model.schema.specs import Request
from berth.model.schema.views import DecisionView, EventView, GroupView, RuleView, ServerView
from berth.scheduler import wording
from berth.service.context.access import Caller
from berth.service.context.label_access import LabelAccess, label_conditions
from berth.service.context.service import OPAQUE_ID_KEY
from berth.service.observability.decision_log import reworded

# A reason is a list of clauses, such as "12 lack the label tier=gold, 3 have the label row=b".
_CLAUSE_END = re.compile(r", (?=[\d,]+ (?:lacks?|has|have|is|are) )")
_LABEL = " the label "


class Redactor:
    """Hides the fleet's names and private labels from a tenant, and nothing from an operator.

    It keeps nothing of the fleet, so it can be used after the read has ended.
    """

    def __init__(self, fleet: Fleet, caller: Caller) -> None:
        self._clear = caller.is_operator
        self._key = f"{fleet.all(Secret)[OPAQUE_ID_KEY].value}{caller.project}".encode()
        self._labels = LabelAccess(fleet, caller)

    def opaque(self, name: str) -> str:
        """Stable within a project, and of no use for comparing notes with another."""
        return hmac.digest(self._key, name.encode(), "sha256").hex()[:16]

    def name(self, name: str) -> str:
        return name if self._clear else self.opaque(name)

    def server(self, view: ServerView) -> ServerView:
        if self._clear:
            return view
        host = view.host and self.name(view.host)
        return replace(view, host=host, allocations=self._allocations(view.allocations))

    def group(self, view: GroupView) -> GroupView:
        return replace(view, rules=[self._rule(rule) for rule in view.rules])

    def event(self, view: EventView) -> EventView:
        former_host = view.former_host and self.name(view.former_host)
        return replace(view, server=self.server(view.server), former_host=former_host)

    def flavor(self, flavor: Flavor) -> Flavor:
        return replace(flavor, demand=self.demand(flavor.demand))

    def demand(self, demand: Demand) -> Demand:
        """Without its conditions on private labels, or the extra specs that state them."""
        hidden = {c.key for c in label_conditions(demand) if not self._labels.may_see(c.key)}
        if not hidden:
            return demand

        def shown(conditions: tuple[LabelCondition, ...]) -> tuple[LabelCondition, ...]:
            return tuple(condition for condition in conditions if condition.key not in hidden)

        prefer = demand.prefer and replace(demand.prefer, labels=shown(demand.prefer.labels))
        specs = tuple((k, v) for k, v in demand.specs if not {k, k.partition(":")[2]} & hidden)
        return replace(demand, labels=shown(demand.labels), prefer=prefer, specs=specs)

    def decision(self, view: DecisionView) -> DecisionView:
        if self._clear:
            return view
        view = replace(
            view,
            choices=[self._choice(choice) for choice in view.choices],
            refusal=view.refusal and self._refusal(view.refusal),
            request=view.request and self._request(view.request, moved=view.action == "move"),
        )
        written = view.request.labels.items() if view.request else ()
        own = [LabelCondition.parse(key, str(text)) for key, text in written]
        return reworded(view, partial(self._reason, {_as_worded(label) for label in own}))

    def _request(self, request: Request, *, moved: bool) -> Request:
        """A move's conditions may come from a flavor that has since changed, not from a tenant."""
        labels = {
            key: text
            for key, text in request.labels.items()
            if self._labels.may_see(key)
            or (not moved and self._labels.may_use(LabelCondition.parse(key, str(text))))
        }
        host = request.host and self.name(request.host)
        return replace(request, labels=labels, host=host, specs={} if moved else request.specs)

    def _reason(self, own: set[str], reason: Reason) -> str:
        """A condition on a private label is quoted only to a tenant that wrote it."""
        public = tuple(f"{key}{end}" for key in self._labels.public for end in ("=", " "))
        clauses = []
        for clause in _CLAUSE_END.split(reason.message):
            start, _, label = clause.partition(_LABEL)
            private = label and label not in own and not label.startswith(public)
            clauses.append(f"{start} a label that the flavor names" if private else clause)
        return ", ".join(clauses)

    def _refusal(self, refusal: Refusal) -> Refusal:
        if not refusal.nearest:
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
        if rule.domains is None or self._labels.may_see(rule.scope):
            return rule
        domains = [replace(d, name=d.name and self.name(d.name)) for d in rule.domains]
        return replace(rule, domains=domains)

    def _allocations(self, allocations: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
        return {self.name(provider): amounts for provider, amounts in allocations.items()}


def _as_worded(label: LabelCondition) -> str:
    return f"{label.key}={wording.either(label.values)}"
