"""Commands, flags, settings, routes, fields and Python names are for ever."""

import pytest

import berth
from berth.api.native.app import ROUTES
from berth.api.native.openapi import document
from tests.surface import promises


@pytest.fixture(scope="module")
def offered():
    return promises.offered()


def test_nothing_that_was_promised_is_gone(offered):
    assert sorted(promises.promised() - offered) == []


def test_nothing_is_offered_without_a_promise(offered):
    advice = "If it is worth keeping for ever, run .venv/bin/python -m tests.surface.promises."
    assert sorted(offered - promises.promised()) == [], advice


def test_the_package_exports_its_public_names_and_no_others():
    assert [getattr(berth, name).__name__ for name in berth.__all__] == berth.__all__
    assert not hasattr(berth, "Fleet")


def test_no_two_schemas_share_a_name():
    """Their names would then be module paths, which generated clients would come to rely on."""
    assert [name for name in document(ROUTES)["components"]["schemas"] if "." in name] == []
