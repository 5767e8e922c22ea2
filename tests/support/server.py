"""Berth for tests: as real server processes, or in this process."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import httpx

from berth.api.app import create_app
from berth.service.context.service import Service
from berth.settings import Settings
from tests.support.outside import BIN
from tests.support.ports import START_SECONDS, free_port


class Server:
    """`with Server(tmp_path) as server:` runs `berth serve`, by default under noauth2.

    Servers given the same folder share its database. `env` suits commands run against this one.
    """

    def __init__(self, folder, *flags, auth="noauth2", db=None, program=BIN / "berth"):
        self.program = program
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.db = str(db or self.folder / "berth.db")
        self.log = self.folder / f"serve-{self.port}.log"
        self.flags = ["--port", str(self.port), "--db", self.db, "--auth", auth, *map(str, flags)]
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("BERTH_")}
        self.env |= {"BERTH_HOME": str(self.folder / "home"), "BERTH_URL": self.url}
        if auth == "noauth2":
            self.env["BERTH_TOKEN"] = "admin"
        self.process = None

    def start(self, seconds=START_SECONDS):
        with self.log.open("ab") as log:
            command = [self.program, "serve", *self.flags]
            self.process = subprocess.Popen(
                command, env=self.env, stdout=log, stderr=log, process_group=0
            )
        deadline = time.monotonic() + seconds
        with httpx.Client(verify=False, trust_env=False, timeout=seconds) as probe:
            while self.process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(httpx.TransportError):
                    if probe.get(f"{self.url}/readyz").is_success:
                        return self
                time.sleep(0.05)
        self.stop()
        raise AssertionError(f"berth serve did not start:\n{self.log.read_text()}")

    def stop(self, how=signal.SIGKILL):
        """Signal the server and its workers, and return its exit status."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, how)
        return self.process.wait()

    def http(self, token="admin", prefix="/berth/v1"):
        """An HTTP client; close it, or use it in a `with`."""
        # A pool that trims itself can close a connection just as another thread takes it.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        return _client(self.url + prefix, token, verify=False, trust_env=False, limits=limits)

    def run(self, *arguments, **options):
        """Run a `berth` command against this server."""
        command = [self.program, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, **options)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class InProcess:
    """`with InProcess(tmp_path) as berth:` is the same app with no socket, and starts at once."""

    def __init__(self, folder, **settings):
        defaults = {"db": str(Path(folder) / "berth.db"), "auth": "noauth2"}
        self.service = Service(Settings(**defaults | settings))
        self.app = create_app(self.service)

    def http(self, token="admin", prefix="/berth/v1"):
        return _client(
            f"http://berth.test{prefix}", token, transport=httpx.WSGITransport(self._call)
        )

    def _call(self, environ, start_response):
        # A real server gives the path's bytes as Latin-1. HTTPX gives decoded text.
        environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
        return self.app(environ, start_response)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.service.close()


def _client(base_url, token, **options):
    headers = {"X-Auth-Token": token} if token else {}
    return httpx.Client(base_url=base_url, headers=headers, timeout=120, **options)
