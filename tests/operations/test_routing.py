"""The router that every dialect shares."""

import pytest

from berth.api.http.routing import NoSuchPath, Router, WrongMethod
from tests.support.server import InProcess

TEMPLATES = [
    ("GET", "/hosts/{host:path}"),
    ("POST", "/hosts/{host:path}/enable"),
    ("GET", "/flavors/{flavor}"),
    ("DELETE", "/flavors/{flavor}"),
    ("GET", "/flavors/detail"),
    ("GET", "/v2.1/{thing}"),
]
ROUTER = Router((method, template, template) for method, template in TEMPLATES)


@pytest.mark.parametrize(
    ("line", "template", "arguments"),
    [
        ("GET /flavors/detail", "/flavors/detail", {}),
        ("DELETE /flavors/detail", "/flavors/{flavor}", {"flavor": "detail"}),
        ("POST /hosts/a/b/enable", "/hosts/{host:path}/enable", {"host": "a/b"}),
        ("GET /hosts/a/enable", "/hosts/{host:path}", {"host": "a/enable"}),
    ],
)
def test_the_most_exact_template_that_takes_the_method_wins(line, template, arguments):
    assert ROUTER.match(*line.split()) == (template, arguments)


@pytest.mark.parametrize("path", ["", "/flavors", "/flavors/", "/flavors/a/b", "/v2x1/a"])
def test_a_path_that_leads_nowhere(path):
    with pytest.raises(NoSuchPath):
        ROUTER.match("GET", path)


def test_a_wrong_method_names_the_right_ones():
    with pytest.raises(WrongMethod, match="takes DELETE or GET"):
        ROUTER.match("PUT", "/flavors/detail")


def test_each_dialect_refuses_in_its_own_form(tmp_path):
    forms = {
        "/berth/v1/flavors": "error",
        "/v2.1/flavors": "badMethod",
        "/v1/flavors": "error_message",
        "/resource_providers": "errors",
    }
    with InProcess(tmp_path) as berth, berth.http(prefix="") as api:
        for path, key in forms.items():
            reply = api.delete(path)
            assert (reply.status_code, list(reply.json())) == (405, [key])
            assert reply.headers["Allow"] == "GET, POST"
            assert api.get(f"{path}-and-more").status_code == 404
