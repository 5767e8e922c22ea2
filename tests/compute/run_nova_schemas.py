"""Checks replies against Nova's own schemas, for test_nova_schemas.py, in Nova's environment.

It reads a JSON list of [handler, microversion, body], and prints a list of what is wrong.
"""

import json
import os
import sys
from importlib import import_module
from operator import attrgetter
from types import SimpleNamespace

os.environ["OS_NOVA_DISABLE_EVENTLET_PATCHING"] = "true"

from nova import objects

objects.register_all()

from nova.api.openstack.api_version_request import APIVersionRequest  # noqa: E402
from nova.api.validation.validators import _SchemaValidator  # noqa: E402


def faults(handler, version, body):
    module, _, method = handler.partition(".")
    schemas = attrgetter(method)(import_module(f"nova.api.openstack.compute.{module}"))
    request = SimpleNamespace(api_version_request=APIVersionRequest(version))
    for error in _SchemaValidator(schemas.response_body_schemas(request)).validator.iter_errors(
        body
    ):
        for cause in error.context or [error]:
            yield f"{handler} {cause.json_path}: {cause.message[:200]}"


found = {}
for handler, version, body in json.load(sys.stdin):
    for fault in faults(handler, version, body):
        found.setdefault(fault, version)
json.dump([f"From {version}, {fault}" for fault, version in found.items()], sys.stdout)
