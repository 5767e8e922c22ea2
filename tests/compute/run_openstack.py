"""Runs `openstack` once for each line of JSON arguments, and answers with status and output."""

import contextlib
import io
import json
import logging
import sys

from openstackclient import shell

for line in sys.stdin:
    output, errors = io.StringIO(), io.StringIO()
    logging.getLogger().handlers.clear()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        try:
            status = shell.main(json.loads(line))
        except SystemExit as stop:
            status = stop.code
    text = output.getvalue() + (errors.getvalue() if status else "")
    print(json.dumps([status or 0, text]), flush=True)
