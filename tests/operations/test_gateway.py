"""The path from the event loop to a commit: its limits, and its work, which is counted.

Granian's two objects are stood in for here. test_connections.py uses the real server.
"""

import asyncio
import json
import sys
import threading
from collections import Counter
from types import SimpleNamespace
from uuid import uuid4

import pytest

import berth
from berth.model.schema.specs import TokenSpec
from berth.scheduler.scoring.balanced import kernel
from berth.server import gateway, lanes, uploads
from berth.service.context import fairness
from berth.service.context.tokens import add_token
from tests.support.fleets import racks
from tests.support.server import InProcess

SMALL = {"name": "vm", "resources": {"VCPU": 1}}
TOGETHER = 16
PACKAGE = berth.__file__.removesuffix("__init__.py")


class Exchange:
    """A request, as Granian's protocol object. One that `stalls` never sends its last byte."""

    def __init__(self, token, line, body, stalls=False):
        self.data, self.stalls, self.status = json.dumps(body).encode(), stalls, None
        method, path = line.split()
        headers = {"x-auth-token": token, "content-length": str(len(self.data))}
        headers |= {"content-type": "application/json", "openstack-api-version": "placement 1.27"}
        where = {"server": "berth:80", "scheme": "http", "http_version": "1.1", "query_string": ""}
        self.scope = SimpleNamespace(method=method, path=path, headers=headers, **where)

    async def __call__(self):
        return b"".join([chunk async for chunk in self])

    async def __aiter__(self):
        yield self.data[:-1]
        if self.stalls:
            await asyncio.Event().wait()
        yield self.data[-1:]

    def response_bytes(self, status, headers, body):
        self.status = status


class Front(InProcess):
    def __init__(self, folder, hosts=2):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, auth="token")
        self.admin, self.ann = (
            self.service.store.write(lambda tx, spec=spec: add_token(tx, spec)).secret
            for spec in (TokenSpec("admin", "ops", "admin"), TokenSpec("ann", "acme"))
        )
        admin = self.http(self.admin)
        admin.post("/fleet", json={"hosts": racks(hosts // 2, 2, 1000)}).raise_for_status()
        self.host = admin.get("/hosts/r0h0").json()["id"]
        self.gateway = gateway.Gateway(self.service, self.app)

    def send(self, exchanges):
        """All at once, with the writer held until each has got as far as it can without it."""
        release = threading.Event()

        async def together():
            self.service.store._writer.submit(lambda _: release.wait(60))
            answers = [asyncio.create_task(self.gateway(each.scope, each)) for each in exchanges]
            await asyncio.sleep(0.01)
            release.set()
            await asyncio.gather(*answers)

        asyncio.run(together())
        return [exchange.status for exchange in exchanges]

    def claim(self):
        held = {self.host: {"resources": {"VCPU": 1}}}
        body = {"allocations": held, "project_id": "p", "user_id": "u"}
        return Exchange(self.admin, f"PUT /allocations/{uuid4()}", body)

    def booking(self, **how):
        return Exchange(self.ann, "POST /berth/v1/servers", SMALL, **how)


def calls_made(front, request):
    """The calls of each of Berth's functions, in both threads, for TOGETHER requests."""
    calls = Counter()

    def count(frame, event, _):
        if event == "call" and (path := frame.f_code.co_filename).startswith(PACKAGE):
            calls[f"{path.removeprefix(PACKAGE)}:{frame.f_code.co_name}"] += 1

    front.send([request(front) for _ in range(TOGETHER)])  # Builds the caches.
    front.service.store.write(lambda _: sys.setprofile(count))
    sys.setprofile(count)
    try:
        assert set(front.send([request(front) for _ in range(TOGETHER)])) <= {201, 204}
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(("request_", "most"), [(Front.claim, 215), (Front.booking, 360)])
def test_a_write_takes_no_thread_no_query_and_little_work(tmp_path, monkeypatch, request_, most):
    for limit in "_BATCH_SECONDS", "_BATCH_SECONDS_IF_AWAITED", "_IDLE_SECONDS":
        monkeypatch.setattr(f"berth.store.writer.{limit}", 60)
    with Front(tmp_path / "few") as few, Front(tmp_path / "many", hosts=1000) as many:
        small, large = calls_made(few, request_), calls_made(many, request_)
        assert not many.gateway._threads._threads
    assert large["store/database.py:poll"] == 0
    assert large["store/commit.py:write"] == 1
    assert large["store/dialects/base.py:execute"] <= 10
    assert large.total() < 1.1 * small.total()
    around = sum(count for name, count in large.items() if not name.startswith("scheduler/"))
    assert around / TOGETHER < most
    assert (large.total() - around) / TOGETHER < (95 if kernel.COMPILED else 150)


@pytest.mark.parametrize("padding", [0, 2 * uploads.SMALL_BYTES])
def test_a_stalled_upload_is_dropped(tmp_path, monkeypatch, padding):
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 0.05)
    with Front(tmp_path) as front:
        stalled = Exchange(front.ann, "POST /berth/v1/servers", "x" * padding, stalls=True)
        assert front.send([stalled, front.booking()]) == [408, 201]


def test_one_project_cannot_take_all_the_room_for_uploads(tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES_OF_A_SENDER", 50_000)
    large = SMALL | {"metadata": {f"k{number}": "v" * 200 for number in range(100)}}
    with Front(tmp_path) as front:
        for _ in range(2):
            senders = [front.ann, front.ann, front.ann, front.admin]
            sent = [Exchange(token, "POST /berth/v1/servers", large) for token in senders]
            assert front.send(sent) == [201, 201, 503, 201]


def test_one_project_cannot_take_all_the_places(tmp_path, monkeypatch):
    monkeypatch.setattr(gateway, "_AT_ONCE", 2)
    monkeypatch.setattr(lanes, "MOST_WAITING", 3)
    with Front(tmp_path) as front:
        sent = [*(front.booking() for _ in range(7)), front.claim()]
        assert front.send(sent) == [*[201] * 5, 503, 503, 204]


def test_a_throttled_request_is_answered_at_once_but_keeps_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr(gateway, "_AT_ONCE", 1)
    monkeypatch.setattr(gateway, "_THROTTLED_SECONDS", 60)
    monkeypatch.setattr(fairness.TimeShares, "_debt", lambda *_: 100)

    async def flood(front):
        first, second, other = front.booking(), front.booking(), front.claim()
        tasks = [asyncio.create_task(front.gateway(e.scope, e)) for e in (first, second)]
        while first.status is None:
            await asyncio.sleep(0.01)
        await front.gateway(other.scope, other)
        assert [first.status, second.status, other.status] == [429, None, 204]
        for task in tasks:
            task.cancel()

    with Front(tmp_path) as front:
        asyncio.run(flood(front))
