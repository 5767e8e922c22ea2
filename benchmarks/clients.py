"""HTTP clients that cost little, since they share the machine with what they measure."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import msgspec

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_HEADERS = (
    "Host: berth\r\nX-Auth-Token: admin\r\nOpenStack-API-Version: placement 1.39\r\n"
    "Accept: application/json\r\nContent-Type: application/json\r\n"
)


@dataclass
class Tally:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)  # Of successes.
    failures: Counter[int] = field(default_factory=Counter)

    def milliseconds(self, share: float) -> float:
        return 1000 * sorted(self.latencies)[int(share * (len(self.latencies) - 1))]


@dataclass
class Client:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    tally: Tally

    async def call(self, method: str, path: str, body: object = None) -> bytes | None:
        """The reply's body, or None if the request failed."""
        data = b"" if body is None else msgspec.json.encode(body)
        head = f"{method} {path} HTTP/1.1\r\n{_HEADERS}Content-Length: {len(data)}\r\n\r\n"
        began = time.perf_counter()
        self.writer.write(head.encode() + data)
        headers = await self.reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(headers)
        reply = await self.reader.readexactly(int(length[1])) if length else b""
        if (status := int(headers[9:12])) >= 300:
            self.tally.failures[status] += 1
            return None
        self.tally.latencies.append(time.perf_counter() - began)
        return reply


Step = Callable[[Client], Awaitable[object]]


def drive(
    step: Step, ports: Sequence[int], clients: int, seconds: float, pause: float = 0
) -> Tally:
    """Each client repeats the step, over one connection, with `pause` seconds between."""
    tally = Tally()

    async def one(port: int, until: float) -> None:
        client = Client(*await asyncio.open_connection("127.0.0.1", port), tally)
        while time.perf_counter() < until:
            await step(client)
            if pause:
                await asyncio.sleep(pause)
        client.writer.close()

    async def together() -> None:
        began = time.perf_counter()
        await asyncio.gather(*(one(ports[n % len(ports)], began + seconds) for n in range(clients)))
        tally.seconds = time.perf_counter() - began

    asyncio.run(together())
    return tally
