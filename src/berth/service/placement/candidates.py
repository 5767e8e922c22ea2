"""Allocation candidates, and why there are none."""

import random
from itertools import count

import numpy as np

from berth.fleet.fleet import Fleet
from berth.model.schema.queries import CandidateQuery, QueryExplanation
from berth.scheduler.candidates.explain import explain_query
from berth.scheduler.candidates.search import Candidates, find_candidates
from berth.service.context.access import Caller
from berth.service.context.service import Service
from berth.service.placement import vocabulary


class CandidateFinder:
    """Successive calls start at different hosts, so that a `limit` starves none of them."""

    def __init__(self, *, randomize: bool) -> None:
        self._turns = count(random.randrange(1 << 20))  # Replicas should not walk in step.
        self._rng = np.random.default_rng() if randomize else None

    def find(self, fleet: Fleet, query: CandidateQuery) -> Candidates:
        _check_names(fleet, query)
        return find_candidates(fleet.columns, query, next(self._turns), self._rng)


def explain(service: Service, caller: Caller, query: CandidateQuery) -> QueryExplanation:
    caller.require("service")
    with service.store.read() as fleet:
        _check_names(fleet, query)
        return explain_query(fleet.columns, query)


def _check_names(fleet: Fleet, query: CandidateQuery) -> None:
    vocabulary.require_traits(fleet, query.root_traits.names())
    for group in query.groups:
        vocabulary.require_classes(fleet, group.resources)
        vocabulary.require_traits(fleet, group.traits.names())
