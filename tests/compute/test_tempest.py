"""Tempest's tests of scheduling through the compute API."""

import os
import re
import shlex
import subprocess

import pytest

from tests.support.outside import BIN, ROOT, shared

pytestmark = [pytest.mark.release, pytest.mark.timeout(1200)]


def test_only_what_the_docs_put_out_of_scope_fails(tmp_path):
    berth = shlex.quote(str(BIN / "berth"))
    serve = f"BERTH_HOME={{dir}} {berth} serve --port {{port}} --auth noauth2"
    env = {key: value for key, value in os.environ.items() if not key.startswith("BERTH_")}
    env["PATH"] = f"{BIN}{os.pathsep}{env['PATH']}"
    command = [shared("tools/compute-conformance"), "--serve", serve]
    output = subprocess.run(command, env=env, capture_output=True, text=True).stdout
    excused = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "openstack.md").read_text()))
    assert set(re.findall(r"^ +\w+\.(test_\w+)$", output, re.MULTILINE)) == excused, output
    assert output.endswith(f"{131 - len(excused)} passed, {len(excused)} failed\n")
