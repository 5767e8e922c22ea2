"""Routes for the scheduler options of the Nova that the fleet belongs to."""

from berth.api.http.routing import Routes
from berth.api.native.operations import Call
from berth.model.nova_settings import NovaSettings
from berth.service.inventory import nova_settings

routes = Routes()


@routes.get("/nova/settings")
def show_nova_settings(call: Call) -> NovaSettings:
    """Show which of Nova's filters and scheduler options Berth follows."""
    return nova_settings.show(call.service, call.caller)


@routes.put("/nova/settings")
def set_nova_settings(call: Call, body: NovaSettings) -> NovaSettings:
    """Say which filters and scheduler options the cloud's Nova has."""
    return nova_settings.replace(call.service, call.caller, body)
