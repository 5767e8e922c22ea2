"""Routes for quotas, and for the label keys that tenants may use."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.schema.tenancy import QuotaSpec, QuotaView, TenantLabels
from berth.service.context.paging import Page
from berth.service.servers import tenancy

routes = Routes()


@routes.get("/quotas")
def list_quotas(call: Call) -> Page[QuotaView]:
    """List the projects that have a quota, with their use."""
    return Page(tenancy.list_quotas(call.service, call.caller), None)


@routes.get("/quotas/{project}")
def show_quota(call: Call, project: str) -> QuotaView:
    """Show a project's limits and what it uses."""
    return tenancy.show_quota(call.service, call.caller, project)


@routes.put("/quotas/{project}")
def set_quota(call: Call, project: str, body: QuotaSpec) -> QuotaView:
    """Set or lift a project's limits on resource classes."""
    return tenancy.set_quota(call.service, call.caller, project, body)


@routes.get("/tenant-labels")
def show_tenant_labels(call: Call) -> TenantLabels:
    """Show the label keys that members and readers may use and see."""
    return tenancy.show_tenant_labels(call.service, call.caller)


@routes.put("/tenant-labels")
def set_tenant_labels(call: Call, body: TenantLabels) -> TenantLabels:
    """Replace the label keys that members and readers may use and see."""
    return tenancy.set_tenant_labels(call.service, call.caller, body)
