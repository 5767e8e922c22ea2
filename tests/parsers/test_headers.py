"""No damage to a header that Berth reads gives a 500."""

import json

import pytest
from falcon import testing
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.compute.cloud import Cloud, nova_body
from tests.support.damage import damaged_text
from tests.support.server import InProcess

HEADERS = {
    "HTTP_ACCEPT": "application/json;q=0.9, */*",
    "HTTP_AUTHORIZATION": "Bearer admin",
    "HTTP_FORWARDED": 'for="[::1]:80";host=berth.test:81;proto=https, for=127.0.0.1',
    "HTTP_HOST": "berth.test:8778",
    "HTTP_IDEMPOTENCY_KEY": "key-1",
    "HTTP_OPENSTACK_API_VERSION": "compute 2.100, placement 1.39",
    "HTTP_X_FORWARDED_FOR": "127.0.0.1, ::1",
    "HTTP_X_FORWARDED_HOST": "berth.test:81",
    "HTTP_X_FORWARDED_PROTO": "https",
    "HTTP_X_OPENSTACK_NOVA_API_VERSION": "2.1",
    "HTTP_X_PROJECT_ID": "shop",
    "HTTP_X_ROLES": "admin, service",
    "CONTENT_TYPE": "application/json; charset=utf-8",
}
CALLS = [
    ("GET", "/allocation_candidates?resources=VCPU:1", None),
    ("POST", "/resource_providers", {"name": "new"}),
    ("GET", "/berth/v1/hosts?limit=1", None),
    ("POST", "/berth/v1/servers", {"name": "a", "flavor": "small"}),
    ("POST", "/v2.1/servers", nova_body()),
    ("POST", "/v1/server_groups", {"name": "g", "policies": ["affinity"]}),
    ("POST", "/identity/v3/auth/tokens", {"auth": {"identity": {"token": {"id": "admin"}}}}),
    ("POST", "/opennebula", {"VMS": []}),
    ("GET", "/ui", None),
]


@pytest.mark.parametrize("examples", [300, pytest.param(10_000, marks=pytest.mark.release)])
def test_damaged_headers(tmp_path, examples):
    def status_of(call, headers):
        method, (path, _, query), body = call[0], call[1].partition("?"), call[2]
        environ = testing.create_environ(path, query, method=method, body=json.dumps(body))
        reply = testing.StartResponseMock()
        berth.app(environ | headers, reply)
        for _, value in reply.headers:  # Or the server could not send the reply.
            assert all(letter == "\t" or " " <= letter != "\x7f" for letter in value)
        return int(reply.status[:3])

    @given(st.sampled_from(CALLS), st.randoms(use_true_random=True))
    @settings(max_examples=examples)
    def check(call, rng):
        headers = dict(rng.sample(list(HEADERS.items()), len(HEADERS) - rng.randrange(3)))
        name = rng.choice(list(headers))
        # As a server hands a header over: bytes as Latin-1, and none that HTTP forbids.
        sent = damaged_text(rng, headers[name]).encode(errors="surrogatepass")
        headers[name] = sent.translate(None, b"\0\r\n").decode("latin-1")
        note(f"{name}: {headers[name]!r:.500}")
        assert status_of(call, headers) < 500

    with InProcess(tmp_path) as berth, Cloud(berth) as cloud:
        cloud.add_racks(30, 2)
        cloud.flavor("small")
        assert all(status_of(call, HEADERS) < 400 for call in CALLS)
        check()
