"""Placement's own API tests, run against Berth over HTTP."""

import os
import shlex
import subprocess

import pytest

from tests.support.databases import SERVERS
from tests.support.outside import BIN, shared

MOST_STARTS = 100  # The tool starts an empty server for each of its files.


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    "kind", ["sqlite", *(pytest.param(kind, marks=pytest.mark.release) for kind in SERVERS)]
)
def test_placements_own_suite_passes(tmp_path, new_database, kind):
    (unused := tmp_path / "unused").mkdir()
    for number in range(MOST_STARTS):
        (unused / str(number)).write_text(new_database(kind))
    serve = (
        f'for db in {shlex.quote(str(unused))}/*; do mv "$db" {{dir}}/db && break; done; '
        f'exec {shlex.quote(str(BIN / "berth"))} serve --port {{port}} --db "$(cat {{dir}}/db)"'
        " --auth noauth2 --enforce-new-defaults {new_defaults}"
    )
    env = {key: value for key, value in os.environ.items() if not key.startswith("BERTH_")}
    env |= {"PATH": f"{BIN}{os.pathsep}{env['PATH']}", "BERTH_HOME": str(tmp_path)}
    command = [shared("tools/placement-conformance"), "--jobs", "2", "--serve", serve]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.stdout.strip() == "1270 passed, 0 failed", result.stdout + result.stderr
