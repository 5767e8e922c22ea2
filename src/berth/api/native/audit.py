"""The route for the audit trail."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.specs import Name, Spec
from berth.model.schema.views import AuditView
from berth.service.context.paging import Number, Page, PageSize
from berth.service.observability import journals

routes = Routes()


class AuditQuery(Spec, frozen=True):
    project: Name | None = None
    before: Number = 2**62
    limit: PageSize = 100


@routes.get("/audit")
def list_audit(call: Call, query: AuditQuery) -> Page[AuditView]:
    """List who changed what, newest first."""
    return journals.list_audit(call.service, call.caller, query.project, query.before, query.limit)
