"""HTTP clients that cost little, since they share the machine with what they measure."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec
import psutil

from tests.support.server import Server

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_HEADERS = (
    "Host: berth\r\nOpenStack-API-Version: placement 1.39\r\n"
    "Accept: application/json\r\nContent-Type: application/json\r\n"
)


@dataclass
class Tally:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)  # Of successes.
    failures: Counter[int] = field(default_factory=Counter)  # By status; 0 is no reply.

    def milliseconds(self, share: float) -> float:
        return 1000 * sorted(self.latencies)[int(share * (len(self.latencies) - 1))]


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    port: int
    tally: Tally

    async def call(
        self, method: str, path: str, body: object = b"", token: str = "admin"
    ) -> bytes | None:
        """The reply's body, or None if the request failed. Bytes are sent as they are."""
        data = body if isinstance(body, bytes) else msgspec.json.encode(body)
        head = f"{method} {path} HTTP/1.1\r\n{_HEADERS}X-Auth-Token: {token}\r\n"
        head += f"Content-Length: {len(data)}\r\n\r\n"
        began = time.perf_counter()
        try:
            self.writer.write(head.encode() + data)
            headers = await self.reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(headers)
            reply = await self.reader.readexactly(int(length[1])) if length else b""
        except (ConnectionError, asyncio.IncompleteReadError):
            self.tally.failures[0] += 1
            self.writer.close()
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
            return None
        if (status := int(headers[9:12])) >= 300:
            self.tally.failures[status] += 1
            return None
        self.tally.latencies.append(time.perf_counter() - began)
        return reply


Step = Callable[[Client], Awaitable[object]]
Call = tuple[str, str, object]  # Method, path and body.


def drive(
    step: Step, ports: Sequence[int], clients: int, seconds: float, pause: float = 0
) -> Tally:
    """Each client repeats the step, over one connection, with `pause` seconds between."""
    until = time.perf_counter() + seconds

    async def repeat(client: Client) -> None:
        while time.perf_counter() < until:
            await step(client)
            if pause:
                await asyncio.sleep(pause)

    return _together(repeat, ports, clients)


def send_all(calls: Iterable[Call], port: int, clients: int) -> Tally:
    """Each client sends the next call as soon as it has its reply."""
    unsent = iter(calls)

    async def send(client: Client) -> None:
        for call in unsent:
            await client.call(*call)

    return _together(send, [port], clients)


def _together(life: Step, ports: Sequence[int], clients: int) -> Tally:
    tally = Tally()

    async def one(port: int) -> None:
        client = Client(*await asyncio.open_connection("127.0.0.1", port), port, tally)
        await life(client)
        client.writer.close()

    async def everyone() -> None:
        began = time.perf_counter()
        await asyncio.gather(*(one(ports[n % len(ports)]) for n in range(clients)))
        tally.seconds = time.perf_counter() - began

    asyncio.run(everyone())
    return tally


def processes_of(*servers: Server) -> list[psutil.Process]:
    parents = [psutil.Process(server.process.pid) for server in servers]
    return [process for parent in parents for process in (parent, *parent.children())]


def processor_seconds(processes: Iterable[psutil.Process]) -> float:
    """Unlike the clock, this means much the same on a busy machine."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)
