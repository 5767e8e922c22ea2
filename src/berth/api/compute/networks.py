"""The networks and security groups that clients look up around creating a server.

Berth keeps neither, so any name stands for itself, and existing scripts run as they are.
"""

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes
from berth.service.compute import servers

routes = Routes()


@routes.get("/os-networks/{network}")
def show_network(call: Call, network: str) -> Json:
    return {"network": {"id": network, "label": network}}


@routes.get("/os-security-groups/{group}")
def show_security_group(call: Call, group: str) -> Json:
    return {"security_group": {"id": group, "name": group}}


@routes.get("/servers/{server}/os-security-groups")
def list_security_groups(call: Call, server: str) -> Json:
    """Ansible asks this of a server that exists already."""
    servers.show(call.service, call.caller, server)
    return {"security_groups": []}
