"""What `openstack server create` looks up for --network and --security-group.

Berth keeps neither, so any name stands for itself, and existing scripts run as they are.
"""

from berth.api.http.call import Call
from berth.api.http.rest import Json
from berth.api.http.routing import Routes

routes = Routes()


@routes.get("/os-networks/{network}")
def show_network(call: Call, network: str) -> Json:
    return {"network": {"id": network, "label": network}}


@routes.get("/os-security-groups/{group}")
def show_security_group(call: Call, group: str) -> Json:
    return {"security_group": {"id": group, "name": group}}
