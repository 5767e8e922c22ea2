"""Running the filters, and counting the hosts that each removes."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from berth.fleet.index.arrays import Mask
from berth.fleet.index.columns import Columns
from berth.model.budget import checkpoint
from berth.model.schema.decisions import Filter, Reason
from berth.scheduler import wording
from berth.scheduler.filters.registry import FILTERS
from berth.scheduler.request import Evaluation, Phrase, Restriction

# What cannot change by waiting comes first, so that the cause of a refusal is the one to act on:
# `capacity` means that suitable hosts are full, and `group` that hosts with room are ruled out.
ORDER: tuple[Filter, ...] = get_args(Filter)


@dataclass(slots=True)
class Funnel:
    """The hosts that `passed` a list of restrictions, and where the others dropped out.

    `removed[i]` hosts passed every restriction before the i-th, but not that one.
    """

    hosts: int
    restrictions: list[Restriction]
    removed: list[int]
    passed: Mask

    @classmethod
    def of(cls, columns: Columns, restrictions: list[Restriction]) -> "Funnel":
        restrictions = sorted(restrictions, key=lambda s: (not s.by_name, ORDER.index(s.filter)))
        passed = columns.is_host.copy()
        hosts = left = int(np.count_nonzero(passed))
        removed = []
        for restriction in restrictions:
            passed &= restriction.passes
            removed.append(left - int(np.count_nonzero(passed)))
            left -= removed[-1]
        return cls(hosts, restrictions, removed, passed)

    def reasons(self) -> tuple[Reason, ...]:
        """One for each filter that removed a host."""
        reasons: dict[Filter, Reason] = {}
        for step, removed in zip(self.restrictions, self.removed, strict=True):
            if removed:
                message = f"{removed:,} {step.phrase.one if removed == 1 else step.phrase.many}"
                if last := reasons.pop(step.filter, None):
                    removed, message = last.removed + removed, f"{last.message}, {message}"
                reasons[step.filter] = Reason(step.filter, removed, message)
        return tuple(reasons.values())


def restrictions_for(evaluation: Evaluation) -> list[Restriction]:
    """Every host that fits passes these. Unless the evaluation is plain, a few others may too."""
    restrictions = []
    for each in FILTERS:
        for restriction in each(evaluation):
            checkpoint()
            restrictions.append(restriction)
    return restrictions


def funnel_for(evaluation: Evaluation) -> Funnel:
    return Funnel.of(evaluation.fleet.columns, restrictions_for(evaluation))


def suitable(evaluation: Evaluation) -> Mask:
    """The hosts that pass every filter but those of room and of groups, which bookings change."""
    lasting = [
        s
        for s in restrictions_for(evaluation)
        if s.lasting or s.filter not in ("capacity", "group")
    ]
    return Funnel.of(evaluation.fleet.columns, lasting).passed


def unverified(evaluation: Evaluation, funnel: Funnel, hosts: int | Mask) -> tuple[str, ...]:
    """What Berth cannot check about this request on a host, or on any of several."""
    reasons = dict.fromkeys(evaluation.request.demand.unverified)
    for step in funnel.restrictions:
        if step.doubt and step.doubt.hosts[hosts].any():
            reasons[step.doubt.reason] = None
    return tuple(reasons)


def only(columns: Columns, rows: list[int], filter_: Filter, phrase: Phrase) -> Restriction:
    """A restriction to some hosts. The phrase describes the others."""
    passes = columns.nothing()
    passes[rows] = True
    return Restriction(filter_, passes, phrase)


def named_host(columns: Columns, row: int) -> Restriction:
    """A restriction to the one host that the caller asked for."""
    phrase = wording.being("not the host asked for")
    return replace(only(columns, [row], "labels", phrase), by_name=True)


def excluding(columns: Columns, rows: list[int], filter_: Filter, phrase: Phrase) -> Restriction:
    """A restriction against some hosts, which the phrase describes."""
    return Restriction(filter_, ~only(columns, rows, filter_, phrase).passes, phrase)
