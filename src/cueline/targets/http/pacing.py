"""Decides when the next request to an endpoint may go."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from weakref import WeakValueDictionary

from cueline.support.calling.calls import uncounted

_FIRST_PAUSE = 0.5
_JITTER = 0.25


@dataclass
class _Pause:
    until: float = 0.0


_pauses: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], _Pause] = WeakValueDictionary()
"""A pause applies to every client of an address, such as a target and a judge."""


class RateLimiter:
    def __init__(self, address: str, requests_per_minute: float | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._pause = _pauses.setdefault((self._loop, address), _Pause())
        # Servers enforce a limit per minute over much shorter windows, so requests are spaced evenly.
        self._interval = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next = 0.0
        self._queue = asyncio.Lock()

    def pause(self, seconds: float) -> None:
        """Delays every call to this address."""
        self._pause.until = max(self._pause.until, self._loop.time() + seconds)

    async def wait(self, check: Callable[[], None]) -> None:
        """Waits until the next request may be sent. `check` raises if the request is no longer wanted."""
        if self._interval:
            with uncounted():
                async with self._queue:
                    check()
                    await asyncio.sleep(max(0.0, self._next - self._loop.time()))
                    await self._wait_for_pause()
                    self._next = self._loop.time() + self._interval
        elif self._pause.until > self._loop.time():
            with uncounted():
                await self._wait_for_pause()
        check()

    async def _wait_for_pause(self) -> None:
        while (left := self._pause.until - self._loop.time()) > 0:
            await asyncio.sleep(jittered(left))


def jittered(seconds: float) -> float:
    """Adds a small random time, so that calls that were refused together do not retry together."""
    return seconds * random.uniform(1, 1 + _JITTER)


def retry_pause(headers: Mapping[str, str], attempt: int, in_body: float | None = None) -> float:
    """The seconds that the server asks for in a header or in the body, or else a growing pause."""
    readers: tuple[Callable[[], float], ...] = (
        lambda: float(headers["Retry-After-Ms"]) / 1000,
        lambda: float(headers["Retry-After"]),
        lambda: parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time(),
    )
    for read in readers:
        try:
            return max(0.0, read())
        except (KeyError, ValueError):
            continue
    return _FIRST_PAUSE * 2.0 ** min(attempt - 1, 4) if in_body is None else in_body
