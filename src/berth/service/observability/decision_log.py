"""What the log keeps of a decision: the request and the answer, within a bounded size."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from berth.model.demand import Demand
from berth.model.schema.decisions import Reason, Refusal
from berth.model.schema.specs import PartSpec, Request
from berth.model.schema.views import DecisionView
from berth.scheduler.request import ResolvedRequest

MOST_CHOICES = 20
_MOST_BYTES = 64 << 10  # With the ids of 1,000 servers, which are always kept.
_MOST_REQUEST_BYTES = 8 << 10
_LONGEST_MESSAGE = 1_000
_encode = msgspec.json.Encoder().encode


def native_form(request: ResolvedRequest) -> Request | None:
    """A request of another dialect as `POST /explain` takes it; None if it would refuse it."""
    demand, base = request.demand, request.flavor.demand if request.flavor else Demand()
    amounts = dict.fromkeys(base.resources, 0) | demand.resources
    inherited, groups = base.traits.conditions(), [group.name for group in request.groups]
    parts = [PartSpec(part.resources, part.traits.conditions()) for part in demand.parts]
    unchecked = Request(
        name=request.name,
        count=request.count,
        flavor=request.flavor.name if request.flavor else None,
        resources={name: n for name, n in amounts.items() if n != base.resources.get(name)},
        traits=[trait for trait in demand.traits.conditions() if trait not in inherited],
        labels={c.key: c.condition() for c in demand.labels if c not in base.labels},
        parts=None if demand.parts == base.parts else parts,
        group=groups[0] if groups else None,
        groups=groups[1:],
        partition=request.partition,
        specs={key: value for key, value in demand.specs if (key, value) not in base.specs},
    )
    try:
        return msgspec.json.decode(_encode(unchecked), type=Request)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return None


def bounded(view: DecisionView) -> tuple[DecisionView, bytes]:
    """A decision cut down to what is kept, and its JSON. Most are kept whole."""
    if len(body := _encode(view)) <= _MOST_REQUEST_BYTES:
        return view, body
    if view.request and len(_encode(view.request)) > _MOST_REQUEST_BYTES:
        request = replace(view.request, metadata={})  # It has no bearing on the decision.
        fits = len(_encode(request)) <= _MOST_REQUEST_BYTES
        view = replace(view, request=request if fits else None)
    view = reworded(view, lambda reason: _cut(reason.message))
    if view.refusal and view.refusal.nearest:
        view = replace(view, refusal=_with_short_misses(view.refusal))
    while len(body := _encode(view)) > _MOST_BYTES and len(view.choices) > 1:
        view = replace(view, choices=view.choices[: len(view.choices) // 2])
    return view, body


def reworded(view: DecisionView, words: Callable[[Reason], str]) -> DecisionView:
    """A decision with a new message for each reason, in a refusal's own message too."""

    def changed(reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
        return tuple(replace(reason, message=words(reason)) for reason in reasons)

    if refusal := view.refusal:
        message, reasons = refusal.message, changed(refusal.reasons)
        for old, new in zip(refusal.reasons, reasons, strict=True):
            message = message.replace(old.message, new.message)
        refusal = replace(refusal, message=message, reasons=reasons)
    choices = [replace(choice, reasons=changed(choice.reasons)) for choice in view.choices]
    return replace(view, choices=choices, refusal=refusal)


def _with_short_misses(refusal: Refusal) -> Refusal:
    nearest = tuple(replace(miss, message=_cut(miss.message)) for miss in refusal.nearest)
    message = refusal.message.replace(refusal.nearest[0].sentence(), nearest[0].sentence())
    return replace(refusal, message=message, nearest=nearest)


def _cut(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
