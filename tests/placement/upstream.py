"""The real OpenStack Placement, in an environment of its own."""

import os
import socket
import subprocess
from contextlib import contextmanager

import httpx

from berth.integrations.openstack.credentials import Credentials
from berth.integrations.openstack.placement.client import Placement
from berth.integrations.openstack.placement.reader import read_dump
from berth.integrations.openstack.placement.writer import write_dump
from tests.support.outside import environment
from tests.support.ports import START_SECONDS

REQUIREMENTS = ("openstack-placement==16.0.0", "gunicorn==27.0.1", "psycopg2-binary")


@contextmanager
def gunicorn(bin_folder, application, folder, settings, listener=None):
    """Serve a WSGI application on a free port, and yield its URL."""
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # Not as arguments, which Keystone would take for its own.
        (folder / "gunicorn.conf.py").write_text(
            f"wsgi_app = {application!r}\nbind = 'fd://{listener.fileno()}'\n"
            "timeout = 600\ncontrol_socket_disable = True\n"
        )
        with (folder / "server.log").open("w") as log:
            process = subprocess.Popen(
                [bin_folder / "gunicorn"],
                cwd=folder,
                env=os.environ | settings,
                pass_fds=[listener.fileno()],
                stdout=log,
                stderr=log,
            )
    try:
        try:
            httpx.get(url, timeout=START_SECONDS, trust_env=False)
        except httpx.TransportError:
            raise AssertionError((folder / "server.log").read_text()) from None
        yield url
    finally:
        process.terminate()
        process.wait()


def placement(folder, overrides=None):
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
    } | (overrides or {})
    return gunicorn(environment(*REQUIREMENTS), "placement.wsgi.api:application", folder, settings)


def peer(url):
    return Placement(Credentials("admin"), str(url))


def contents(url):
    with peer(url) as api:
        return read_dump(api)


def fill(url, dump):
    """Make a Placement API hold this dump and nothing else."""
    with peer(url) as api:
        write_dump(api, dump, read_dump(api))
