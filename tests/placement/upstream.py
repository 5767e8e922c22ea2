"""The real OpenStack Placement, in an environment of its own."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.outside import environment

REQUIREMENTS = ("openstack-placement==16.0.0", "gunicorn==27.0.1")


@contextmanager
def gunicorn(bin_folder, application, folder, settings, listener=None):
    """Serve a WSGI application on a free port, and yield its URL."""
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [bin_folder / "gunicorn", "--no-control-socket", "--timeout", "600"]
        with (folder / "server.log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--bind", f"fd://{listener.fileno()}", application],
                env=os.environ | settings,
                pass_fds=[listener.fileno()],
                stdout=log,
                stderr=log,
            )
    try:
        while True:
            assert process.poll() is None, (folder / "server.log").read_text()
            with suppress(httpx.TransportError):
                httpx.get(url, timeout=60)
                break
            time.sleep(0.1)
        yield url
    finally:
        process.terminate()
        process.wait()


def placement(folder):
    folder.mkdir(exist_ok=True)
    (folder / "placement.conf").touch()
    settings = {
        "OS_PLACEMENT_CONFIG_DIR": str(folder),
        "OS_API__AUTH_STRATEGY": "noauth2",
        "OS_PLACEMENT_DATABASE__CONNECTION": f"sqlite:///{folder}/placement.db",
        "OS_PLACEMENT_DATABASE__SQLITE_SYNCHRONOUS": "false",
        "OS_PLACEMENT_DATABASE__SYNC_ON_STARTUP": "true",
        # This shortcut ignores what is in use when two groups share a provider.
        "OS_WORKAROUNDS__OPTIMIZE_FOR_WIDE_PROVIDER_TREES": "false",
    }
    return gunicorn(environment(*REQUIREMENTS), "placement.wsgi.api:application", folder, settings)
