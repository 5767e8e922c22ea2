"""POST /opennebula decides a cycle; GET /opennebula shows how that is going."""

import base64
import logging
from collections.abc import Callable
from contextlib import suppress
from wsgiref.types import WSGIApplication

import falcon
import msgspec

from berth import home
from berth.api.http.auth import authenticate
from berth.api.http.bodies import read_body
from berth.api.http.call import Call, wsgi_app
from berth.api.http.routing import Router
from berth.integrations.opennebula.external.advisor import Advisor
from berth.model.errors import BerthError
from berth.model.schema.external import Question
from berth.model.validation import decode_json
from berth.service.context.service import Service

# 5,000 VMs with 5,000 hosts each come to 120 MiB.
MAX_QUESTION_BYTES = 128 << 20

_log = logging.getLogger(__name__)


def create_app(service: Service) -> WSGIApplication:
    advisor = Advisor(service)
    service.closing.callback(advisor.close)

    def decide(request: falcon.Request) -> object:
        question = decode_json(read_body(request.env, MAX_QUESTION_BYTES), Question)
        return advisor.answer(question, local=_is_local(request))

    router = Router[Callable[[falcon.Request], object]](
        [("POST", "/opennebula", decide), ("GET", "/opennebula", lambda _: advisor.status())]
    )

    def answer(call: Call) -> None:
        request = call.request
        handler, _ = router.match(request.method, request.path.removesuffix("/"))
        if service.settings.auth != "noauth2":
            authenticate(service, request.env, _password(request)).require("service")
        call.response.data = msgspec.json.encode(handler(request))

    return wsgi_app(service, answer, _refuse)


def _is_local(request: falcon.Request) -> bool:
    """Every hop counts: behind a proxy on this machine, OpenNebula may still be far away."""
    try:
        return all(map(home.is_loopback, request.access_route))
    except ValueError:  # A proxy may hide a port behind a name, which Falcon cannot read.
        return False


def _password(request: falcon.Request) -> str | None:
    """OpenNebula can send no header of ours, but it turns user:password@ in a URL into Basic."""
    scheme, _, credentials = (request.auth or "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return None


def _refuse(call: Call, error: BerthError) -> None:
    request, response = call.request, call.response
    if request.method == "POST":
        # OpenNebula logs only the status, and then places every VM by its own rank.
        _log.warning("Refused a request to /opennebula: %r", str(error))
    if error.status == 401:
        response.set_header("WWW-Authenticate", 'Basic realm="berth"')
    response.media = {"error": {"code": error.code, "message": str(error)}}
