"""Setting and showing quotas, and the label keys that tenants may use."""

from berth.fleet.fleet import Fleet
from berth.fleet.index.project_usage import ProjectUsage
from berth.fleet.transaction import Transaction
from berth.model.errors import Invalid, at
from berth.model.names import check_class
from berth.model.records import HOST_SCOPE, ZONE, CustomClass, Quota, TenantLabel
from berth.model.schema.specs import Name
from berth.model.schema.tenancy import QuotaSpec, QuotaView, TenantLabels
from berth.model.validation import convert
from berth.service.context.access import Caller
from berth.service.context.service import Service


def list_quotas(service: Service, caller: Caller) -> list[QuotaView]:
    """The projects that have a quota, by name. A tenant sees only its own."""
    visible = caller.visible_project()
    with service.store.read() as fleet:
        return [_view(fleet, name) for name in sorted(fleet.all(Quota)) if visible in (None, name)]


def show_quota(service: Service, caller: Caller, project: str) -> QuotaView:
    caller.visible_project(project)
    with service.store.read() as fleet:
        return _view(fleet, project)


def set_quota(service: Service, caller: Caller, project: str, spec: QuotaSpec) -> QuotaView:
    """A quota below what a project holds takes nothing away, and only keeps it from growing."""
    caller.require("admin")
    with at("project"):
        convert(project, Name)

    def work(tx: Transaction) -> QuotaView:
        old = tx.fleet.all(Quota).get(project)
        limits = dict(old.resources) if old else {}
        for name, limit in spec.resources.items():
            if limits.pop(name, None) is None:
                with at("resources", name):
                    check_class(name, tx.fleet.all(CustomClass))
            if limit is not None:
                limits[name] = limit
        if limits:
            tx.put(Quota(project, dict(sorted(limits.items()))))
        elif old:
            tx.delete(old)
        return _view(tx.fleet, project)

    return service.store.write(work)


def show_tenant_labels(service: Service, caller: Caller) -> TenantLabels:
    caller.require("reader")
    with service.store.read() as fleet:
        return _listed(fleet)


def set_tenant_labels(service: Service, caller: Caller, spec: TenantLabels) -> TenantLabels:
    """Any list includes the availability zone, so an empty one differs from none."""
    caller.require("admin")
    keys = set() if spec.keys is None else {ZONE, *spec.keys}
    if HOST_SCOPE in keys:
        raise Invalid("`host` is not a label, and tenants never see hosts' names.", field=("keys",))

    def work(tx: Transaction) -> TenantLabels:
        for key in tx.fleet.all(TenantLabel).keys() - keys:
            tx.delete(TenantLabel(key))
        for key in keys:
            tx.put(TenantLabel(key))
        return _listed(tx.fleet)

    return service.store.write(work)


def _view(fleet: Fleet, project: str) -> QuotaView:
    quota, used = fleet.all(Quota).get(project), fleet.derived(ProjectUsage).resources(project)
    return QuotaView(project, quota.resources if quota else {}, dict(sorted(used.items())))


def _listed(fleet: Fleet) -> TenantLabels:
    return TenantLabels(sorted(fleet.all(TenantLabel)) or None)
