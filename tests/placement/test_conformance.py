"""Placement's own API tests, run against Berth over HTTP."""

import os
import shlex
import subprocess

import pytest

from tests.support.outside import BIN, shared


@pytest.mark.timeout(1800)
def test_placements_own_suite_passes(tmp_path):
    serve = (
        f"{shlex.quote(str(BIN / 'berth'))} serve --port {{port}} --db {{dir}}/b.db"
        " --auth noauth2 --enforce-new-defaults {new_defaults}"
    )
    env = {key: value for key, value in os.environ.items() if not key.startswith("BERTH_")}
    env |= {"PATH": f"{BIN}{os.pathsep}{env['PATH']}", "BERTH_HOME": str(tmp_path)}
    command = [shared("tools/placement-conformance"), "--jobs", "2", "--serve", serve]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.stdout.strip() == "1270 passed, 0 failed", result.stdout + result.stderr
