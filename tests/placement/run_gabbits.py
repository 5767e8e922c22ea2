"""Runs Placement's own API tests for test_conformance.py, in Placement's environment.

It prints the names of the test files. Then it takes one command a line, and answers in JSON:

    ["prepare", FILE]        fill an in-memory Placement by its fixture, and say where that listens
    ["run", PORT, LEFT_OUT]  run its tests against the server on PORT, and give their outcomes
"""

import json
import logging
import os
import sys
import threading
import unittest
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, make_server

from gabbi import handlers, suitemaker, utils
from placement.tests.functional.fixtures import gabbits as fixtures

FOLDER = Path(fixtures.__file__).parents[1] / "gabbits"
ANSWERS = os.fdopen(os.dup(sys.stdout.fileno()), "w")  # Fixtures capture sys.stdout.


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


def answer(value):
    print(json.dumps(value), file=ANSWERS, flush=True)


def outcomes(name, document, port, left_out):
    """The failure of each test, or None. Later tests read earlier replies, so the order is kept."""
    tests = [test for test in document["tests"] if test["name"] not in left_out]
    defaults = document.get("defaults", {}) | {"cert_validate": False}  # Loading CAs is slow.
    suite = suitemaker.test_suite_from_dict(
        unittest.TestLoader(),
        name,
        document | {"tests": tests, "defaults": defaults},
        str(FOLDER),
        "127.0.0.1",
        port,
        None,
        None,
        handlers=[handler() for handler in handlers.RESPONSE_HANDLERS],
    )
    for test, case in zip(tests, suite, strict=True):
        case.run(result := unittest.TestResult())
        faults = [text for _, text in result.errors + result.failures]
        yield test["name"], faults[0][-1000:] if faults else None


def serve_one_file(name):
    document = utils.load_yaml(yaml_file=str(FOLDER / name))
    (fixture_name,) = document["fixtures"]
    before = dict(os.environ)  # A fixture gives its tests their UUIDs through the environment.
    with getattr(fixtures, fixture_name)():
        new_defaults = getattr(fixtures, fixture_name)._secure_rbac
        with make_server("127.0.0.1", 0, fixtures.setup_app(), handler_class=Quiet) as source:
            source.socket.listen(128)
            threading.Thread(target=source.serve_forever, args=[0.01]).start()
            answer({"url": f"http://127.0.0.1:{source.server_port}", "new_defaults": new_defaults})
            command = sys.stdin.readline()
            source.shutdown()
        _, port, left_out = json.loads(command)
        answer(list(outcomes(Path(name).stem, document, port, left_out)))
    os.environ.clear()
    os.environ.update(before)


logging.disable()
answer(sorted(path.name for path in FOLDER.glob("*.yaml")))
for line in iter(sys.stdin.readline, ""):
    serve_one_file(json.loads(line)[1])
