"""The operator's own way to move a machine: a command or a webhook."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable

import httpx
import msgspec

from berth.client.mover import MoveFailed, MoveRequest, MoveUncertain
from berth.http import open_client
from berth.model.errors import Invalid, quoted

_GATEWAY_ERRORS = (502, 504)  # A proxy gave up, which says nothing of the service behind it.


Hook = Callable[[MoveRequest], None]


def command_hook(command: str, timeout: float) -> Hook:
    """No shell is involved, and names travel only in variables and on stdin, so they stay text."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Invalid(f"The command cannot be read: {error}.") from None
    if not words or shutil.which(words[0]) is None:
        raise Invalid(f"There is no program {quoted(words[0] if words else '')} that can be run.")

    def run(move_request: MoveRequest) -> None:
        facts = {
            "PLAN": move_request.plan,
            "STEP": str(move_request.step),
            "SERVER": move_request.server,
            "NAME": move_request.name,
            "ORIGIN": move_request.origin,
            "SOURCE": move_request.source or "",
            "TARGET": move_request.target,
            "RESUMED": "1" if move_request.resumed else "",
        }
        try:
            status = subprocess.run(
                words,
                input=msgspec.json.encode(move_request) + b"\n",
                stdout=sys.stderr,
                env=os.environ | {f"BERTH_MOVE_{name}": value for name, value in facts.items()},
                timeout=timeout,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            raise MoveUncertain(f"The command was ended after {timeout:g} s.") from None
        except (OSError, ValueError) as error:
            raise MoveFailed(f"The command could not be started: {error}.") from None
        if status < 0:
            raise MoveUncertain(f"The command was ended by signal {-status}.")
        if status:
            raise MoveFailed(f"The command exited with status {status}.")

    return run


def webhook(url: str, token: str | None, timeout: float) -> Hook:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise Invalid(f"{quoted(url)} is not a URL. Write it as in https://mover.example.com/move.")
    if token and not (token.isascii() and token.isprintable()):
        raise Invalid("The webhook's token must be printable ASCII.")
    headers = {"Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}

    def post(move_request: MoveRequest) -> None:
        body = msgspec.json.encode(move_request)
        try:
            # Streamed, because only the status matters.
            with (
                open_client(parsed, headers=headers, timeout=timeout) as http,
                http.stream("POST", parsed, content=body) as reply,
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

    return post
