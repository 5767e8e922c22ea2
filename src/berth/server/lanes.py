"""Limits on how many requests of one caller run at once, so that none can take every thread."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass

MOST_WAITING = 1_024


@dataclass(slots=True)
class _Lane:
    places: asyncio.Semaphore
    requests: int = 0  # Running or waiting.


class Lanes:
    """Up to `width` requests with one key run, and the rest wait in order. For one event loop."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._lanes: dict[Hashable, _Lane] = {}

    async def enter(self, key: Hashable) -> bool:
        """Wait for a place, to be given back by `leave`. False if too many are waiting."""
        if (lane := self._lanes.get(key)) is None:
            lane = self._lanes[key] = _Lane(asyncio.Semaphore(self._width))
        if lane.requests >= self._width + MOST_WAITING:
            return False
        lane.requests += 1
        try:
            await lane.places.acquire()
        except asyncio.CancelledError:
            self._forget(key, lane)
            raise
        return True

    def leave(self, key: Hashable) -> None:
        lane = self._lanes[key]
        lane.places.release()
        self._forget(key, lane)

    def _forget(self, key: Hashable, lane: _Lane) -> None:
        lane.requests -= 1
        if not lane.requests:
            del self._lanes[key]
