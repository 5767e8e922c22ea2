import httpx
import pytest

from tests.placement import upstream
from tests.support.server import InProcess


@pytest.fixture
def api(tmp_path):
    """An admin's client for the Placement API of an empty Berth."""
    with InProcess(tmp_path) as berth, berth.http(prefix="") as http:
        http.headers["OpenStack-API-Version"] = "placement 1.39"
        yield http


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """An admin's client for the real Placement. One serves all the tests of a module."""
    headers = {"X-Auth-Token": "admin", "OpenStack-API-Version": "placement 1.39"}
    with (
        upstream.placement(tmp_path_factory.mktemp("placement")) as url,
        httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as http,
    ):
        yield http
