"""The operator's own ways to move a machine, a command or a webhook, and to maintain a host."""

import os
import shlex
import shutil
import subprocess
import sys

import httpx
import msgspec

from berth.client.mover import MoveFailed, Mover, MoveRequest, MoveUncertain
from berth.client.plan_run import MaintenanceRequest
from berth.http import open_client
from berth.model.errors import Invalid, quoted

_GATEWAY_ERRORS = (502, 504)  # A proxy gave up, which says nothing of the service behind it.


class OperatorCommand:
    """A program of the operator's. It runs with no shell, so that names stay text."""

    def __init__(self, command: str, timeout: float) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise Invalid(f"The command cannot be read: {error}.") from None
        program = self._words[0] if self._words else ""
        if shutil.which(program) is None:
            raise Invalid(f"There is no program {quoted(program)} that can be run.")
        self._timeout = timeout

    def run(self, told: object, variables: dict[str, str]) -> None:
        """Run it with `told` as JSON on stdin. Raise as a mover does unless it succeeds."""
        try:
            status = subprocess.run(
                self._words,
                input=msgspec.json.encode(told) + b"\n",
                stdout=sys.stderr,
                env=os.environ | variables,
                timeout=self._timeout,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            raise MoveUncertain(f"The command was ended after {self._timeout:g} s.") from None
        except (OSError, ValueError) as error:
            raise MoveFailed(f"The command could not be started: {error}.") from None
        if status < 0:
            raise MoveUncertain(f"The command was ended by signal {-status}.")
        if status:
            raise MoveFailed(f"The command exited with status {status}.")


class CommandMover(Mover):
    def __init__(self, command: str, timeout: float) -> None:
        self._command = OperatorCommand(command, timeout)

    def move(self, request: MoveRequest) -> None:
        facts = {
            "PLAN": request.plan,
            "STEP": str(request.step),
            "SERVER": request.server,
            "NAME": request.name,
            "ORIGIN": request.origin,
            "SOURCE": request.source or "",
            "TARGET": request.target,
            "HOW": request.how,
            "RESUMED": "1" if request.resumed else "",
        }
        self._command.run(request, {f"BERTH_MOVE_{name}": value for name, value in facts.items()})


class MaintenanceCommand:
    """The command that is run for each host that a rolling plan has emptied."""

    def __init__(self, command: str, timeout: float) -> None:
        self._command = OperatorCommand(command, timeout)

    def __call__(self, request: MaintenanceRequest) -> None:
        facts = {
            "HOST": request.host,
            "PLAN": request.plan,
            "WAVE": str(request.wave),
            "RESUMED": "1" if request.resumed else "",
        }
        variables = {f"BERTH_MAINTENANCE_{name}": value for name, value in facts.items()}
        self._command.run(request, variables)


class WebhookMover(Mover):
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            example = "https://mover.example.com/move"
            raise Invalid(f"{quoted(url)} is not a URL. Write it as in {example}.")
        if token and not (token.isascii() and token.isprintable()):
            raise Invalid("The webhook's token must be printable ASCII.")
        self._headers = {"Content-Type": "application/json"}
        self._headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._timeout = timeout

    def move(self, request: MoveRequest) -> None:
        try:
            # Streamed, because only the status matters.
            with (
                open_client(self._url, headers=self._headers, timeout=self._timeout) as http,
                http.stream("POST", self._url, content=msgspec.json.encode(request)) as reply,
            ):
                status = reply.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise MoveFailed(f"The webhook cannot be reached: {error}.") from None
        except httpx.RequestError as error:
            raise MoveUncertain(f"The webhook gave no answer: {error}.") from None
        if status == httpx.codes.ACCEPTED or status in _GATEWAY_ERRORS:
            raise MoveUncertain(f"The webhook answered {status}, which leaves the outcome open.")
        if not httpx.codes.is_success(status):
            raise MoveFailed(f"The webhook answered {status}.")
