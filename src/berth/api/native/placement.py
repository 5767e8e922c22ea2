"""What Berth adds to Placement's API: explanations, and a way in."""

from typing import Annotated

from msgspec import Meta, Struct

from berth.api.http.bodies import read_body
from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.api.placement.faults import Fault
from berth.api.placement.queries import pasted_query
from berth.model.errors import Invalid, NotFound
from berth.model.limits import MAX_LEDGER_BYTES
from berth.model.placement_dump import PlacementDump
from berth.model.schema.queries import QueryExplanation
from berth.model.validation import decode_json
from berth.service.placement import candidates, takeover

routes = Routes()


class PastedQuery(Struct, frozen=True, forbid_unknown_fields=True):
    query: Annotated[str, Meta(description="A query string, or a URL or log line that holds one.")]


class ImportOptions(Struct, frozen=True, forbid_unknown_fields=True):
    replace: Annotated[bool, Meta(description="Overwrite the providers that Berth has.")] = False


@routes.post("/placement/explain")
def explain_candidates(call: Call, body: PastedQuery) -> QueryExplanation:
    """Say how many hosts each condition of a request for allocation candidates leaves."""
    call.caller.require("service")  # Before the work of parsing.
    try:
        return candidates.explain(call.service, call.caller, pasted_query(body.query))
    except (Fault, NotFound) as error:
        raise Invalid(str(error)) from None


@routes.post("/placement/import", raw_body=PlacementDump)
def import_placement(call: Call, query: ImportOptions) -> None:
    """Take over all that a Placement service holds, whole or not at all."""
    call.caller.require("admin")  # Before the work of parsing.
    found = decode_json(read_body(call.request.env, MAX_LEDGER_BYTES), PlacementDump)
    takeover.import_dump(call.service, call.caller, found, replacing=query.replace)
