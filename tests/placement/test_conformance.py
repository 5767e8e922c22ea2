"""Placement's own API tests, as its package ships them, run against `berth serve` over HTTP.

Each file starts from what its fixture puts in a real Placement, which Berth imports.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

import msgspec
import pytest

from tests.placement.upstream import contents
from tests.support.databases import SERVERS
from tests.support.outside import environment
from tests.support.server import Server

SUITE = (
    "openstack-placement==16.0.0",
    "gabbi==4.2.3",
    "oslotest==6.2.0",
    "testresources==2.1.2",
    "testscenarios==0.7.0",
)
# These need a policy that lets anyone do anything, or a CORS origin. Berth has neither setting.
FILES_LEFT_OUT = ("*-policy.yaml", "cors.yaml")
TESTS_LEFT_OUT = ["bad content length not int"]  # No HTTP client can send it.


@contextmanager
def gabbits(folder):
    """The names of the test files, and a function that sends run_gabbits.py one command."""
    command = [environment(*SUITE) / "python", Path(__file__).with_name("run_gabbits.py")]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:

        def send(*words):
            print(json.dumps(words), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield json.loads(process.stdout.readline()), send


def replace_contents(server, dump):
    with server.http() as api:
        for state in b"{}", msgspec.json.encode(dump):  # Emptied first, so that order is kept too.
            api.post("/placement/import?replace=true", content=state).raise_for_status()


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    "kind", ["sqlite", *(pytest.param(kind, marks=pytest.mark.release) for kind in SERVERS)]
)
def test_placements_own_suite_passes(tmp_path, new_database, kind):
    def berth(new_defaults):
        return Server(tmp_path, "--enforce-new-defaults", new_defaults, db=new_database(kind))

    outcomes = []
    with berth("true") as strict, berth("false") as lenient, gabbits(tmp_path) as (names, send):
        for name in names:
            if any(fnmatch(name, pattern) for pattern in FILES_LEFT_OUT):
                continue
            fixture = send("prepare", name)
            server = strict if fixture["new_defaults"] else lenient
            replace_contents(server, contents(fixture["url"]))
            outcomes += [(name, *outcome) for outcome in send("run", server.port, TESTS_LEFT_OUT)]
    failures = [f"{name}: {test}\n{fault}" for name, test, fault in outcomes if fault]
    assert not failures, "\n".join(failures)
    assert len(outcomes) == 1270
