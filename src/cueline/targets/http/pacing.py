"""Decides when the next request to an endpoint may go."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from weakref import WeakValueDictionary

from cueline.support.calls import uncounted

_FIRST_PAUSE = 0.5
_JITTER = 0.25


@dataclass
class _Hold:
    until: float = 0.0


_holds: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], _Hold] = WeakValueDictionary()
"""A target and a judge at one address are slowed together."""


class Pace:
    def __init__(self, address: str, requests_per_minute: float | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._hold = _holds.setdefault((self._loop, address), _Hold())
        # Servers enforce a limit per minute over much shorter windows, so requests are spaced evenly.
        self._gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next = 0.0
        self._queue = asyncio.Lock()

    def hold(self, seconds: float) -> None:
        """Keep back every call to this address."""
        self._hold.until = max(self._hold.until, self._loop.time() + seconds)

    async def turn(self, give_up: Callable[[], None]) -> None:
        """`give_up` raises if there is no longer any point in waiting."""
        if self._gap:
            with uncounted():
                async with self._queue:
                    give_up()
                    await asyncio.sleep(max(0.0, self._next - self._loop.time()))
                    await self._sit_out_hold()
                    self._next = self._loop.time() + self._gap
        elif self._hold.until > self._loop.time():
            with uncounted():
                await self._sit_out_hold()
        give_up()

    async def _sit_out_hold(self) -> None:
        while (left := self._hold.until - self._loop.time()) > 0:
            await asyncio.sleep(jittered(left))


def jittered(seconds: float) -> float:
    """A little longer, so that calls which were refused together do not come back together."""
    return seconds * random.uniform(1, 1 + _JITTER)


def retry_pause(headers: Mapping[str, str], attempt: int) -> float:
    """The seconds that the server asks for, or else a growing pause."""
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
    return _FIRST_PAUSE * 2.0 ** min(attempt - 1, 4)
