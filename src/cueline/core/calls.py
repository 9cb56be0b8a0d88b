"""Bounds the calls in flight and times each one. Time spent queueing counts toward neither latency nor timeout."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from time import perf_counter

from cueline.core.errors import TargetError


@dataclass(frozen=True, slots=True)
class CallLimits:
    slots: asyncio.Semaphore | None = None
    timeout: float = 60.0
    retries: int = 2


call_limits: ContextVar[CallLimits] = ContextVar("cueline_call_limits", default=CallLimits())  # noqa: B039
"""Set by the engine for each run, so that a judge deep inside a check obeys the same limits as the target."""


class Stopwatch:
    def __init__(self, deadline: asyncio.Timeout, seconds: float) -> None:
        self._deadline = deadline
        self._seconds = seconds
        self._started = perf_counter()

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._started

    @contextmanager
    def paused(self) -> Iterator[None]:
        counted = self.elapsed
        if not self._deadline.expired():
            self._deadline.reschedule(None)
        try:
            yield
        finally:
            self._started = perf_counter() - counted
            if not self._deadline.expired():
                self._deadline.reschedule(asyncio.get_running_loop().time() + self._seconds - counted)


_stopwatch: ContextVar[Stopwatch | None] = ContextVar("cueline_stopwatch", default=None)


def elapsed() -> float | None:
    """The counted seconds of the call in progress."""
    return None if (stopwatch := _stopwatch.get()) is None else stopwatch.elapsed


@contextmanager
def uncounted() -> Iterator[None]:
    """For a wait inside a call that is cueline's own doing, such as the pause before a retry."""
    with nullcontext() if (stopwatch := _stopwatch.get()) is None else stopwatch.paused():
        yield


@asynccontextmanager
async def timed(who: str) -> AsyncIterator[Stopwatch]:
    seconds = call_limits.get().timeout
    deadline = asyncio.timeout(seconds)
    token = _stopwatch.set(stopwatch := Stopwatch(deadline, seconds))
    try:
        async with deadline:
            yield stopwatch
    except TimeoutError:
        if not deadline.expired():
            raise
    finally:
        _stopwatch.reset(token)
    # Also reached by code that swallowed its cancellation.
    if deadline.expired():
        raise TargetError(f"{who} timed out: no answer within {seconds:g} s. Raise 'timeout' if it needs longer.")


@asynccontextmanager
async def metered(who: str) -> AsyncIterator[Stopwatch]:
    """One call to the outside: waits for one of the `jobs` slots, then applies the timeout."""
    slots = call_limits.get().slots
    if slots is not None:
        with uncounted():
            await slots.acquire()
    try:
        async with timed(who) as stopwatch:
            yield stopwatch
    finally:
        if slots is not None:
            slots.release()
