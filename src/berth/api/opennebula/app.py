"""POST /opennebula decides a cycle; GET /opennebula shows how that is going."""

import base64
import logging
from contextlib import suppress
from typing import Any
from wsgiref.types import WSGIApplication

import falcon
import msgspec

from berth import home
from berth.api.http.auth import authenticate
from berth.api.http.bodies import read_body
from berth.api.http.routing import fit_to_show
from berth.integrations.opennebula.external.advisor import Advisor
from berth.model.schema.external import Question
from berth.model.validation import decode_json
from berth.service.context.service import Service

# 5,000 VMs with 5,000 hosts each come to 120 MiB.
MAX_QUESTION_BYTES = 128 << 20

_log = logging.getLogger(__name__)


class _Scheduler:
    def __init__(self, service: Service) -> None:
        self._service, self._advisor = service, Advisor(service)
        service.closing.callback(self._advisor.close)

    def on_post(self, request: falcon.Request, response: falcon.Response) -> None:
        self._authorize(request)
        question = decode_json(read_body(request.env, MAX_QUESTION_BYTES), Question)
        local = _is_local(request)
        response.data = msgspec.json.encode(self._advisor.answer(question, local=local))

    def on_get(self, request: falcon.Request, response: falcon.Response) -> None:
        self._authorize(request)
        response.data = msgspec.json.encode(self._advisor.status())

    def _authorize(self, request: falcon.Request) -> None:
        if self._service.settings.auth != "noauth2":
            authenticate(self._service, request.env, _password(request)).require("service")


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


def _fail(request: falcon.Request, response: falcon.Response, error: Exception, _: Any) -> None:
    error = fit_to_show(request, error)
    if request.method == "POST":
        # OpenNebula logs only the status, and then places every VM by its own rank.
        _log.warning("Refused a request to /opennebula: %r", str(error))
    if error.status == 401:
        response.set_header("WWW-Authenticate", 'Basic realm="berth"')
    response.status = error.status
    response.media = {"error": {"code": error.code, "message": str(error)}}


def create_app(service: Service) -> WSGIApplication:
    app = falcon.App()
    app.req_options.strip_url_path_trailing_slash = True
    app.add_route("/opennebula", _Scheduler(service))
    app.add_error_handler(Exception, _fail)
    return app
