"""/allocation_candidates"""

import time
from functools import partial

from berth.api.placement import queries
from berth.api.placement.candidate_reply import encode_candidates
from berth.api.placement.exchange import PlacementRequest, Reply, told_as
from berth.api.placement.handlers.providers import UNKNOWN_CLASS
from berth.service.placement.errors import UnknownClass, UnknownTrait


def search(request: PlacementRequest) -> Reply:
    query = queries.candidate_query(request.query_string, request.version)
    with told_as(UnknownClass, 400, UNKNOWN_CLASS), told_as(UnknownTrait, 400):
        body = request.use_cases.candidates(
            query, partial(encode_candidates, version=request.version)
        )
    return Reply(200, body, time.time())
