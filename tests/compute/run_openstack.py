"""Runs `openstack` once for each line of JSON arguments, and answers with status and output."""

import contextlib
import io
import json
import logging
import sys

from openstackclient import shell
from osc_lib.clientmanager import ClientCache, ClientManager


def forget_the_last_run():
    """The command keeps its connections on a class, and so would keep the first cloud's token."""
    logging.getLogger().handlers.clear()
    for manager in ClientManager, *ClientManager.__subclasses__():
        for cache in vars(manager).values():
            if isinstance(cache, ClientCache):
                cache._handle = None


commands, sys.stdin = (
    sys.stdin,
    io.TextIOWrapper(io.BytesIO()),
)  # `image create` would upload our input.
for line in commands:
    forget_the_last_run()
    output, errors = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        try:
            status = shell.main(json.loads(line))
        except SystemExit as stop:
            status = stop.code
    text = output.getvalue() + (errors.getvalue() if status else "")
    print(json.dumps([status or 0, text]), flush=True)
