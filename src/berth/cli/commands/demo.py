"""`berth demo`: real commands against a real server, which lives in a temporary folder."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from berth import home
from berth.cli.commands import demo_activity, demo_cloud
from berth.cli.main import INTERRUPTED, NO_ROOM, main
from berth.cli.render import output
from berth.client import Client
from berth.model.errors import BerthError, Unauthenticated, Unavailable

# What to say, the command, and the exit status that it must have.
STEPS = (
    (
        "Twelve hosts in four racks, and a group whose members never share a rack.",
        "fleet apply fleet.yaml",
        0,
    ),
    (
        "Three database replicas. Their flavor needs AVX2.",
        "server place db --count 3 --flavor db.large --group db",
        0,
    ),
    ("Each is in a rack of its own.", "group show db", 0),
    (
        "A fourth is impossible, and the refusal says why.",
        "server place db-4 --flavor db.large --group db",
        NO_ROOM,
    ),
)
_START_SECONDS = 120
_HISTORY_HOURS = 72
_READING_SECONDS = 600


def demo(
    keep: Annotated[
        bool | None,
        typer.Option(
            "--keep/--no-keep",
            help="End on the dashboard, until Ctrl-C. Default: if the output is a terminal.",
        ),
    ] = None,
) -> None:
    """Place servers on a sample fleet, and see a refusal explained. Leaves nothing behind."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with TemporaryDirectory(prefix="berth-demo-") as folder, chdir(folder), _server() as server:
        Path("fleet.yaml").write_bytes((files("berth.cli.commands") / "demo.yaml").read_bytes())
        for index, (comment, command, status) in enumerate(STEPS):
            if index:
                output.say()
            output.say(output.styled(f"# {comment}", "dim"))
            output.say(output.styled(f"$ berth {command}", "bold cyan"))
            _run(command, status)
        if sys.stdout.isatty() if keep is None else keep:
            _show_dashboard()
            _keep_busy(server)


def _show_dashboard() -> None:
    url = os.environ["BERTH_URL"]
    output.say()
    with output.progress("Adding a second site"), Client() as client:
        demo_cloud.grow(client)
        demo_activity.send_readings(client, _HISTORY_HOURS)
    output.say(output.styled("# A second site has joined. See it all on the dashboard:", "dim"))
    output.say(output.styled(f"{url}/ui/#/overview?token={home.local_token(url)}", "bold"))
    output.say()
    output.say("The server runs until Ctrl-C. In another terminal:")
    output.say(f"  export BERTH_URL={url} BERTH_HOME={shlex.quote(os.environ['BERTH_HOME'])}")
    output.say("  berth host list")
    sys.stdout.flush()


def _keep_busy(server: subprocess.Popen[bytes]) -> None:
    """Make the plans while the user looks around, and then keep the readings fresh."""
    # The user may change the fleet meanwhile, so a refusal here must not end the demo.
    with Client() as client:
        with suppress(BerthError):
            demo_activity.make_plans(client)
        while server.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                server.wait(_READING_SECONDS)
            with suppress(BerthError):
                demo_activity.send_readings(client, hours=1)


def _run(command: str, expected: int) -> None:
    try:
        with redirect_stderr(sys.stdout):
            main(command.split())
    except SystemExit as end:
        status = int(end.code or 0)
        if status >= INTERRUPTED:  # Ended by a signal.
            raise
        if status != expected:
            raise BerthError(f"`berth {command}` exited with {status}, not {expected}.") from None


@contextmanager
def _server() -> Iterator[subprocess.Popen[bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # None of the user's own settings may reach the demo: they could name a real server.
    for key in [key for key in os.environ if key.startswith("BERTH_") and key != "BERTH_DEBUG"]:
        del os.environ[key]
    os.environ.update(BERTH_HOME=str(Path.cwd()), BERTH_URL=f"http://127.0.0.1:{port}")
    log = Path("server.log")
    with log.open("wb") as stream:
        command = [sys.executable, "-m", "berth", "serve", "--port", str(port)]
        server = subprocess.Popen(command, stdout=stream, stderr=stream, process_group=0)
    try:
        with output.progress("Starting Berth on SQLite"):
            _wait_for(server, log)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # Its data is about to be deleted anyway.
        server.wait()


def _wait_for(server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(Unavailable, Unauthenticated), Client() as client:
            client.export()
            return
        time.sleep(0.1)
    raise BerthError(f"The demo's server did not start.\n{log.read_text().strip()}")
